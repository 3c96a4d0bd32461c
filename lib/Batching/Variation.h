//===- Variation.h - Which values may differ by lane ------------*- C++ -*-===//

#ifndef NN_LIB_BATCHING_VARIATION_H
#define NN_LIB_BATCHING_VARIATION_H

#include "mlir/IR/Operation.h"
#include "llvm/ADT/DenseSet.h"

namespace mlir::nn {

/// The values that depend on `sources`, among those that `root` defines or
/// holds. An extent is taken to be the same in all lanes.
class LaneVariation {
public:
  LaneVariation(Operation *root, ArrayRef<Value> sources);

  bool varies(Value value) const { return varying.contains(value); }

  /// Whether `op` is a loop or a branch in which all lanes go the same way, or
  /// a checkpoint. Each value passes through such an op on its own.
  bool isTransparent(Operation *op) const;

private:
  void follow(OpOperand &use);
  void add(ValueRange values);

  Operation *root;
  DenseSet<Value> varying;
  SmallVector<Value> pending;
};

/// If `use` only hands its value into or out of a region of a loop, a branch or
/// a checkpoint, the values that it becomes.
SmallVector<Value> getReceivers(OpOperand &use);

} // namespace mlir::nn

#endif // NN_LIB_BATCHING_VARIATION_H
