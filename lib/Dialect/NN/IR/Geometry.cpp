//===- Geometry.cpp - Axes, layouts and windows ---------------------------===//

#include "nn/Dialect/NN/IR/Geometry.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;
using namespace mlir::nn;

SmallVector<int64_t> nn::normalizeAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return llvm::map_to_vector(
      axes, [&](int64_t axis) { return normalizeAxis(axis, rank); });
}

SmallVector<int64_t> nn::normalizeAxisSet(std::optional<ArrayRef<int64_t>> axes,
                                          int64_t rank) {
  if (!axes)
    return llvm::to_vector(llvm::seq(rank));
  SmallVector<int64_t> sorted = normalizeAxes(*axes, rank);
  llvm::sort(sorted);
  return sorted;
}

SmallVector<int64_t> nn::getOtherAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return llvm::filter_to_vector(llvm::seq(rank), [&](int64_t axis) {
    return !llvm::is_contained(axes, axis);
  });
}

AffineExpr WindowAxis::getOutputExtent(AffineExpr inputExtent) const {
  AffineExpr lastPosition = inputExtent + (after - 1);
  int64_t firstWindowsLast = getInputPosition<int64_t>(0, taps - 1);
  return (lastPosition - firstWindowsLast).floorDiv(stride) + 1;
}

ConvGeometry ConvGeometry::get(int64_t spatialRank, Layout layout,
                               ArrayRef<int64_t> strides,
                               ArrayRef<int64_t> padding,
                               ArrayRef<int64_t> dilations, int64_t groups) {
  auto fill = [](ArrayRef<int64_t> given, int64_t count, int64_t value) {
    return given.empty() ? SmallVector<int64_t>(count, value)
                         : llvm::to_vector(given);
  };
  return {fill(strides, spatialRank, 1), fill(padding, 2 * spatialRank, 0),
          fill(dilations, spatialRank, 1), groups, layout};
}

WindowAxis nn::getWindowAxis(PoolGeometryAttr geometry, int64_t index) {
  ArrayRef<int64_t> padding = geometry.getPadding();
  return {geometry.getWindow()[index], geometry.getStrides()[index],
          /*dilation=*/1, padding[2 * index], padding[2 * index + 1]};
}
