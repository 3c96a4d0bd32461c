//===- ConvolutionOps.cpp - Convolutions and products ---------------------===//

#include "Windows.h"
#include "nn/Dialect/NN/IR/ShapeRule.h"
#include "nn/Dialect/NNOps.h"
#include "nn/Runtime/Abi.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/STLExtras.h"

#include <algorithm>
#include <array>

using namespace mlir;
using namespace mlir::nn;

//===----------------------------------------------------------------------===//
// conv and its adjoints
//===----------------------------------------------------------------------===//

template <typename OpTy>
static ConvGeometry getConvGeometry(OpTy op) {
  int64_t spatialRank =
      std::max<int64_t>(op.getInput().getType().getRank() - 2, 0);
  return ConvGeometry::get(spatialRank, op.getLayout(), op.getStrides(),
                           op.getPadding(), op.getDilations(), op.getGroups());
}

ConvGeometry ConvOp::getGeometry() { return getConvGeometry(*this); }
ConvGeometry ConvTransposeOp::getGeometry() { return getConvGeometry(*this); }
ConvGeometry ConvFilterGradOp::getGeometry() { return getConvGeometry(*this); }

/// Builds the op with no clause that only repeats a default, so that it prints
/// briefly and equals the same op written by hand.
template <typename OpTy, typename... Operands>
static void buildConv(OpBuilder &builder, OperationState &state, Type type,
                      const ConvGeometry &geometry, Operands... operands) {
  auto unlessAll = [](ArrayRef<int64_t> list, int64_t value) {
    bool isDefault =
        static_cast<size_t>(llvm::count(list, value)) == list.size();
    return isDefault ? ArrayRef<int64_t>() : list;
  };
  OpTy::build(builder, state, type, operands..., unlessAll(geometry.strides, 1),
              unlessAll(geometry.padding, 0), unlessAll(geometry.dilations, 1),
              geometry.groups, geometry.layout);
}

void ConvOp::build(OpBuilder &builder, OperationState &state, Type type,
                   Value input, Value filter, const ConvGeometry &geometry) {
  buildConv<ConvOp>(builder, state, type, geometry, input, filter,
                    /*bias=*/Value());
}

void ConvOp::build(OpBuilder &builder, OperationState &state, Value input,
                   Value filter, const ConvGeometry &geometry) {
  build(builder, state, input.getType(), input, filter, geometry);
  inferResultTypes(state);
}

void ConvTransposeOp::build(OpBuilder &builder, OperationState &state,
                            Type type, Value input, Value filter,
                            const ConvGeometry &geometry, ValueRange sizes) {
  buildConv<ConvTransposeOp>(builder, state, type, geometry, input, filter,
                             /*bias=*/Value(), sizes);
}

void ConvFilterGradOp::build(OpBuilder &builder, OperationState &state,
                             Type type, Value input, Value outputGrad,
                             const ConvGeometry &geometry) {
  buildConv<ConvFilterGradOp>(builder, state, type, geometry, input,
                              outputGrad);
}

static LogicalResult requireFilter(ShapeRule &rule,
                                   TypedValue<RankedTensorType> filter,
                                   int64_t rank, Type elementType) {
  if (failed(rule.requireRank("filter", filter, rank)) ||
      failed(rule.requireElementType("filter", filter, elementType)))
    return failure();
  if (!filter.getType().hasStaticShape())
    return rule.emitError() << "filter has type " << filter.getType()
                            << ", but needs a static shape";
  return requireList(rule, "filter's taps",
                     filter.getType().getShape().drop_front(2), rank - 2, 1);
}

/// Checks all that does not depend on the extents of `input`.
static LogicalResult requireConv(ShapeRule &rule,
                                 TypedValue<RankedTensorType> input,
                                 TypedValue<RankedTensorType> filter,
                                 const ConvGeometry &geometry) {
  int64_t rank = input.getType().getRank();
  if (failed(requireImageRank(rule, "input", input)) ||
      failed(requireFilter(rule, filter, rank, getElementTypeOrSelf(input))) ||
      failed(requireGeometry(rule, geometry, rank - 2)))
    return failure();
  int64_t outputs = filter.getType().getDimSize(0);
  if (geometry.groups < 1 || geometry.groups > std::max<int64_t>(outputs, 1))
    return rule.emitError() << "groups is " << geometry.groups
                            << ", but must be from 1 to the filter's "
                            << outputs << " output channels";
  if (outputs % geometry.groups != 0)
    return rule.emitError() << "filter has " << outputs
                            << " output channels, but " << geometry.groups
                            << " groups need a multiple of " << geometry.groups;
  return success();
}

/// Returns the shape that the convolution gives for `image`.
static Extents convolve(ShapeRule &rule, StringRef name, ArrayRef<Extent> image,
                        RankedTensorType filter, const ConvGeometry &geometry) {
  ImageShape shape = ImageShape::split(image, geometry.layout);
  Extent groups = rule.constant(geometry.groups);
  rule.requireEqual(shape.channels % groups, rule.constant(0),
                    name + " has {2} channels, but {3} groups need a multiple "
                           "of {3}",
                    {shape.channels, groups});
  rule.requireEqual(
      rule.constant(filter.getDimSize(1)), shape.channels.floorDiv(groups),
      geometry.groups == 1
          ? "filter has {0} input channels, but the " + name + " has {1}"
          : Twine("filter has {0} input channels, but {2} channels in {3} "
                  "groups need {1}"),
      {shape.channels, groups});
  shape.channels = rule.constant(filter.getDimSize(0));
  for (auto [index, extent] : llvm::enumerate(shape.spatial))
    extent = slideWindow(
        rule, name, index, extent,
        geometry.getWindowAxis(index, filter.getDimSize(2 + index)));
  return shape.join(geometry.layout);
}

