//===- Contractions.cpp - Convolutions and matrix products ----------------===//

#include "Image.h"
#include "Patterns.h"
#include "nn/Conversion/Convolutions.h"
#include "nn/Dialect/NN/Builders/LoopNest.h"
#include "nn/Dialect/NN/Builders/Shapes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVectorExtras.h"

#include <numeric>

using namespace mlir;
using namespace mlir::nn;
using utils::IteratorType;

static Value contract(LoopNest &nest, Value lhs, ArrayRef<AffineExpr> lhsAxes,
                      Value rhs, ArrayRef<AffineExpr> rhsAxes,
                      ArrayRef<AffineExpr> resultAxes) {
  Expr left = widen(nest.read(lhs, lhsAxes));
  Expr right = widen(nest.read(rhs, rhsAxes));
  return nest.sum(left * right, resultAxes);
}

static Value lowerMatmul(ImplicitLocOpBuilder &b, MatmulOp op) {
  LoopNest nest(b);
  Subscripts result = nest.parallel(resultExtents(b, op));
  Subscripts lhs = result;
  Subscripts rhs = result;
  lhs.back() = rhs.end()[-2] =
      nest.reduction(Index::extent(b, op.getLhs(), result.size() - 1));
  return contract(nest, op.getLhs(), lhs, op.getRhs(), rhs, result);
}

namespace {

/// The taps of one axis that reach the inputs `stride * q + residue`. Tap
/// `last - step * j` of them reads the output `q + firstOutput + spacing * j`.
struct Phase {
  int64_t residue, count, last, step, firstOutput, spacing;
};

/// A convolution and its two adjoints. With groups, each tensor is viewed with
/// its channels split in two axes.
class Convolution {
public:
  Convolution(ImplicitLocOpBuilder &b, ConvGeometry geometry)
      : b(b), geometry(std::move(geometry)), layout(this->geometry.layout),
        rank(this->geometry.strides.size()),
        channelAxis(getChannelAxis(layout, rank + 2)) {}

  Value output(Value input, Value filter, ArrayRef<Index> outputExtents);
  Value filterGrad(Value input, Value outputGrad,
                   ArrayRef<Index> filterExtents);
  Value inputGrad(Value outputGrad, Value filter, ArrayRef<Index> inputExtents);

private:
  struct Loops {
    Subscripts input, filter, output;
  };

  Loops addLoops(LoopNest &nest, ArrayRef<Index> outputExtents,
                 ArrayRef<Index> filterExtents, IteratorType overPixels,
                 IteratorType overWindow);
  Value inputGradOfPhase(Value paddedGrad, Value filter, Image<Index> extents,
                         ArrayRef<Phase> phases, ArrayRef<Index> padBefore);

  int64_t before(int64_t axis) const { return geometry.padding[2 * axis]; }
  int64_t after(int64_t axis) const { return geometry.padding[2 * axis + 1]; }
  bool isGrouped() const { return geometry.groups > 1; }
  SmallVector<Index, 2> splitGroups(Index channels) const;
  Value splitGroups(Value tensor, int64_t axis);
  Value mergeGroups(Value tensor, int64_t axis);
  Value pad(Value image, ArrayRef<Index> low, ArrayRef<Index> high);
  Value paddedInput(Value input);

  ImplicitLocOpBuilder &b;
  ConvGeometry geometry;
  Layout layout;
  int64_t rank;
  int64_t channelAxis;
};

} // namespace

/// Pairs `axis` with the next, among `rank` axes.
static SmallVector<ReassociationIndices> pairAt(int64_t axis, int64_t rank) {
  SmallVector<ReassociationIndices> groups;
  for (int64_t i : llvm::seq(rank)) {
    if (i != axis + 1)
      groups.emplace_back();
    groups.back().push_back(i);
  }
  return groups;
}

SmallVector<Index, 2> Convolution::splitGroups(Index channels) const {
  if (!isGrouped())
    return {channels};
  return {geometry.groups, floorDiv(channels, geometry.groups)};
}

Value Convolution::splitGroups(Value tensor, int64_t axis) {
  if (!isGrouped())
    return tensor;
  SmallVector<Index> extents = extentsOf(b, tensor);
  extents[axis] = splitGroups(extents[axis]).back();
  extents.insert(extents.begin() + axis, geometry.groups);
  return expand(b, tensor, extents, pairAt(axis, extents.size()));
}

