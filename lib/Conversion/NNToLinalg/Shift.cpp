//===- Shift.cpp - The four taps of active shift, and their transposes ----===//
//
// All three ops rest on `input = output * stride - before + offset[c] + tap`,
// with taps 0 and 1 along each axis.
//
// With channels last, each tap is a gather, and those are slow on a CPU. So the
// image may first be aligned, by one gather: `aligned[i] = image[i - before +
// offset[c]]`. The taps of that are the same in all channels, and a forward and
// a backward pass share it.
//
//===----------------------------------------------------------------------===//

#include "Image.h"
#include "Patterns.h"
#include "nn/Dialect/NN/Builders/LoopNest.h"
#include "nn/Dialect/NN/Builders/Shapes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/STLExtras.h"

using namespace mlir;
using namespace mlir::nn;

namespace {

/// A tap along one axis, seen from an output or from an input.
struct Tap {
  /// Where it leads: within the tensor even if the tap does not exist.
  Index position;
  Expr exists;
  Condition isSecond;
};

class Shift {
public:
  template <typename OpT>
  Shift(ImplicitLocOpBuilder &b, OpT op, ArrayRef<Index> input,
        ArrayRef<Index> output, bool mayAlign)
      : b(b), layout(op.getLayout()), strides(op.getGeometry().strides),
        padding(op.getGeometry().padding), offsets(op.getOffsets()),
        inputs(Image<Index>::from(input, layout)),
        outputs(Image<Index>::from(output, layout)),
        positionType(choosePositionType()),
        // A larger stride would skip most of an aligned image.
        aligns(mayAlign && layout == Layout::ChannelsLast &&
               *llvm::max_element(strides) <= 2) {}

  Value output(Value input, Value weights);
  Value inputGrad(Value outputGrad, Value weights);
  Value weightGrad(Value input, Value outputGrad);

private:
  Type choosePositionType() const;
  Expr asPosition(Index index) const;
  Index asIndex(Expr position) const;
  Expr displacement(LoopNest &nest, int64_t axis, AffineExpr channel);
  Tap tapAt(Expr position, Index extent, Condition isSecond) const;
  Tap inputAt(int64_t axis, Index output, Expr displacement, Index tap);
  SmallVector<Tap, 2> outputsAt(int64_t axis, Index input, Expr displacement);
  Expr sample(LoopNest &nest, Value image, const Image<AffineExpr> &pixel,
              const Tap &row, const Tap &column);
  Value withSomePixel(Value input);
  Shift aligned() const;
  Value displace(Value image, const Image<Index> &from, const Image<Index> &to,
                 int64_t direction);
  Value align(Value input) {
    return displace(withSomePixel(input), inputs, aligned().inputs, 1);
  }

  using TapsAlong = function_ref<SmallVector<Tap, 2>(int64_t, Index, Expr)>;
  using Product = function_ref<Expr(Expr exists, Expr element, Expr weight)>;
  Value blend(Value image, Value weights, const Image<Index> &extents,
              TapsAlong tapsAlong, Product product);

  ImplicitLocOpBuilder &b;
  Layout layout;
  SmallVector<int64_t> strides, padding;
  /// Null for an aligned image.
  Value offsets;
  Image<Index> inputs, outputs;
  Type positionType;
  bool aligns;
};

} // namespace

/// Positions vary by channel, so they fill vector lanes: i32 halves that work.
Type Shift::choosePositionType() const {
  // Offsets are within 2^30, and this leaves room for the rest.
  constexpr int64_t limit = int64_t{1} << 28;
  auto isSmall = [](Index n) { return n.upperBound() < limit; };
  bool fits = llvm::all_of(inputs.spatial, isSmall) &&
              llvm::all_of(outputs.spatial, isSmall) &&
              llvm::all_of(padding, isSmall) && llvm::all_of(strides, isSmall);
  return b.getIntegerType(fits ? 32 : 64);
}

Expr Shift::asPosition(Index index) const {
  return convert({b, index.value(b)}, positionType);
}

Index Shift::asIndex(Expr position) const {
  return {b, convert(position, b.getIndexType()).getValue()};
}