/// Adds a result of shape `image`, to whose channels `bias` is added if given.
static LogicalResult addBiasedResult(ShapeRule &rule, ArrayRef<Extent> image,
                                     Layout layout, Value bias, Type element) {
  if (bias && failed(rule.requireTensor(
                  "bias", bias, image[getChannelAxis(layout, image.size())],
                  element, "the result's channels")))
    return failure();
  return rule.addResult(image, element);
}

LogicalResult ConvOp::describeShapes(ShapeRule &rule) {
  ConvGeometry geometry = getGeometry();
  if (failed(requireConv(rule, getInput(), getFilter(), geometry)))
    return failure();
  Extents result = convolve(rule, "input", rule.shapeOf(getInput()),
                            getFilter().getType(), geometry);
  return addBiasedResult(rule, result, getLayout(), getBias(),
                         getElementTypeOrSelf(getInput()));
}

LogicalResult ConvTransposeOp::describeShapes(ShapeRule &rule) {
  ConvGeometry geometry = getGeometry();
  if (failed(requireConv(rule, getInput(), getFilter(), geometry)))
    return failure();
  RankedTensorType filter = getFilter().getType();
  Extents result = ImageShape{rule.shapeOf(getInput()).front(),
                              rule.constant(filter.getDimSize(1) * getGroups()),
                              Extents(filter.getRank() - 2)}
                       .join(getLayout());
  if (failed(rule.chooseExtents(result, getSizes())) ||
      failed(
          rule.requireShape("input", getInput(),
                            convolve(rule, "result", result, filter, geometry),
                            "the convolution of the result")))
    return failure();
  return addBiasedResult(rule, result, getLayout(), getBias(),
                         filter.getElementType());
}

LogicalResult ConvFilterGradOp::describeShapes(ShapeRule &rule) {
  ConvGeometry geometry = getGeometry();
  if (failed(requireConv(rule, getInput(), getResult(), geometry)) ||
      failed(
          rule.requireTensor("output_grad", getOutputGrad(),
                             convolve(rule, "input", rule.shapeOf(getInput()),
                                      getType(), geometry),
                             getType().getElementType(), "the convolution")))
    return failure();
  return rule.addResultLike(getResult());
}

//===----------------------------------------------------------------------===//
// conv_lstm
//===----------------------------------------------------------------------===//

LogicalResult ConvLstmOp::describeShapes(ShapeRule &rule) {
  Type element = getElementTypeOrSelf(getInput());
  if (failed(rule.requireRank("input", getInput(), 5)) ||
      failed(requireFilter(rule, getFilter(), 4, element)))
    return failure();
  Extents sequence = rule.shapeOf(getInput());
  Extents filter = rule.shapeOf(getFilter());
  if (getStaticExtent(filter[0]) % 4 != 0)
    return emitOpError() << "filter has " << getStaticExtent(filter[0])
                         << " output channels, but four gates need a multiple "
                            "of 4";
  Extent features = filter[0].floorDiv(4);
  rule.requireEqual(filter[1], sequence[4] + features,
                    "filter has {0} input channels, but {2} channels of input "
                    "and {3} of state need {1}",
                    {sequence[4], features});
  if (failed(rule.requireTensor("bias", getBias(), filter[0], element,
                                "the filter's output channels")))
    return failure();

  if (Value lengths = getLengths()) {
    if (failed(rule.requireShape("lengths", lengths, sequence[0], "the batch")))
      return failure();
    rule.requireInRange({&getLengthsMutable()[0], sequence[1] + 1,
                         "length {0} is out of range for {2} frames",
                         std::nullopt});
  }

  Extents state{sequence[0], sequence[2], sequence[3], features};
  if (!getInitial().empty() && getInitial().size() != 2)
    return emitOpError() << "initial has " << getInitial().size()
                         << " values, but needs 2: h and c";
  for (auto [name, value] :
       llvm::zip(std::array{"initial h", "initial c"}, getInitial()))
    if (failed(rule.requireTensor(name, value, state, element,
                                  "the input and the filter")))
      return failure();

  sequence[4] = features;
  (void)rule.addResult(sequence, element);
  (void)rule.addResult(state, element);
  return rule.addResult(state, element);
}

//===----------------------------------------------------------------------===//
// matmul
//===----------------------------------------------------------------------===//

LogicalResult MatmulOp::describeShapes(ShapeRule &rule) {
  Type element = getElementTypeOrSelf(getLhs());
  int64_t rank = getLhs().getType().getRank();
  if (failed(rule.requireRank("lhs", getLhs(), 2, NN_MAX_RANK)) ||
      failed(rule.requireRank("rhs", getRhs(), rank)) ||
      failed(rule.requireElementType("rhs", getRhs(), element)))
    return failure();
  Extents result = rule.shapeOf(getLhs());
  Extents rhs = rule.shapeOf(getRhs());
  for (int64_t axis : llvm::seq(rank - 2))
    result[axis] = rule.requireEqual(rhs[axis], result[axis],
                                     "rhs has extent {0} on batch axis " +
                                         Twine(axis) + ", but lhs has {1}");
  rule.requireEqual(rhs[rank - 2], result.back(),
                    "rhs has {0} rows, but lhs has {1} columns");
  result.back() = rhs.back();
  return addBiasedResult(rule, result, Layout::ChannelsLast, getBias(),
                         element);
}
