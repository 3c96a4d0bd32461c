//===- Extents.h - Which dynamic extents are equal --------------*- C++ -*-===//

#ifndef NN_DIALECT_NN_ANALYSIS_EXTENTS_H
#define NN_DIALECT_NN_ANALYSIS_EXTENTS_H

#include "nn/Dialect/NN/Builders/Index.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/SetVector.h"

#include <cstdint>
#include <optional>
#include <utility>

namespace mlir::nn {

/// Traces dynamic extents to where they come from. Then no tensor is kept for
/// its shape, a stack can be sized before its loop, and equal extents are one
/// value. An instance must not outlive a change to the ops that it has traced.
///
/// Upstream's ValueBounds solves a linear system for each question, and does
/// not see through calls or `scf.while`.
class ExtentAnalysis {
public:
  /// A tensor and an axis, or an index value and `kIndexValue`.
  using Extent = std::pair<Value, int64_t>;
  static constexpr int64_t kIndexValue = -1;

  /// The earliest extent that `tensor` takes `axis` from unchanged. It can be
  /// used wherever `tensor` can. Calls and branches are not looked into.
  Extent findOrigin(Value tensor, int64_t axis);

  /// An equal extent that exists before the op of `result`, if one is known.
  std::optional<Extent> findSource(OpResult result, int64_t axis);

  /// Builds an extent from the origins of all that it is a sum or product of.
  Index build(ImplicitLocOpBuilder &builder, Value tensor, int64_t axis);

  /// Whether the index `size` is known to be the extent of `tensor` on `axis`.
  bool isExtentOf(Value size, Value tensor, int64_t axis);

  /// Builds an extent of `tensor` from its earliest source: outside `scope`, if
  /// there is one there.
  Value materialize(ImplicitLocOpBuilder &builder, Value tensor, int64_t axis,
                    Region &scope);

  /// A tensor from outside `scope`, and its axis, with an extent of `tensor`.
  std::optional<Extent> findTensorOutside(Value tensor, int64_t axis,
                                          Region &scope);

  bool isConstantAcrossIterations(LoopLikeOpInterface loop, BlockArgument carry,
                                  int64_t axis);

private:
  /// `extent`, and the equal ones that it is derived from.
  SetVector<Extent> trace(Extent extent);
  SmallVector<Extent> getSources(Extent extent);
  SmallVector<Extent> getSourcesThroughCall(OpResult result, int64_t axis);
  SmallVector<Extent> getSourcesThroughHint(Operation *hint, Extent extent);
  SmallVector<Extent> getSourcesThroughBranch(OpResult result, int64_t axis);
  SmallVector<Extent> getSourcesThroughWhile(scf::WhileOp loop, Extent extent);

  DenseMap<Extent, Extent> origins;
  DenseMap<Extent, bool> constantCarries;
  DenseMap<Extent, SmallVector<Extent, 0>> returnedExtents, branchExtents;
};

/// The extent of `tensor` along `axis`, taken from its origin, so that asking
/// keeps no computation alive.
OpFoldResult originalExtent(OpBuilder &b, Location loc, Value tensor,
                            int64_t axis);

/// Points each `tensor.dim` under `root` at its origin. Canonicalization does
/// so one op at a time, which is quadratic in the depth of a model.
void forwardExtents(Operation *root);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_ANALYSIS_EXTENTS_H