/// The input under tap 0 of output 0.
Expr Shift::displacement(LoopNest &nest, int64_t axis, AffineExpr channel) {
  if (!offsets)
    return asPosition(0);
  // Offsets list x first.
  Expr offset =
      nest.read(offsets, {b.getAffineConstantExpr(1 - axis), channel});
  return convert(offset, positionType) - padding[2 * axis];
}

Tap Shift::tapAt(Expr position, Index extent, Condition isSecond) const {
  Expr clamped = clamp(position, 0, asPosition(max(extent - 1, 0)));
  Expr exists = eq(clamped, position);
  return {asIndex(clamped), exists, isSecond};
}

Tap Shift::inputAt(int64_t axis, Index output, Expr displacement, Index tap) {
  Index position = output * strides[axis] + tap;
  if (!offsets)
    return {position, {b, Condition(true).value(b)}, tap == 1};
  return tapAt(displacement + asPosition(position), inputs.spatial[axis],
               tap == 1);
}

SmallVector<Tap, 2> Shift::outputsAt(int64_t axis, Index input,
                                     Expr displacement) {
  int64_t stride = strides[axis];
  Expr start = asPosition(input) - displacement;
  Expr lastStart = asPosition((outputs.spatial[axis] - 1) * stride);
  if (stride > 1) {
    // The two taps of different outputs never meet, so one read is enough.
    Expr output = clamp(start, 0, lastStart) / stride;
    Expr tap = start - output * stride;
    Expr isSecond = eq(tap, 1);
    Expr exists = eq(tap, 0) | isSecond;
    return {{asIndex(output), exists, {b, isSecond}}};
  }
  SmallVector<Tap, 2> taps;
  for (int64_t tap : {0, 1}) {
    Expr output = start - tap;
    Expr clamped = clamp(output, 0, lastStart);
    Expr exists = eq(clamped, output);
    taps.push_back({asIndex(clamped), exists, tap == 1});
  }
  return taps;
}

Expr Shift::sample(LoopNest &nest, Value image, const Image<AffineExpr> &pixel,
                   const Tap &row, const Tap &column) {
  Image<Index> source = {nest.position(pixel.batch),
                         {row.position, column.position},
                         {nest.position(pixel.channel.front())}};
  // Not `nest.gather`, which takes a loop's own position to span the axis.
  return widen(
      {b, tensor::ExtractOp::create(b, image, values(b, source.in(layout)))});
}

/// Padding can give an empty image outputs, whose clamped reads need a pixel.
Value Shift::withSomePixel(Value input) {
  Image<Index> none = {0, {0, 0}, {0}}, missing = none;
  for (int64_t axis : {0, 1})
    if (padding[2 * axis] + padding[2 * axis + 1] > 0)
      missing.spatial[axis] = max(1 - inputs.spatial[axis], 0);
  return padWithZeros(b, input, none.in(layout), missing.in(layout));
}

/// The same shift, of the aligned image.
Shift Shift::aligned() const {
  Shift rest = *this;
  rest.offsets = nullptr;
  rest.aligns = false;
  rest.padding.assign(4, 0);
  for (int64_t axis : {0, 1}) {
    // Only an empty image has no outputs, and it has no pixel to align either.
    Index count = outputs.spatial[axis];
    rest.inputs.spatial[axis] =
        (count == 0).select(0, max((count - 1) * strides[axis] + 2, 1));
  }
  return rest;
}

/// Reads each channel of `image` at its displacement, or at the opposite one.
Value Shift::displace(Value image, const Image<Index> &from,
                      const Image<Index> &to, int64_t direction) {
  LoopNest nest(b);
  auto pixel = Image<AffineExpr>::from(nest.parallel(to.in(layout)), layout);
  auto tapAlong = [&](int64_t axis) {
    Expr moved = displacement(nest, axis, pixel.channel.front()) * direction;
    return tapAt(moved + asPosition(nest.position(pixel.spatial[axis])),
                 from.spatial[axis], /*isSecond=*/false);
  };
  Tap row = tapAlong(0);
  Tap column = tapAlong(1);
  Expr element = sample(nest, image, pixel, row, column);
  return nest.store(select(row.exists & column.exists, element, 0),
                    pixel.in(layout));
}

