//===- ForwardBuffers.h - Write values in their final place -----*- C++ -*-===//

#ifndef NN_CODEGEN_MEMORY_FORWARDBUFFERS_H
#define NN_CODEGEN_MEMORY_FORWARDBUFFERS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::nn {

/// On a result of static shape for which the caller may have no buffer yet.
inline constexpr StringLiteral kPlacedLate = "nn_kernel.placed_late";

/// Keeps each carried buffer of `loop` where it starts, so that the arena need
/// not grow with the trip count. The loop must own its initial buffers.
void pinCarriedBuffers(scf::ForOp loop, SymbolTable &kernels);

/// Replaces the arguments of a bufferized function with `nn_kernel.argument`.
void bindArguments(func::FuncOp function);

/// Has a bufferized function take its arguments from, and leave its results
/// in, the caller's buffers.
void bindToCaller(func::FuncOp entry, SymbolTable &kernels);

/// Has each kernel write a temporary over an input that it is the last to read,
/// where it can. That saves memory, and fetching the lines that it would fill.
void overwriteDyingInputs(func::FuncOp function, SymbolTable &kernels);

} // namespace mlir::nn

#endif // NN_CODEGEN_MEMORY_FORWARDBUFFERS_H
