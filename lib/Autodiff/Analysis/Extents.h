//===- Extents.h - Which dynamic extents are equal --------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_ANALYSIS_EXTENTS_H
#define NN_LIB_AUTODIFF_ANALYSIS_EXTENTS_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/SetVector.h"

#include <cstdint>
#include <optional>
#include <utility>

namespace mlir::nn {

/// Traces dynamic extents to where they come from, so that a backward pass need
/// not keep a tensor for its shape, and a stack can be sized before its loop.
/// An instance caches facts about loops, and must not outlive a change to one.
class ExtentAnalysis {
public:
  /// A tensor and an axis, or an index value and `kIndexValue`.
  using Extent = std::pair<Value, int64_t>;
  static constexpr int64_t kIndexValue = -1;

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

  DenseMap<Extent, bool> constantCarries;
  DenseMap<Extent, SmallVector<Extent, 0>> returnedExtents, branchExtents;
};

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_ANALYSIS_EXTENTS_H
