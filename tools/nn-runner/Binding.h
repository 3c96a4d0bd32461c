//===- Binding.h - A flag of the form [NAME=]VALUE --------------*- C++ -*-===//

#ifndef NN_TOOLS_NN_RUNNER_BINDING_H
#define NN_TOOLS_NN_RUNNER_BINDING_H

#include "nn/Execution/Compile/Signature.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace mlir::nn::runner {

struct Binding {
  /// An `nn.name`, or empty for a value that binds by position.
  std::string name;
  std::string value;
};

/// Parses each use of `flag`. A path may hold '=' too, so the text before it is
/// a name only if one of `parameters` has it; failing that, `isPath` decides
/// between a path and a misspelt name.
llvm::Expected<std::vector<Binding>>
parseBindings(StringRef flag, ArrayRef<std::string> uses,
              ArrayRef<const Parameter *> parameters,
              function_ref<bool(StringRef)> isPath);

} // namespace mlir::nn::runner

#endif // NN_TOOLS_NN_RUNNER_BINDING_H
