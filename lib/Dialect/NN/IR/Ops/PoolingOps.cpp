//===- PoolingOps.cpp - Pools and their derivatives -----------------------===//

#include "Windows.h"
#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/STLExtras.h"

#include <optional>
#include <string>

using namespace mlir;
using namespace mlir::nn;

template <typename OpTy>
static PoolGeometryAttr getWindowGeometry(OpTy op) {
  ArrayRef<int64_t> window = op.getWindow();
  SmallVector<int64_t> none(2 * window.size(), 0);
  return PoolGeometryAttr::get(
      op.getContext(), window,
      op.getStrides().empty() ? window : op.getStrides(),
      op.getPadding().empty() ? ArrayRef(none) : op.getPadding());
}

PoolGeometryAttr AvgPoolOp::getGeometry() { return getWindowGeometry(*this); }
PoolGeometryAttr MaxPoolOp::getGeometry() { return getWindowGeometry(*this); }

/// Returns the number of windows, each of which must reach the input.
static Extent slidePoolWindow(ShapeRule &rule, int64_t index, Extent extent,
                              const WindowAxis &window) {
  Extent count = slideWindow(rule, "input", index, extent, window);
  if (window.before == 0 && window.after == 0)
    return count;
  std::string axis = " on spatial axis " + std::to_string(index);
  rule.requireAtLeast(extent, rule.constant(1),
                      "input has extent {0}" + axis +
                          ", but a padded pool needs at least {1}");
  rule.requireAtLeast(rule.constant(window.taps - 1),
                      rule.constant(window.before),
                      "first window" + axis +
                          " lies wholly in the padding, which is {1} but may "
                          "be at most {0}");
  rule.requireAtLeast(extent - 1,
                      window.getInputPosition(count - 1, rule.constant(0)),
                      "last window" + axis +
                          " lies wholly in the padding: it starts at {1}, but "
                          "the input ends at {0}");
  return count;
}

static void requireAdaptiveExtents(ShapeRule &rule, int64_t index, Extent input,
                                   Extent output, AdaptiveWindows kind) {
  std::string found =
      " has extent {0} on spatial axis " + std::to_string(index);
  rule.requireAtLeast(output, rule.constant(1),
                      "result" + found + ", but needs at least {1}");
  if (kind == AdaptiveWindows::Uniform)
    rule.requireAtLeast(input, output,
                        "input" + found +
                            ", but {1} uniform windows need at least {1}; "
                            "covering ones do not");
  else
    rule.requireAtLeast(input, rule.constant(1),
                        "input" + found + ", but needs at least {1}");
}

/// Returns the shape that `op`'s pool gives for `input`. Adaptive windows take
/// their number from `requested`, which has the same rank.
static FailureOr<Extents> pool(ShapeRule &rule, PoolOpInterface op,
                               ArrayRef<Extent> input,
                               ArrayRef<Extent> requested) {
  PoolGeometryAttr geometry = op.getGeometry();
  ImageShape shape = ImageShape::split(input, op.getLayout());
  if (std::optional<AdaptiveWindows> kind = geometry.getAdaptive()) {
    Extents outputs = ImageShape::split(requested, op.getLayout()).spatial;
    for (auto [index, extent] : llvm::enumerate(shape.spatial))
      requireAdaptiveExtents(rule, index, extent, outputs[index], *kind);
    shape.spatial = outputs;
    return shape.join(op.getLayout());
  }

  size_t rank = shape.spatial.size();
  if (failed(requireList(rule, "window", geometry.getWindow(), rank, 1)) ||
      failed(requireList(rule, "strides", geometry.getStrides(), rank, 1)) ||
      failed(requireList(rule, "padding", geometry.getPadding(), 2 * rank, 0)))
    return failure();
  for (auto [index, extent] : llvm::enumerate(shape.spatial))
    extent =
        slidePoolWindow(rule, index, extent, getWindowAxis(geometry, index));
  return shape.join(op.getLayout());
}

