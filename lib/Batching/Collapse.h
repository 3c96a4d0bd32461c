//===- Collapse.h - Sums over directions, taken early -----------*- C++ -*-===//
//
// A Laplacian is a sum, over directions, of second derivatives. These are
// linear in the second-order tangents, so one sum of those can go through the
// program in place of one tangent for each direction (Dangel et al., 2025).
// With S for the sum over the lanes, and L for any op that is linear in what
// varies:
//
//   S(L(a, b, ...)) = L(S(a), S(b), ...)
//
// The sums move up from the results until they meet an op that is not linear,
// or a value that something else needs in every lane.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_BATCHING_COLLAPSE_H
#define NN_LIB_BATCHING_COLLAPSE_H

#include "nn/Dialect/NNOps.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"

namespace mlir::nn {

/// Marks `op` if its lanes seed a derivative at a point that they share. Other
/// sums are left as they are written: `S(a) - S(b)` may cancel badly.
void noteDirections(VmapOp op);

/// The values in an `nn.vmap` of which only the sum over the lanes is needed.
class Collapse {
public:
  explicit Collapse(VmapOp op);

  bool isSummed(Value value) const { return summed.contains(value); }

  /// If `op` runs once on sums, the positions of the operands that are sums.
  /// Otherwise none.
  ArrayRef<unsigned> getSummedOperands(Operation *op) const;

  /// Whether all that uses `result`, of the `nn.vmap`, sums over its lanes.
  bool isSummedOutside(OpResult result) const {
    return summedResults.contains(result);
  }

private:
  DenseSet<Value> summed, summedResults;
  DenseMap<Operation *, SmallVector<unsigned>> linearOperands;
};

/// Gives the users of such a result what they would have computed from it.
void replaceSummedResult(OpResult result, Value sum, OpFoldResult laneCount);

} // namespace mlir::nn

#endif // NN_LIB_BATCHING_COLLAPSE_H