Value Convolution::mergeGroups(Value tensor, int64_t axis) {
  if (!isGrouped())
    return tensor;
  return tensor::CollapseShapeOp::create(b, tensor, pairAt(axis, rank + 3));
}

Value Convolution::pad(Value image, ArrayRef<Index> low, ArrayRef<Index> high) {
  Image<Index> none = {0, {}, {0}};
  return padWithZeros(b, image, none.at(low).in(layout),
                      none.at(high).in(layout));
}

Value Convolution::paddedInput(Value input) {
  SmallVector<Index> low, high;
  for (int64_t axis : llvm::seq(rank)) {
    low.push_back(before(axis));
    high.push_back(after(axis));
  }
  return splitGroups(pad(input, low, high), channelAxis);
}

Convolution::Loops Convolution::addLoops(LoopNest &nest,
                                         ArrayRef<Index> outputExtents,
                                         ArrayRef<Index> filterExtents,
                                         IteratorType overPixels,
                                         IteratorType overWindow) {
  auto extents = Image<Index>::from(outputExtents, layout);
  Image<AffineExpr> output;
  output.batch = nest.loop(extents.batch, overPixels);
  output.spatial = nest.loops(extents.spatial, overPixels);
  output.channel = nest.parallel(splitGroups(filterExtents[0]));
  Subscripts taps = nest.loops(filterExtents.drop_front(2), overWindow);

  Image<AffineExpr> input = output;
  input.channel.back() = nest.loop(filterExtents[1], overWindow);
  for (int64_t axis : llvm::seq(rank))
    input.spatial[axis] =
        geometry.getWindowAxis(axis, *filterExtents[axis + 2].constant())
            .getInputPosition(output.spatial[axis], taps[axis]) +
        before(axis);

  Subscripts filter(output.channel.begin(), output.channel.end());
  filter.push_back(input.channel.back());
  filter.append(taps);
  return {input.in(layout), filter, output.in(layout)};
}

Value Convolution::output(Value input, Value filter,
                          ArrayRef<Index> outputExtents) {
  Value image = paddedInput(input);
  Value weights = splitGroups(filter, 0);
  LoopNest nest(b);
  Loops at = addLoops(nest, outputExtents, extentsOf(b, filter),
                      IteratorType::parallel, IteratorType::reduction);
  return mergeGroups(
      contract(nest, image, at.input, weights, at.filter, at.output),
      channelAxis);
}

Value Convolution::filterGrad(Value input, Value outputGrad,
                              ArrayRef<Index> filterExtents) {
  Value image = paddedInput(input);
  Value grad = splitGroups(outputGrad, channelAxis);
  LoopNest nest(b);
  Loops at = addLoops(nest, extentsOf(b, outputGrad), filterExtents,
                      IteratorType::reduction, IteratorType::parallel);
  return mergeGroups(
      contract(nest, image, at.input, grad, at.output, at.filter), 0);
}

/// Leaves out the residues that no tap reaches.
static SmallVector<Phase> phasesOf(const WindowAxis &window) {
  auto [taps, stride, dilation, before, after] = window;
  int64_t step = stride / std::gcd(stride, dilation);
  SmallVector<Phase> phases;
  for (int64_t last = taps - 1; last >= 0 && last >= taps - step; --last) {
    int64_t inputOfOutputZero = window.getInputPosition<int64_t>(0, last);
    phases.push_back(
        {.residue = llvm::mod(inputOfOutputZero, stride),
         .count = last / step + 1,
         .last = last,
         .step = step,
         .firstOutput = -llvm::divideFloorSigned(inputOfOutputZero, stride),
         .spacing = step * dilation / stride});
  }
  return phases;
}

Value Convolution::inputGradOfPhase(Value paddedGrad, Value filter,
                                    Image<Index> extents,
                                    ArrayRef<Phase> phases,
                                    ArrayRef<Index> padBefore) {
  LoopNest nest(b);
  Image<AffineExpr> input;
  input.batch = nest.parallel(extents.batch);
  input.spatial = nest.parallel(extents.spatial);
  input.channel = nest.parallel(extents.channel);

  Image<AffineExpr> output = input;
  Subscripts taps;
  for (auto [phase, position, padding] :
       llvm::zip_equal(phases, output.spatial, padBefore)) {
    AffineExpr j = nest.reduction(phase.count);
    position = position + j * phase.spacing +
               (phase.firstOutput + *padding.constant());
    taps.push_back(phase.last - j * phase.step);
  }
  output.channel.back() =
      nest.reduction(Index::extent(b, filter, isGrouped() ? 1 : 0));

  Subscripts weight(output.channel.begin(), output.channel.end());
  weight.push_back(input.channel.back());
  weight.append(taps);
  return contract(nest, paddedGrad, output.in(layout), filter, weight,
                  input.in(layout));
}

