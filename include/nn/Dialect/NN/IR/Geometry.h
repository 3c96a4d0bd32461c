//===- Geometry.h - Axes, layouts and windows -------------------*- C++ -*-===//

#ifndef NN_DIALECT_NN_IR_GEOMETRY_H
#define NN_DIALECT_NN_IR_GEOMETRY_H

#include "nn/Dialect/NN/IR/NNAttributes.h"

#include "mlir/IR/AffineExpr.h"
#include "mlir/Support/LLVM.h"
#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <optional>

namespace mlir::nn {

/// Counts from the front an axis that may be counted from the end.
inline int64_t normalizeAxis(int64_t axis, int64_t rank) {
  return axis < 0 ? axis + rank : axis;
}
SmallVector<int64_t> normalizeAxes(ArrayRef<int64_t> axes, int64_t rank);

/// Also sorts the axes. No list means all of them.
SmallVector<int64_t> normalizeAxisSet(std::optional<ArrayRef<int64_t>> axes,
                                      int64_t rank);

/// Returns the axes of `rank` that are not among `axes`, in order.
SmallVector<int64_t> getOtherAxes(ArrayRef<int64_t> axes, int64_t rank);

inline int64_t getChannelAxis(Layout layout, int64_t rank) {
  return layout == Layout::ChannelsFirst ? 1 : rank - 1;
}
inline int64_t getSpatialAxis(Layout layout, int64_t index) {
  return index + (layout == Layout::ChannelsFirst ? 2 : 1);
}

/// How a window slides along one axis. Shapes, lowerings and adjoints all
/// derive from `getInputPosition`, so they cannot disagree.
struct WindowAxis {
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  /// Returns the position that `tap` of window `output` reads. It is outside
  /// the input if the tap falls in the padding. Takes integers or expressions.
  template <typename Position>
  Position getInputPosition(Position output, Position tap) const {
    return output * stride + tap * dilation - before;
  }

  /// Returns how many windows end within the padded input.
  AffineExpr getOutputExtent(AffineExpr inputExtent) const;
};

/// The clauses of a convolution, with an entry for every spatial axis.
struct ConvGeometry {
  SmallVector<int64_t> strides;
  SmallVector<int64_t> padding;
  SmallVector<int64_t> dilations;
  int64_t groups = 1;
  Layout layout = Layout::ChannelsFirst;

  /// Fills in the lists that are empty.
  static ConvGeometry get(int64_t spatialRank, Layout layout,
                          ArrayRef<int64_t> strides = {},
                          ArrayRef<int64_t> padding = {},
                          ArrayRef<int64_t> dilations = {}, int64_t groups = 1);

  /// Returns the window along spatial axis `index` of a filter with `taps`.
  WindowAxis getWindowAxis(int64_t index, int64_t taps) const {
    return {taps, strides[index], dilations[index], padding[2 * index],
            padding[2 * index + 1]};
  }
};

/// Returns the window along spatial axis `index` of a pool that is not
/// adaptive.
WindowAxis getWindowAxis(PoolGeometryAttr geometry, int64_t index);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_IR_GEOMETRY_H
