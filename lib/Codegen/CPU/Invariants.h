//===- Invariants.h - Packs once what all trips read ------------*- C++ -*-===//
//
// A recurrent layer reads its weights at each step, and a chain over blocks of
// rows at each block.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_CPU_INVARIANTS_H
#define NN_LIB_CODEGEN_CPU_INVARIANTS_H

#include "nn/Codegen/Schedule/Nest.h"

#include "mlir/IR/BuiltinOps.h"

namespace mlir::nn::cpu {

/// Tells each contraction in a loop which of its operands the loop leaves
/// alone.
void markInvariants(ModuleOp module);

/// Whether `operand` is the same elements in every trip.
bool isInvariant(const schedule::Nest &nest, const schedule::Access &operand);

/// Has `pack` replace `operand` by a copy, which is made before the loop if it
/// can be.
void packOnce(schedule::Emitter &emitter, const schedule::Nest &nest,
              schedule::Access &operand, function_ref<void()> pack);

/// Moves those copies out, once the launches have been replaced.
void hoistPacking(ModuleOp module);

} // namespace mlir::nn::cpu

#endif // NN_LIB_CODEGEN_CPU_INVARIANTS_H
