//===- Program.h - A user's program, and its functions ----------*- C++ -*-===//

#ifndef NN_EXECUTION_COMPILE_PROGRAM_H
#define NN_EXECUTION_COMPILE_PROGRAM_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "nn/Execution/Compile/Signature.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/SourceMgr.h"

#include <string>
#include <vector>

namespace mlir::nn {

/// Ends a tool's work: prints `error`, and any failure to write standard
/// output.
LogicalResult report(llvm::Error error);

/// Runs `job`, and prints its diagnostics and its error. They quote the sources
/// that it has parsed.
LogicalResult reportFailures(MLIRContext &context,
                             function_ref<llvm::Error(llvm::SourceMgr &)> job);

/// Turns a file as it was saved into what MLIR's parser can safely be given.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
prepareSource(std::unique_ptr<llvm::MemoryBuffer> file);

/// Reads text or bytecode from a file, or from standard input for "-".
llvm::Expected<OwningOpRef<ModuleOp>>
parseProgram(StringRef path, llvm::SourceMgr &sources, MLIRContext &context);
llvm::Expected<OwningOpRef<ModuleOp>>
parseProgram(std::unique_ptr<llvm::MemoryBuffer> file, llvm::SourceMgr &sources,
             MLIRContext &context);

/// Describes the functions that an `--entry` flag names: every public one for
/// `all` or for no names. `path` is for messages.
llvm::Expected<std::vector<Signature>>
lookupFunctions(ModuleOp module, StringRef path,
                std::vector<std::string> names);

} // namespace mlir::nn

#endif // NN_EXECUTION_COMPILE_PROGRAM_H
