//===- Binding.cpp - A flag of the form [NAME=]VALUE ----------------------===//

#include "Binding.h"

#include "nn/Execution/Errors.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace mlir::nn;

llvm::Expected<std::vector<runner::Binding>>
runner::parseBindings(StringRef flag, ArrayRef<std::string> uses,
                      ArrayRef<const Parameter *> parameters,
                      function_ref<bool(StringRef)> isPath) {
  SetVector<StringRef> names;
  for (const Parameter *parameter : parameters)
    if (!parameter->name.empty())
      names.insert(parameter->name);

  std::vector<Binding> bindings;
  llvm::StringSet<> bound;
  for (StringRef use : uses) {
    auto [name, value] = use.split('=');
    if (use.contains('=') && names.contains(name)) {
      if (!bound.insert(name).second)
        return makeError("{0} gives '{1}' twice", flag, name);
      bindings.push_back({name.str(), value.str()});
    } else if (!use.contains('=') || name.contains('/') || isPath(use)) {
      bindings.push_back({"", use.str()});
    } else {
      return makeError(
          "{0}={1}: nothing has the nn.name '{2}'; {3}", flag, use, name,
          names.empty() ? "there are no names"
                        : "the names are " + llvm::interleaved(names).str());
    }
    if (bindings.back().value.empty())
      return makeError("{0}={1}: the file name is missing", flag, use);
  }
  return bindings;
}
