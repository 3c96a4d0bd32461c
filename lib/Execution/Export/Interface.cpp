//===- Interface.cpp - What a library exports, in C -----------------------===//

#include "Interface.h"

#include "LibraryConfig.h"
#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "nn/Execution/Errors.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::library;
using llvm::Expected;
using llvm::formatv;

//===----------------------------------------------------------------------===//
// Names
//===----------------------------------------------------------------------===//

/// C++ reserves every name that has two underscores in a row.
static std::string toIdentifier(const Twine &text) {
  std::string identifier;
  for (char letter : text.str()) {
    if (llvm::isAlnum(letter))
      identifier += letter;
    else if (!identifier.ends_with('_'))
      identifier += '_';
  }
  return identifier;
}

/// The prefix keeps the names apart from keywords and macros. In libout.so,
/// one could still hide the type of the next.
static std::vector<std::string> nameParameters(StringRef prefix,
                                               ArrayRef<Parameter> parameters,
                                               StringRef library) {
  llvm::StringSet<> taken = {library.str() + "_tensor"};
  std::vector<std::string> names;
  for (const Parameter &parameter : parameters) {
    std::string position = std::to_string(parameter.position);
    std::string name = toIdentifier(
        prefix + (parameter.name.empty() ? position : parameter.name));
    while (!taken.insert(name).second)
      name = toIdentifier(name + "_" + position);
    names.push_back(name);
  }
  return names;
}

static bool hasNull(const Signature &function) {
  auto isCut = [](const auto &named) {
    return llvm::is_contained(named.name, '\0');
  };
  return isCut(function) || llvm::any_of(function.arguments, isCut) ||
         llvm::any_of(function.results, isCut);
}

Expected<Interface> Interface::create(StringRef name,
                                      ArrayRef<Signature> functions) {
  if (name.empty() || !llvm::isAlpha(name.front()))
    return makeError("the library's name, '{0}', must start with a letter",
                     name);
  if (llvm::any_of(name, [](unsigned char letter) { return letter < ' '; }))
    return makeError("the library's name holds a control character");
  Interface interface;
  interface.name = StringRef(toIdentifier(name)).rtrim('_');
  llvm::StringMap<StringRef> owners;
  for (auto [index, function] : llvm::enumerate(functions)) {
    if (hasNull(function))
      return makeError("@{0} has a name that holds a null character",
                       function.name.c_str());
    std::string symbol = toIdentifier(name + "_call_" + function.name);
    if (auto [owner, isNew] = owners.try_emplace(symbol, function.name); !isNew)
      return makeError("@{0} and @{1} would both be {2} in C; rename one",
                       owner->second, function.name, symbol);
    interface.exports.push_back(
        {function, symbol, "nnLibraryEntry" + std::to_string(index),
         nameParameters("in_", function.arguments, interface.name),
         nameParameters("out_", function.results, interface.name)});
  }
  return interface;
}

std::vector<std::string> Interface::getSymbols() const {
  std::vector<std::string> symbols;
  for (StringRef function : getCommonFunctions())
    symbols.push_back(getPrefix() + function.str());
  for (const Export &function : exports)
    symbols.push_back(function.symbol);
  return symbols;
}

ArrayRef<StringLiteral> Interface::getCommonFunctions() {
  static constexpr StringLiteral names[] = {"allocate",
                                            "call",
                                            "create_context",
                                            "describe",
                                            "destroy_context",
                                            "download",
                                            "free",
                                            "get_error",
                                            "get_peak_bytes",
                                            "set_parallel_for",
                                            "upload"};
  return names;
}

static std::string replaceAll(StringRef text, StringRef old, StringRef with) {
  return llvm::join(llvm::split(text, old), with);
}

std::string Interface::instantiate(StringRef text) const {
  return replaceAll(replaceAll(text, "@name@", name), "@NAME@",
                    StringRef(name).upper());
}

/// Returns a string literal that is also safe in a comment.
static std::string quote(StringRef text) {
  std::string literal;
  llvm::raw_string_ostream os(literal);
  for (char letter : text) {
    if (llvm::isPrint(letter) && !StringRef("\"\\?*@").contains(letter))
      os << letter;
    else
      os << llvm::format("\\%03o", static_cast<unsigned char>(letter));
  }
  return '"' + literal + '"';
}

//===----------------------------------------------------------------------===//
// The header
//===----------------------------------------------------------------------===//

/// Returns the position of the argument that `result` may overwrite, or -1.
static int64_t findUpdated(const Signature &function, const Parameter &result) {
  const Parameter *argument = function.findArgument(result.name);
  return argument && argument->type == result.type ? argument->position : -1;
}

