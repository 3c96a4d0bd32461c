//===- CodeMotion.h - Brings two ops of a block together --------*- C++ -*-===//

#ifndef NN_CODEGEN_FUSION_CODEMOTION_H
#define NN_CODEGEN_FUSION_CODEMOTION_H

#include "nn/Codegen/Fusion/OpOrder.h"

#include "mlir/IR/Operation.h"

namespace mlir::nn {

/// The operands of `op`, and the outer values that its regions use.
SetVector<Value> valuesUsedBy(Operation *op);

/// Moves `late` to just after `early`, and what it needs to just before. Only
/// ops that take no time to speak of move with it, and none crosses a run-time
/// check. Changes nothing on failure.
LogicalResult hoistAfter(Operation *late, Operation *early, OpOrder &order);

/// Moves `early` to just before `late`, if nothing between them uses it.
LogicalResult sinkBefore(Operation *early, Operation *late, OpOrder &order);

/// Moves a run of ops down to a later one, and what uses its results past that.
/// Changes nothing on failure.
LogicalResult makeAdjacent(ArrayRef<Operation *> early,
                           ArrayRef<Operation *> late, OpOrder &order);

} // namespace mlir::nn

#endif // NN_CODEGEN_FUSION_CODEMOTION_H