//===----------------------------------------------------------------------===//
// The public pools
//===----------------------------------------------------------------------===//

static LogicalResult describePool(ShapeRule &rule, PoolOpInterface op,
                                  Value input, ValueRange sizes = {}) {
  if (failed(requireImageRank(rule, "input", input)))
    return failure();
  Extents shape = rule.shapeOf(input);
  Extents requested = shape;
  if (op.getGeometry().getAdaptive()) {
    for (int64_t index : llvm::seq<int64_t>(shape.size() - 2))
      requested[getSpatialAxis(op.getLayout(), index)] = nullptr;
    if (failed(rule.chooseExtents(requested, sizes)))
      return failure();
  }
  FailureOr<Extents> result = pool(rule, op, shape, requested);
  if (failed(result))
    return failure();
  return rule.addResult(*result, getElementTypeOrSelf(input));
}

LogicalResult AvgPoolOp::describeShapes(ShapeRule &rule) {
  return describePool(rule, *this, getInput());
}

LogicalResult MaxPoolOp::describeShapes(ShapeRule &rule) {
  return describePool(rule, *this, getInput());
}

LogicalResult AdaptiveAvgPoolOp::describeShapes(ShapeRule &rule) {
  return describePool(rule, *this, getInput(), getSizes());
}

LogicalResult AdaptiveMaxPoolOp::describeShapes(ShapeRule &rule) {
  return describePool(rule, *this, getInput(), getSizes());
}

//===----------------------------------------------------------------------===//
// Their derivatives
//===----------------------------------------------------------------------===//

/// Requires `pooled` to have the shape that `op`'s pool gives for `input`.
static LogicalResult requirePooled(ShapeRule &rule, PoolOpInterface op,
                                   ArrayRef<Extent> input, StringRef name,
                                   Value pooled) {
  if (failed(requireImageRank(rule, name, pooled)) ||
      failed(rule.requireRank(name, pooled, input.size())))
    return failure();
  FailureOr<Extents> shape = pool(rule, op, input, rule.shapeOf(pooled));
  if (failed(shape))
    return failure();
  return rule.requireShape(name, pooled, *shape, "the pool");
}

template <typename OpTy>
static LogicalResult describeAdjoint(ShapeRule &rule, OpTy op) {
  FailureOr<Extents> input = rule.chooseShape(op.getSizes());
  if (failed(input) || failed(requirePooled(rule, op, *input, "output_grad",
                                            op.getOutputGrad())))
    return failure();
  return rule.addResult(*input, getElementTypeOrSelf(op.getOutputGrad()));
}

LogicalResult AvgPoolAdjointOp::describeShapes(ShapeRule &rule) {
  return describeAdjoint(rule, *this);
}

LogicalResult PoolScatterOp::describeShapes(ShapeRule &rule) {
  if (failed(rule.requireShape("taps", getTaps(), rule.shapeOf(getOutputGrad()),
                               "output_grad")))
    return failure();
  return describeAdjoint(rule, *this);
}

LogicalResult PoolArgmaxOp::describeShapes(ShapeRule &rule) {
  Extents input = rule.shapeOf(getInput());
  Extents requested(input.size());
  if (failed(requireImageRank(rule, "input", getInput())) ||
      failed(rule.chooseExtents(requested, getSizes())))
    return failure();
  FailureOr<Extents> result = pool(rule, *this, input, requested);
  if (failed(result))
    return failure();
  return rule.addResult(*result, getType().getElementType());
}

LogicalResult PoolSelectOp::describeShapes(ShapeRule &rule) {
  if (failed(requirePooled(rule, *this, rule.shapeOf(getInput()), "taps",
                           getTaps())))
    return failure();
  return rule.addResult(rule.shapeOf(getTaps()),
                        getElementTypeOrSelf(getInput()));
}