static void printPrototype(raw_ostream &os, const Export &function) {
  os << "@name@_status " << function.symbol << "(@name@_context *context";
  for (auto [name, argument] :
       llvm::zip_equal(function.arguments, function.signature.arguments))
    os << formatv(",\n    const @name@_tensor *{0} /* {1} */", name,
                  argument.spec.str());
  for (auto [name, result] :
       llvm::zip_equal(function.results, function.signature.results)) {
    os << formatv(",\n    @name@_tensor *{0} /* {1}", name, result.spec.str());
    if (int64_t updated = findUpdated(function.signature, result); updated >= 0)
      os << ", may be " << function.arguments[updated];
    os << " */";
  }
  os << ")";
}

std::string Interface::printHeader() const {
  std::string prototypes;
  llvm::raw_string_ostream os(prototypes);
  for (const Export &function : exports) {
    os << "\n/* Calls " << quote(function.signature.name) << ". */\n";
    printPrototype(os, function);
    os << ";\n";
  }
  return instantiate(replaceAll(headerTemplate, "@functions@", prototypes));
}

//===----------------------------------------------------------------------===//
// The definitions
//===----------------------------------------------------------------------===//

static void printParameter(raw_ostream &os, const Parameter &parameter,
                           int64_t updated) {
  auto extents = llvm::map_range(parameter.spec.shape, [](int64_t extent) {
    return ShapedType::isDynamic(extent) ? -1 : extent;
  });
  std::string element = replaceAll(parameter.spec.element.str(), "ui", "u");
  os << "  {" << quote(parameter.name) << ", @NAME@_"
     << StringRef(element).upper() << ", " << parameter.spec.shape.size()
     << ", {" << llvm::interleaved(extents) << "}, " << updated << "},\n";
}

/// Each array has a spare element, because C++ has no empty ones.
static void printFunction(raw_ostream &os, const Export &function) {
  const Signature &signature = function.signature;
  os << "int " << function.entrySymbol << "(void *, const void *, void *);\n";
  os << "static const @name@_parameter " << function.entrySymbol
     << "Parameters[] = {\n";
  for (const Parameter &argument : signature.arguments)
    printParameter(os, argument, -1);
  for (const Parameter &result : signature.results)
    printParameter(os, result, findUpdated(signature, result));
  os << "  {}};\n";

  printPrototype(os, function);
  os << " {\n  const ::@name@_tensor *arguments[] = {";
  for (const std::string &name : function.arguments)
    os << name << ", ";
  os << "nullptr};\n  ::@name@_tensor *results[] = {";
  for (const std::string &name : function.results)
    os << name << ", ";
  os << "nullptr};\n";
  os << formatv(
            "  return ::{0}call(context, {1}, arguments, {2}, results, {3});",
            runtimePrefix, quote(signature.name), function.arguments.size(),
            function.results.size())
     << "\n}\n";
}

static StringRef getBackend(Target target) {
  if (target == Target::Cpu)
    return "nnCpuBackend";
  return target == Target::Cuda ? "nnCudaBackend" : "nnCudaSimBackend";
}

std::string Interface::printDefinitions(const TargetOptions &target,
                                        ArrayRef<std::string> features) const {
  std::string text = printHeader();
  llvm::raw_string_ostream os(text);
  os << "extern \"C\" {\n";
  os << "decltype(@name@_call) " << runtimePrefix << "call;\n";
  for (const Export &function : exports)
    printFunction(os, function);

  os << "extern int (*const nnLibraryEntries[])(void *, const void *, void *)"
        " = {\n";
  for (const Export &function : exports)
    os << "  " << function.entrySymbol << ",\n";
  os << "};\nstatic const @name@_function functions[] = {\n";
  for (const Export &function : exports)
    os << formatv("  {{{0}, {1}Parameters, {2}, {1}Parameters + {2}, {3}},\n",
                  quote(function.signature.name), function.entrySymbol,
                  function.arguments.size(), function.results.size());
  os << "};\n";

  bool isCpu = target.kind == Target::Cpu;
  os << formatv("extern const @name@_description nnLibraryDescription = {{\n"
                "  @NAME@_ABI_VERSION, functions, {0}, {1}, {2}, {3}, {4}};\n",
                exports.size(), quote(target.getName()), quote(target.cpu),
                quote(isCpu ? "" : target.chip),
                quote(isCpu ? "" : stringifyCudnnMode(target.cudnn)));
  os << formatv("extern const char nnLibraryFeatures[] = {0};\n",
                quote(" " + llvm::join(features, " ") + " "));
  os << formatv("extern const struct Backend {0};\n"
                "extern const Backend *const nnLibraryBackend = &{0};\n",
                getBackend(target.kind))
     << "}\n";
  return instantiate(text);
}
