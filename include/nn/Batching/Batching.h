//===- Batching.h - Removes nn.vmap -----------------------------*- C++ -*-===//

#ifndef NN_BATCHING_BATCHING_H
#define NN_BATCHING_BATCHING_H

#include "nn/Dialect/NNOps.h"

namespace mlir::nn {

/// Inlines the calls in each `nn.vmap` under `root`, and notes which of them
/// map over directions. Call it before the derivatives in them are taken.
void prepareVmaps(Operation *root);

/// Replaces `op` by ops on all lanes at once. Its body is simplified, and holds
/// no other transformation.
LogicalResult removeVmap(VmapOp op);

} // namespace mlir::nn

#endif // NN_BATCHING_BATCHING_H
