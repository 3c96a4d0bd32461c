//===- Lanes.h - Building blocks for batched code ---------------*- C++ -*-===//

#ifndef NN_LIB_BATCHING_LANES_H
#define NN_LIB_BATCHING_LANES_H

#include "nn/Dialect/Expr.h"

namespace mlir::nn {

inline bool isTensor(Value value) {
  return isa<RankedTensorType>(value.getType());
}

/// `x`, a scalar or a tensor, once for each of `count` lanes.
Expr repeatForLanes(Expr x, OpFoldResult count);

/// One value for each lane, repeated to `shape`, which has the lanes first.
Expr spreadLanes(Expr perLane, ArrayRef<OpFoldResult> shape);

/// Chooses between two batched values, lane by lane.
Value selectLanes(Expr mask, Value onTrue, Value onFalse);

/// Merges the lanes of `x` into what is `axis` for one lane, as its slow part.
Expr mergeLanes(Expr x, int64_t axis);
Shape mergeShape(ImplicitLocOpBuilder &builder, ArrayRef<OpFoldResult> shape,
                 int64_t axis);
/// The inverse, which gives `shape`.
Expr splitLanes(Expr x, int64_t axis, ArrayRef<OpFoldResult> shape);

/// What one lane has of `batched`, as a value of `type`.
Expr takeLane(Expr batched, OpFoldResult lane, Type type);

/// A rank-0 tensor: the first lane in which `mask` holds, or else the largest
/// i64.
Expr findFirstLane(Expr mask);

/// An i1: whether `mask` holds in any lane.
Expr holdsInAnyLane(Expr mask);

/// The element of a rank-0 tensor.
Expr toScalar(Expr x);

} // namespace mlir::nn

#endif // NN_LIB_BATCHING_LANES_H