/// Sums the products of `image` and `weights` over the taps of each pixel.
Value Shift::blend(Value image, Value weights, const Image<Index> &extents,
                   TapsAlong tapsAlong, Product product) {
  LoopNest nest(b);
  auto pixel = Image<AffineExpr>::from(
      nest.parallel(extents.in(Layout::ChannelsLast)), Layout::ChannelsLast);
  AffineExpr channel = pixel.channel.front();

  SmallVector<Tap, 2> taps[2];
  Value weight[2][2];
  for (int64_t i : {0, 1}) {
    Index position = nest.position(pixel.spatial[i]);
    taps[i] = tapsAlong(i, position, displacement(nest, i, channel));
    for (int64_t j : {0, 1})
      weight[i][j] = nest.read(weights, {b.getAffineConstantExpr(i),
                                         b.getAffineConstantExpr(j), channel});
  }

  Expr total;
  for (const Tap &row : taps[0]) {
    Value left = row.isSecond.select(weight[1][0], weight[0][0]);
    Value right = row.isSecond.select(weight[1][1], weight[0][1]);
    for (const Tap &column : taps[1]) {
      Expr element = sample(nest, image, pixel, row, column);
      Expr factor = widen({b, column.isSecond.select(right, left)});
      Expr term = product(row.exists & column.exists, element, factor);
      total = total ? total + term : term;
    }
  }
  return nest.store(total, pixel.in(layout));
}

Value Shift::output(Value input, Value weights) {
  if (aligns)
    return aligned().output(align(input), weights);
  return blend(
      withSomePixel(input), weights, outputs,
      [&](int64_t axis, Index output, Expr displacement) {
        return SmallVector<Tap, 2>{inputAt(axis, output, displacement, 0),
                                   inputAt(axis, output, displacement, 1)};
      },
      // A NaN weight spoils the output even where its tap is outside.
      [](Expr exists, Expr element, Expr weight) {
        return select(exists, element, 0) * weight;
      });
}

Value Shift::inputGrad(Value outputGrad, Value weights) {
  if (aligns) {
    Shift rest = aligned();
    return displace(rest.inputGrad(outputGrad, weights), rest.inputs, inputs,
                    -1);
  }
  return blend(
      outputGrad, weights, inputs,
      [&](int64_t axis, Index input, Expr displacement) {
        return outputsAt(axis, input, displacement);
      },
      [](Expr exists, Expr element, Expr weight) {
        return select(exists, element * weight, 0);
      });
}

Value Shift::weightGrad(Value input, Value outputGrad) {
  if (aligns)
    return aligned().weightGrad(align(input), outputGrad);
  Value image = withSomePixel(input);
  LoopNest nest(b);
  Image<AffineExpr> pixel;
  pixel.batch = nest.reduction(outputs.batch);
  pixel.spatial = nest.reduction(outputs.spatial);
  Subscripts weight = nest.parallel({2, 2, outputs.channel.front()});
  pixel.channel = {weight.back()};

  auto tapAlong = [&](int64_t axis) {
    Index output = nest.position(pixel.spatial[axis]);
    Index tap = nest.position(weight[axis]);
    return inputAt(axis, output, displacement(nest, axis, weight.back()), tap);
  };
  Tap row = tapAlong(0);
  Tap column = tapAlong(1);
  Expr element = sample(nest, image, pixel, row, column);
  Expr grad = widen(nest.read(outputGrad, pixel.in(layout)));
  return nest.sum(select(row.exists & column.exists, element, 0) * grad,
                  weight);
}

void nn::populateShiftLowerings(RewritePatternSet &patterns, bool align) {
  addLowering<ShiftTapsOp>(patterns, [align](auto &b, auto op) {
    SmallVector<Index> input = extentsOf(b, op.getInput());
    return Shift(b, op, input, resultExtents(b, op), align)
        .output(op.getInput(), op.getWeights());
  });
  addLowering<ShiftTapsInputGradOp>(patterns, [align](auto &b, auto op) {
    SmallVector<Index> input = resultExtents(b, op);
    return Shift(b, op, input, extentsOf(b, op.getOutputGrad()), align)
        .inputGrad(op.getOutputGrad(), op.getWeights());
  });
  addLowering<ShiftTapsWeightGradOp>(patterns, [align](auto &b, auto op) {
    SmallVector<Index> input = extentsOf(b, op.getInput());
    return Shift(b, op, input, extentsOf(b, op.getOutputGrad()), align)
        .weightGrad(op.getInput(), op.getOutputGrad());
  });
}
