//===- Sinking.h - Moves into a branch what only branches use ---*- C++ -*-===//

#ifndef NN_LIB_BATCHING_SINKING_H
#define NN_LIB_BATCHING_SINKING_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::nn {

/// Gives each side of `branch` its own copy of the ops that it depends on, and
/// whose results are only ever used under a condition. Only ops with a result
/// that `isBatched`, within `scope`, are copied.
///
/// In one lane's code such an op has no derivative unless its user runs.
/// Outside a batched branch it would have one in every lane, and 0 times an
/// infinite slope is NaN.
void sinkIntoSides(scf::IfOp branch, Block *scope,
                   function_ref<bool(Value)> isBatched);

} // namespace mlir::nn

#endif // NN_LIB_BATCHING_SINKING_H
