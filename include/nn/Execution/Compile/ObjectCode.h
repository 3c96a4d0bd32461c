//===- ObjectCode.h - From the llvm dialect to machine code -----*- C++ -*-===//

#ifndef NN_EXECUTION_COMPILE_OBJECTCODE_H
#define NN_EXECUTION_COMPILE_OBJECTCODE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Support/Timing.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <string>
#include <vector>

namespace mlir::nn {

struct ObjectCodeOptions {
  /// Where to write the optimized LLVM IR and the assembly, if anywhere.
  std::string llvmPath;
  std::string assemblyPath;
};

using ObjectFiles = std::vector<std::unique_ptr<llvm::MemoryBuffer>>;

/// Lets LLVM compile and link for the host. It may be called any number of
/// times.
void registerHostTarget();

/// Returns the name of the plainest processor of the host's architecture.
StringRef getBaselineProcessor();

/// Whether `cpu` is an AArch64 processor, and the host is not.
bool isCrossCompiled(StringRef cpu);

/// Returns the features of `cpu`, which is "native", "aarch64" or LLVM's name
/// for a processor.
llvm::Expected<std::vector<std::string>> getProcessorFeatures(StringRef cpu);

/// Fails if code for `cpu` may use an instruction that the host lacks.
llvm::Error checkRunsHere(StringRef cpu);

/// Compiles a module of the llvm dialect for `cpu`. A large one is compiled in
/// parallel, to several objects that must be linked together.
llvm::Expected<ObjectFiles> emitObjectCode(ModuleOp module, StringRef cpu,
                                           const ObjectCodeOptions &options,
                                           TimingScope &timing);

} // namespace mlir::nn

#endif // NN_EXECUTION_COMPILE_OBJECTCODE_H
