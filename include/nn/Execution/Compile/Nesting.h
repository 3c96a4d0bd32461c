//===- Nesting.h - Keeps MLIR's recursion within the stack ------*- C++ -*-===//

#ifndef NN_EXECUTION_COMPILE_NESTING_H
#define NN_EXECUTION_COMPILE_NESTING_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace mlir::nn {

/// Refuses text that nests too deeply to be parsed: MLIR's parser has no limit
/// but the stack's. Any bytecode passes.
llvm::Error checkNesting(llvm::MemoryBufferRef file);

} // namespace mlir::nn

#endif // NN_EXECUTION_COMPILE_NESTING_H
