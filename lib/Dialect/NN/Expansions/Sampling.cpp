//===- Sampling.cpp - Expansions of the bilinear layers -------------------===//
//
// The spatial transformer and active shift. Both are linear in the image and in
// the weights of four taps, and those weights are elementwise in the
// coordinates, so derivatives of every order need no further rule.
//
//===----------------------------------------------------------------------===//

#include "Expansion.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn;

namespace {
/// A position between two pixels.
struct Between {
  /// Positions beyond 2^`bits` on either side, and NaN, are given a pixel that
  /// far out: converting them as they are would be undefined.
  Between(Expr position, Type pixelType, int bits) {
    Expr whole = floor(stopGradient(position));
    double far = std::ldexp(1.0, bits);
    pixel = convert(clamp(whole, -far, far), pixelType);
    fraction = position - whole;
  }

  /// The pixel at or before the position.
  Expr pixel;
  /// In [0, 1], and of slope 1 even at a whole pixel.
  Expr fraction;
};
} // namespace

static Expr tapWeight(Expr isFarther, Expr fraction) {
  return select(isFarther, fraction, 1 - fraction);
}

/// The distance from the first pixel to the last, as a rank-0 float.
static Expr span(ImplicitLocOpBuilder &builder, OpFoldResult extent,
                 Type type) {
  return extentAsTensor(builder, extent, type) - 1;
}

//===----------------------------------------------------------------------===//
// Active shift
//===----------------------------------------------------------------------===//

static Results expandActiveShift(ImplicitLocOpBuilder &builder,
                                 ActiveShiftOp op) {
  Expr x = widen({builder, op.getInput()});
  Expr shift = widen({builder, op.getShift()});
  if (op.getNormalizeGradient())
    shift = apply<NormalizeGradientOp>(shift);
  Between between(shift, builder.getI64Type(), /*bits=*/30);

  // The weights are [dy, dx, channel], but a shift has x first.
  OpFoldResult two = builder.getIndexAttr(2);
  Shape taps{two, two, extentOf(shift, 1)};
  auto weightsAlong = [&](int64_t axis) {
    Expr fraction = broadcast(sliceAt(between.fraction, 0, 1 - axis), taps, 2);
    return tapWeight(iota(builder, taps, builder.getI32Type(), axis) > 0,
                     fraction);
  };
  Expr vertical = weightsAlong(0);
  Expr weights = vertical * weightsAlong(1);
  return {x.create<ShiftTapsOp>(op.getType().clone(x.getElementType()), x,
                                weights, between.pixel, op.getStrides(),
                                op.getPadding(), op.getLayout())};
}

//===----------------------------------------------------------------------===//
// The grid: [B, 2, 3] to [B, 2, H, W]
//===----------------------------------------------------------------------===//

/// `shape` is [B, 2, N]: N even steps from -1 to 1, or just -1.
static Expr evenSteps(ImplicitLocOpBuilder &builder, const Shape &shape,
                      Type type) {
  Expr length = maximum(span(builder, shape[2], type), 1);
  Expr steps = (2 * iota(builder, shape[2], type, 0) - length) / length;
  return broadcast(steps, shape, 2);
}

static Results expandGrid(ImplicitLocOpBuilder &builder,
                          SpatialTransformerGridOp op) {
  Expr theta = widen({builder, op.getTheta()});
  Type type = theta.getElementType();
  Shape shape = resultShape(builder, op);
  Shape columns{shape[0], shape[1], shape[3]};
  Shape rows{shape[0], shape[1], shape[2]};
  auto coefficient = [&](int64_t i, const Shape &line) {
    return broadcast(sliceAt(theta, 2, i), line, {0, 1});
  };
  Expr byColumn = coefficient(0, columns) * evenSteps(builder, columns, type);
  Expr byRow = coefficient(1, rows) * evenSteps(builder, rows, type);
  byRow = byRow + coefficient(2, rows);
  return {broadcast(byColumn, shape, {0, 1, 3}) +
          broadcast(byRow, shape, {0, 1, 2})};
}

static Results expandGridAdjoint(ImplicitLocOpBuilder &builder,
                                 SpatialTransformerGridAdjointOp op) {
  Expr cotangent = widen({builder, op.getOutputGrad()});
  auto moment = [&](Expr line) {
    return sum(line * evenSteps(builder, shapeOf(line), line.getElementType()),
               2);
  };
  Expr byColumn = sum(cotangent, 2), byRow = sum(cotangent, 3);
  return {stack({moment(byColumn), moment(byRow), sum(byRow, 2)}, 2)};
}

//===----------------------------------------------------------------------===//
// The sampler: [B, C, H, W] at [B, 2, h, w] to [B, C, h, w]
//===----------------------------------------------------------------------===//

namespace {
/// The four taps of each sample along one axis of the image, as [B, 4, h, w].
struct AxisTaps {
  /// `axis` is 0 for x and 1 for y, and also the bit of a tap's number that
  /// says whether it is the farther along that axis.
  AxisTaps(Expr image, Expr grid, int64_t axis, IntegerType pixelType);

  /// Which taps are the farther, in a `shape` that ends in [4, h, w].
  Expr findFarther(const Shape &shape) const;
  Expr weigh(const Shape &shape) const;

  int64_t axis;
  /// Pixels for each unit of the grid.
  Expr scale;
  Expr extent, fraction, pixel, isInside;
};

/// What the sampler and its adjoint share.
class Sampler {
public:
  Sampler(Expr input, Expr grid);

