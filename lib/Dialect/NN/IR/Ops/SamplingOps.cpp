//===- SamplingOps.cpp - Bilinear sampling layers -------------------------===//

#include "Windows.h"
#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;

//===----------------------------------------------------------------------===//
// Active shift
//===----------------------------------------------------------------------===//

/// Returns the extents that shifting an image of shape `input` gives.
template <typename OpTy>
static FailureOr<ImageShape> shift(ShapeRule &rule, OpTy op,
                                   ArrayRef<Extent> input) {
  ConvGeometry geometry = op.getGeometry();
  if (failed(requireGeometry(rule, geometry, /*spatialRank=*/2)))
    return failure();
  ImageShape shape = ImageShape::split(input, op.getLayout());
  for (auto [index, extent] : llvm::enumerate(shape.spatial))
    extent = geometry.getWindowAxis(index, /*taps=*/1).getOutputExtent(extent);
  return shape;
}

template <typename OpTy>
static FailureOr<ImageShape> shiftInput(ShapeRule &rule, OpTy op) {
  if (failed(rule.requireRank("input", op.getInput(), 4)))
    return failure();
  return shift(rule, op, rule.shapeOf(op.getInput()));
}

/// Requires an x and a y for each channel.
static LogicalResult requirePairs(ShapeRule &rule, StringRef name, Value pairs,
                                  Extent channels) {
  return rule.requireShape(name, pairs, {rule.constant(2), channels},
                           "[2, channels]");
}

static Extents getWeightsShape(ShapeRule &rule, Extent channels) {
  return {rule.constant(2), rule.constant(2), channels};
}

template <typename OpTy>
static LogicalResult requireTaps(ShapeRule &rule, OpTy op, Extent channels,
                                 Type element) {
  return failure(
      failed(rule.requireTensor("weights", op.getWeights(),
                                getWeightsShape(rule, channels), element,
                                "[2, 2, channels]")) ||
      failed(requirePairs(rule, "offsets", op.getOffsets(), channels)));
}

LogicalResult ActiveShiftOp::describeShapes(ShapeRule &rule) {
  Type element = getElementTypeOrSelf(getInput());
  FailureOr<ImageShape> result = shiftInput(rule, *this);
  if (failed(result) ||
      failed(rule.requireElementType("shift", getShift(), element)) ||
      failed(requirePairs(rule, "shift", getShift(), result->channels)))
    return failure();
  return rule.addResult(result->join(getLayout()), element);
}

LogicalResult ShiftTapsOp::describeShapes(ShapeRule &rule) {
  Type element = getElementTypeOrSelf(getInput());
  FailureOr<ImageShape> result = shiftInput(rule, *this);
  if (failed(result) ||
      failed(requireTaps(rule, *this, result->channels, element)))
    return failure();
  return rule.addResult(result->join(getLayout()), element);
}

LogicalResult ShiftTapsInputGradOp::describeShapes(ShapeRule &rule) {
  Type element = getElementTypeOrSelf(getOutputGrad());
  Extents input(4);
  if (failed(rule.chooseExtents(input, getSizes())))
    return failure();
  FailureOr<ImageShape> output = shift(rule, *this, input);
  if (failed(output) ||
      failed(requireTaps(rule, *this, output->channels, element)) ||
      failed(rule.requireShape("output_grad", getOutputGrad(),
                               output->join(getLayout()),
                               "the shifted result")))
    return failure();
  return rule.addResult(input, element);
}

LogicalResult ShiftTapsWeightGradOp::describeShapes(ShapeRule &rule) {
  Type element = getElementTypeOrSelf(getInput());
  FailureOr<ImageShape> output = shiftInput(rule, *this);
  if (failed(output) ||
      failed(requirePairs(rule, "offsets", getOffsets(), output->channels)) ||
      failed(rule.requireTensor("output_grad", getOutputGrad(),
                                output->join(getLayout()), element,
                                "the shifted input")))
    return failure();
  return rule.addResult(getWeightsShape(rule, output->channels), element);
}

LogicalResult NormalizeGradientOp::describeShapes(ShapeRule &rule) {
  if (failed(rule.requireRank("input", getInput(), 2)) ||
      failed(requirePairs(rule, "input", getInput(),
                          rule.shapeOf(getInput()).back())))
    return failure();
  return rule.addResultLike(getInput());
}

//===----------------------------------------------------------------------===//
// Spatial transformer
//===----------------------------------------------------------------------===//

static Extents getThetaShape(ShapeRule &rule, Extent batch) {
  return {batch, rule.constant(2), rule.constant(3)};
}

/// Returns the shape of `grid`, which must be [B, 2, H, W].
static FailureOr<Extents> requireGrid(ShapeRule &rule, StringRef name,
                                      Value grid) {
  if (failed(rule.requireRank(name, grid, 4)))
    return failure();
  Extents shape = rule.shapeOf(grid);
  rule.requireEqual(shape[1], rule.constant(2),
                    name + " has extent {0} on axis 1, but needs {1}: x and y");
  return shape;
}

LogicalResult SpatialTransformerGridOp::describeShapes(ShapeRule &rule) {
  if (failed(rule.requireRank("theta", getTheta(), 3)))
    return failure();
  Extent batch = rule.shapeOf(getTheta()).front();
  Extents grid{batch, rule.constant(2), nullptr, nullptr};
  if (failed(rule.requireShape("theta", getTheta(), getThetaShape(rule, batch),
                               "[batch, 2, 3]")) ||
      failed(rule.chooseExtents(grid, getSizes())))
    return failure();
  return rule.addResult(grid, getElementTypeOrSelf(getTheta()));
}

LogicalResult SpatialTransformerGridAdjointOp::describeShapes(ShapeRule &rule) {
  FailureOr<Extents> grid = requireGrid(rule, "output_grad", getOutputGrad());
  if (failed(grid))
    return failure();
  return rule.addResult(getThetaShape(rule, grid->front()),
                        getElementTypeOrSelf(getOutputGrad()));
}

/// Returns the shape that sampling `input` on `grid` gives.
static FailureOr<Extents> sample(ShapeRule &rule, Value input, Value grid) {
  if (failed(rule.requireRank("input", input, 4)) ||
      failed(
          rule.requireElementType("grid", grid, getElementTypeOrSelf(input))))
    return failure();
  FailureOr<Extents> points = requireGrid(rule, "grid", grid);
  if (failed(points))
    return failure();
  Extents image = rule.shapeOf(input);
  Extent batch =
      rule.requireEqual(points->front(), image.front(),
                        "grid has a batch of {0}, but input has {1}");
  return Extents{batch, image[1], (*points)[2], (*points)[3]};
}

LogicalResult SpatialTransformerSamplerOp::describeShapes(ShapeRule &rule) {
  FailureOr<Extents> result = sample(rule, getInput(), getGrid());
  if (failed(result))
    return failure();
  return rule.addResult(*result, getElementTypeOrSelf(getInput()));
}

LogicalResult
SpatialTransformerSamplerAdjointOp::describeShapes(ShapeRule &rule) {
  FailureOr<Extents> output = sample(rule, getInput(), getGrid());
  if (failed(output) ||
      failed(rule.requireTensor("output_grad", getOutputGrad(), *output,
                                getElementTypeOrSelf(getInput()),
                                "the sampled input")))
    return failure();
  (void)rule.addResultLike(getInput());
  return rule.addResultLike(getGrid());
}
