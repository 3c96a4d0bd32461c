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

enum class Linkage : uint8_t {
  Shared,
  Static,
  /// An executable that serves calls: see nn/Runtime/CallServer.h.
  Server,
};

/// Runs a C++ compiler, which knows where the system's libraries are.
class Linker {
public:
  /// Finds the compiler and the runtime's archives.
  static llvm::Expected<Linker> find(const LibraryOptions &options,
                                     Linkage linkage);

  /// Returns the bytes of a file that exports only `interface`. `definitions`
  /// is C++ source.
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
  link(const Interface &interface, StringRef definitions,
       const ObjectFiles &objects) const;

  /// What a static library leaves to its caller's link.
  ArrayRef<std::string> getSystemLibraries() const { return systemLibraries; }

private:
  llvm::Error run(ArrayRef<std::string> arguments, StringRef logPath) const;

  Linkage linkage = Linkage::Shared;
  std::string program;
  std::string soname;
  std::vector<std::string> archives, systemLibraries;
};

} // namespace mlir::nn::library

#endif // NN_LIB_EXECUTION_EXPORT_LINKER_H
