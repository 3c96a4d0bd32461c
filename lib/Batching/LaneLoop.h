//===- LaneLoop.h - Runs the lanes one by one -------------------*- C++ -*-===//

#ifndef NN_LIB_BATCHING_LANELOOP_H
#define NN_LIB_BATCHING_LANELOOP_H

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NNOps.h"

namespace mlir::nn {

/// Builds a loop over `count` lanes, and stacks the values of `types` that
/// `build` gives for each into tensors of `shapes`.
SmallVector<Value>
stackLanes(ImplicitLocOpBuilder &builder, OpFoldResult count, TypeRange types,
           ArrayRef<Shape> shapes,
           function_ref<SmallVector<Value>(Value lane)> build);

/// Runs the whole body of `op` in such a loop. `inputs` have their lanes first.
/// So have the results, the unmapped ones too.
SmallVector<Value> stackBody(ImplicitLocOpBuilder &builder, VmapOp op,
                             ValueRange inputs, OpFoldResult count);

} // namespace mlir::nn

#endif // NN_LIB_BATCHING_LANELOOP_H
