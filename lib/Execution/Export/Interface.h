//===- Interface.h - What a library exports, in C ---------------*- C++ -*-===//

#ifndef NN_LIB_EXECUTION_EXPORT_INTERFACE_H
#define NN_LIB_EXECUTION_EXPORT_INTERFACE_H

#include "nn/Execution/Compile/Signature.h"
#include "nn/Execution/Compile/Target.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace mlir::nn::library {

/// The prefix under which the runtime implements the header.
inline constexpr StringLiteral runtimePrefix = "nnlib_";

/// A function of the program, with names that C accepts.
struct Export {
  Signature signature;
  std::string symbol;
  /// The name that the compiled `NnEntry` must be given.
  std::string entrySymbol;
  std::vector<std::string> arguments, results;
};

class Interface {
public:
  /// Fails if the names cannot be spelled in C, or only alike.
  static llvm::Expected<Interface> create(StringRef name,
                                          ArrayRef<Signature> functions);

  ArrayRef<Export> getExports() const { return exports; }
  /// The library's name, as a C identifier.
  StringRef getName() const { return name; }
  /// What every symbol starts with.
  std::string getPrefix() const { return name + "_"; }
  /// The functions that all libraries have, without the prefix.
  static ArrayRef<StringLiteral> getCommonFunctions();
  /// All that the library exports.
  std::vector<std::string> getSymbols() const;

  std::string printHeader() const;
  /// Returns C++ that defines the header's last section, and what the runtime
  /// asks for in lib/Runtime/Library/Program.h.
  std::string printDefinitions(const TargetOptions &target,
                               ArrayRef<std::string> features) const;

private:
  /// Puts the library's name into text written like Interface.h.in.
  std::string instantiate(StringRef text) const;

  std::string name;
  std::vector<Export> exports;
};

} // namespace mlir::nn::library

#endif // NN_LIB_EXECUTION_EXPORT_INTERFACE_H