/// The inputs that are equal modulo the stride all meet the same taps, so each
/// such phase is a convolution of stride 1. That writes each element once, and
/// multiplies by no inserted zero.
Value Convolution::inputGrad(Value outputGrad, Value filter,
                             ArrayRef<Index> inputExtents) {
  auto inputs = Image<Index>::from(inputExtents, layout);
  auto outputs = Image<Index>::from(extentsOf(b, outputGrad), layout);
  inputs.channel = splitGroups(inputs.channel.front());
  ArrayRef<int64_t> window =
      cast<ShapedType>(filter.getType()).getShape().drop_front(2);

  SmallVector<SmallVector<Phase>> phases;
  SmallVector<int64_t> phaseCounts;
  SmallVector<Index> low, high;
  for (auto [axis, taps] : llvm::enumerate(window)) {
    int64_t stride = geometry.strides[axis];
    phases.push_back(phasesOf(geometry.getWindowAxis(axis, taps)));
    phaseCounts.push_back(phases.back().size());
    low.push_back(max(-phases.back().front().firstOutput, 0));
    // Dynamic extents take the most that any extent needs, to keep it static.
    Index reach = (taps - 1) * geometry.dilations[axis];
    Index needed = ceilDiv(inputs.spatial[axis] + before(axis), stride) -
                   outputs.spatial[axis];
    high.push_back(max(
        needed.constant() ? needed : ceilDiv(reach - after(axis), stride), 0));
  }
  Value grad = splitGroups(pad(outputGrad, low, high), channelAxis);
  Value weights = splitGroups(filter, 0);

  Type type = getElementTypeOrSelf(filter);
  Value result =
      phaseCounts == ArrayRef(geometry.strides)
          ? tensor::EmptyOp::create(b, folded(b, inputs.in(layout)), type)
          : repeat(b, constant(b, type, 0), inputs.in(layout));
  SmallVector<int64_t> radix = computeStrides(phaseCounts);
  for (int64_t number : llvm::seq(computeProduct(phaseCounts))) {
    Image<Index> offsets = {0, {}, {}}, strides = {1, {}, {}}, sizes = inputs;
    offsets.channel.assign(inputs.channel.size(), 0);
    strides.channel.assign(inputs.channel.size(), 1);
    SmallVector<Phase> chosen;
    for (auto [axis, choice] : llvm::enumerate(delinearize(number, radix))) {
      chosen.push_back(phases[axis][choice]);
      offsets.spatial.push_back(chosen.back().residue);
      strides.spatial.push_back(geometry.strides[axis]);
      sizes.spatial[axis] = ceilDiv(
          inputs.spatial[axis] - offsets.spatial[axis], strides.spatial[axis]);
    }
    if (llvm::any_of(sizes.spatial, [](Index n) { return n.constant() == 0; }))
      continue;
    Value part =
        narrow(b, inputGradOfPhase(grad, weights, sizes, chosen, low), type);
    if (computeProduct(geometry.strides) == 1)
      return mergeGroups(part, channelAxis);
    result = tensor::InsertSliceOp::create(
        b, part, result, folded(b, offsets.in(layout)),
        folded(b, sizes.in(layout)), folded(b, strides.in(layout)));
  }
  return mergeGroups(result, channelAxis);
}

Value nn::lowerConvolution(ImplicitLocOpBuilder &b, ConvOpInterface op) {
  auto lower = isa<ConvOp>(op)            ? &Convolution::output
               : isa<ConvTransposeOp>(op) ? &Convolution::inputGrad
                                          : &Convolution::filterGrad;
  Convolution convolution(b, op.getGeometry());
  Value result = (convolution.*lower)(op->getOperand(0), op->getOperand(1),
                                      resultExtents(b, op));
  return conform(b, result, op->getResult(0).getType());
}

void nn::populateContractionLowerings(RewritePatternSet &patterns) {
  addLowering<ConvOp, ConvTransposeOp, ConvFilterGradOp>(patterns,
                                                         lowerConvolution);
  addLowering<MatmulOp>(patterns, lowerMatmul);
}
