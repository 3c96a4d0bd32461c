//===- Windows.cpp - Shapes of ops that slide a window --------------------===//

#include "Windows.h"

#include "llvm/ADT/STLExtras.h"

#include <limits>

using namespace mlir;
using namespace mlir::nn;

ImageShape ImageShape::split(ArrayRef<Extent> shape, Layout layout) {
  return {shape.front(), shape[getChannelAxis(layout, shape.size())],
          Extents(shape.slice(getSpatialAxis(layout, 0), shape.size() - 2))};
}

Extents ImageShape::join(Layout layout) const {
  Extents shape{batch};
  shape.append(spatial);
  shape.insert(shape.begin() + getChannelAxis(layout, shape.size() + 1),
               channels);
  return shape;
}

LogicalResult nn::requireImageRank(ShapeRule &rule, StringRef name,
                                   Value image) {
  return rule.requireRank(name, image, 3, 5);
}

LogicalResult nn::requireList(ShapeRule &rule, StringRef name,
                              ArrayRef<int64_t> list, size_t count,
                              int64_t least) {
  constexpr int64_t most = std::numeric_limits<int32_t>::max();
  if (list.size() != count)
    return rule.emitError() << name << " has " << list.size()
                            << " entries, but the spatial axes need " << count;
  for (auto [position, value] : llvm::enumerate(list))
    if (value < least || value > most)
      return rule.emitError()
             << name << "[" << position << "] is " << value << ", but must be "
             << (value < least ? "at least " : "at most ")
             << (value < least ? least : most);
  return success();
}

LogicalResult nn::requireGeometry(ShapeRule &rule, const ConvGeometry &geometry,
                                  size_t spatialRank) {
  return failure(
      failed(requireList(rule, "strides", geometry.strides, spatialRank, 1)) ||
      failed(
          requireList(rule, "padding", geometry.padding, 2 * spatialRank, 0)) ||
      failed(
          requireList(rule, "dilations", geometry.dilations, spatialRank, 1)));
}

Extent nn::slideWindow(ShapeRule &rule, StringRef name, int64_t index,
                       Extent extent, const WindowAxis &window) {
  int64_t span = (window.taps - 1) * window.dilation + 1;
  // A window of one tap also suits an empty axis, and gives an empty one.
  if (span > 1)
    rule.requireAtLeast(
        extent + window.before + window.after, rule.constant(span),
        name + " has extent {0} on spatial axis " + Twine(index) +
            " with its padding, but the window spans {1}");
  return window.getOutputExtent(extent);
}
