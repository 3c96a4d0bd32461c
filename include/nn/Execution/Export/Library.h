//===- Library.h - A program shipped as a C library -------------*- C++ -*-===//

#ifndef NN_EXECUTION_EXPORT_LIBRARY_H
#define NN_EXECUTION_EXPORT_LIBRARY_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Support/Timing.h"
#include "nn/Execution/Compile/Executable.h"
#include "nn/Execution/Compile/Signature.h"
#include "llvm/Support/Error.h"

#include <string>

namespace mlir::nn {

struct LibraryOptions {
  /// libNAME.so or libNAME.a. NAME.h, NAME.pc and NAMEConfig.cmake go beside
  /// it.
  std::string path;
  /// Where to write the program too, if anywhere. A .mlirbc file is bytecode.
  std::string programPath;
  CompileOptions compile;
  /// The C++ compiler that links the library. Empty means to look for one.
  std::string linker;
  /// The directory of the runtime's archives.
  std::string runtimeDirectory;
};

/// Returns where a tool that is installed with the project finds the archives.
std::string getRuntimeDirectory(StringRef toolPath);

/// Adapts `target` to code that may run on another machine. An empty `cpu` or
/// `chip` means the default.
void prepareForLibrary(TargetOptions &target, StringRef cpu, StringRef chip);

/// Lowers `module` in place, and writes all the files of a library that exports
/// `functions`, or else none.
llvm::Error writeLibrary(ModuleOp module, ArrayRef<Signature> functions,
                         const LibraryOptions &options, TimingScope &timing);

/// The same for an executable at `options.path`, which serves calls of
/// `functions` as nn/Runtime/CallServer.h describes.
llvm::Error writeCallServer(ModuleOp module, ArrayRef<Signature> functions,
                            const LibraryOptions &options, TimingScope &timing);

} // namespace mlir::nn

#endif // NN_EXECUTION_EXPORT_LIBRARY_H