  Expr sample() const { return sum(readTaps() * weights(), 2); }
  Results pullBack(Expr cotangent) const;

private:
  /// These four are [B, C, 4, h, w].
  Expr weights() const { return x.weigh(all) * y.weigh(all); }
  Expr readTaps() const;
  Expr forEachChannel(Expr x) const { return broadcast(x, all, {0, 2, 3, 4}); }
  /// A select, not a zero weight: the pixel read in its place may be NaN.
  Expr zeroOutside(Expr taps) const {
    return select(forEachChannel(isInside), taps, 0);
  }

  Expr image;
  OpFoldResult area;
  IntegerType pixelType;
  AxisTaps x, y;
  Shape all;
  Expr isInside, positions;
  /// The image as [B, C, H * W], with one more pixel if it may have none.
  Expr pixels;
};
} // namespace

AxisTaps::AxisTaps(Expr image, Expr grid, int64_t axis, IntegerType pixelType)
    : axis(axis) {
  ImplicitLocOpBuilder &builder = grid.getBuilder();
  OpFoldResult size = extentOf(image, 3 - axis);
  extent = extentAsTensor(builder, size, pixelType);
  scale = span(builder, size, grid.getElementType()) / 2;

  // A huge coordinate stays outside when it shrinks, and then cannot overflow.
  Expr coordinate = sliceAt(grid, 1, axis);
  coordinate = select(abs(stopGradient(coordinate)) > 0x1p64,
                      coordinate * 0x1p-48, coordinate);
  Between between((coordinate + 1) * scale, pixelType,
                  static_cast<int>(pixelType.getWidth()) - 2);

  Shape taps = shapeOf(grid);
  taps[1] = builder.getIndexAttr(4);
  fraction = between.fraction;
  pixel = broadcast(between.pixel, taps, {0, 2, 3}) +
          ((iota(builder, taps, pixelType, 1) >> axis) & 1);
  isInside = (pixel >= 0) & (pixel < extent);
}

Expr AxisTaps::findFarther(const Shape &shape) const {
  ImplicitLocOpBuilder &builder = fraction.getBuilder();
  Expr tap = iota(builder, shape, builder.getI32Type(), std::ssize(shape) - 3);
  return ((tap >> axis) & 1) > 0;
}

Expr AxisTaps::weigh(const Shape &shape) const {
  int64_t rank = std::ssize(shape);
  return tapWeight(findFarther(shape),
                   broadcast(fraction, shape, {0, rank - 2, rank - 1}));
}

Sampler::Sampler(Expr input, Expr grid)
    : image(input), area(countAlong(image, {2, 3})),
      pixelType(positionTypeFor(image.getBuilder(), area)),
      x(image, grid, 0, pixelType), y(image, grid, 1, pixelType),
      all(shapeOf(x.pixel)), isInside(x.isInside & y.isInside),
      positions(select(isInside, y.pixel * x.extent + x.pixel, 0)) {
  ImplicitLocOpBuilder &builder = image.getBuilder();
  Shape shape = shapeOf(image);
  all.insert(all.begin() + 1, shape[1]);
  pixels = reshape(image, {shape[0], shape[1], area});
  if (getConstantIntValue(area).value_or(0) == 0) {
    Expr spare = full(builder, {shape[0], shape[1], builder.getIndexAttr(1)},
                      image.getElementType(), 0);
    pixels = concat({pixels, spare}, 2);
  }
}

Expr Sampler::readTaps() const {
  return zeroOutside(
      pixels.create<GatherOp>(pixels, positions, /*axis=*/2, /*batchDims=*/1));
}

Results Sampler::pullBack(Expr cotangent) const {
  Expr byTap = broadcast(cotangent, all, {0, 1, 3, 4});
  Expr pixelsGrad = pixels.create<ScatterAddOp>(
      pixels.getType(), zeroOutside(byTap * weights()), positions,
      dynamicSizes(shapeOf(pixels)), /*axis=*/2, /*batch_dims=*/1);
  Expr imageGrad =
      reshape(slice(pixelsGrad, 2, image.getBuilder().getIndexAttr(0), area),
              shapeOf(image));

  // The image's slopes do not depend on the cotangent. So they are computed
  // beside the samples, and the taps need not be kept.
  Expr taps = readTaps();
  auto gradAlong = [&](const AxisTaps &along, const AxisTaps &across) {
    Expr weight = across.weigh(all);
    Expr slopes =
        sum(taps * select(along.findFarther(all), weight, -weight), 2);
    return sum(cotangent * slopes, 1) * along.scale;
  };
  return {imageGrad, stack({gradAlong(x, y), gradAlong(y, x)}, 1)};
}

template <typename OpT>
static Sampler samplerOf(ImplicitLocOpBuilder &builder, OpT op) {
  return {widen({builder, op.getInput()}), widen({builder, op.getGrid()})};
}

static Results expandSampler(ImplicitLocOpBuilder &builder,
                             SpatialTransformerSamplerOp op) {
  return {samplerOf(builder, op).sample()};
}

static Results expandSamplerAdjoint(ImplicitLocOpBuilder &builder,
                                    SpatialTransformerSamplerAdjointOp op) {
  return samplerOf(builder, op).pullBack(widen({builder, op.getOutputGrad()}));
}

void nn::attachSamplingExpansions(MLIRContext &context) {
  attachExpansion<expandActiveShift>(context);
  attachExpansion<expandGrid>(context);
  attachExpansion<expandGridAdjoint>(context);
  attachExpansion<expandSampler>(context);
  attachExpansion<expandSamplerAdjoint>(context);
}
