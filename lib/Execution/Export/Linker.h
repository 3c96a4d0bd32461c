//===- Linker.h - Link a program with the runtime ---------------*- C++ -*-===//

#ifndef NN_LIB_EXECUTION_EXPORT_LINKER_H
#define NN_LIB_EXECUTION_EXPORT_LINKER_H

#include "Interface.h"
#include "nn/Execution/Compile/ObjectCode.h"
#include "nn/Execution/Export/Library.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <string>
#include <vector>

namespace mlir::nn::library {

/// Runs a C++ compiler, which knows where the system's libraries are.
class Linker {
public:
  /// Finds the compiler and the runtime's archives.
  static llvm::Expected<Linker> find(const LibraryOptions &options);

  /// Returns the bytes of a shared library that exports only `interface`.
  /// `definitions` is C++ source.
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
  link(const Interface &interface, StringRef definitions,
       const ObjectFiles &objects) const;

private:
  llvm::Error run(ArrayRef<std::string> arguments, StringRef logPath) const;

  std::string program;
  std::string soname;
  std::vector<std::string> libraries;
};

} // namespace mlir::nn::library

#endif // NN_LIB_EXECUTION_EXPORT_LINKER_H
