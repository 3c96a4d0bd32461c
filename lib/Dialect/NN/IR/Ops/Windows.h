//===- Windows.h - Shapes of ops that slide a window ------------*- C++ -*-===//

#ifndef NN_LIB_DIALECT_NN_IR_OPS_WINDOWS_H
#define NN_LIB_DIALECT_NN_IR_OPS_WINDOWS_H

#include "nn/Dialect/NN/IR/Geometry.h"
#include "nn/Dialect/NN/IR/ShapeRule.h"

namespace mlir::nn {

/// The extents of a batch of images, whatever their layout.
struct ImageShape {
  Extent batch;
  Extent channels;
  Extents spatial;

  static ImageShape split(ArrayRef<Extent> shape, Layout layout);
  Extents join(Layout layout) const;
};

/// Requires a batch axis, a channel axis and one to three spatial axes.
LogicalResult requireImageRank(ShapeRule &rule, StringRef name, Value image);

/// Requires `count` entries of at least `least`, each small enough that window
/// arithmetic cannot overflow.
LogicalResult requireList(ShapeRule &rule, StringRef name,
                          ArrayRef<int64_t> list, size_t count, int64_t least);

/// Checks the lists of `geometry` for an image of `spatialRank`.
LogicalResult requireGeometry(ShapeRule &rule, const ConvGeometry &geometry,
                              size_t spatialRank);

/// Requires room for a window on spatial axis `index` of the image `name`, and
/// returns the number of windows.
Extent slideWindow(ShapeRule &rule, StringRef name, int64_t index,
                   Extent extent, const WindowAxis &window);

} // namespace mlir::nn

#endif // NN_LIB_DIALECT_NN_IR_OPS_WINDOWS_H
