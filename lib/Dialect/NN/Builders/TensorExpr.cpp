//===- TensorExpr.cpp - Shapes, constants and whole tensors in formulas ---===//

#include "nn/Dialect/Expr.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <limits>

namespace mlir::nn {

//===----------------------------------------------------------------------===//
// Shapes and constants
//===----------------------------------------------------------------------===//

Shape shapeOf(Expr x) {
  return tensor::getMixedSizes(x.getBuilder(), x.getBuilder().getLoc(), x);
}

OpFoldResult extentOf(Expr x, int64_t axis) {
  return tensor::getMixedSize(x.getBuilder(), x.getBuilder().getLoc(), x, axis);
}

RankedTensorType tensorTypeOf(ArrayRef<OpFoldResult> shape, Type elementType) {
  return RankedTensorType::get(decomposeMixedValues(shape).first, elementType);
}

SmallVector<Value> dynamicSizes(ArrayRef<OpFoldResult> shape) {
  return decomposeMixedValues(shape).second;
}

Expr constant(ImplicitLocOpBuilder &builder, Type type, Number number) {
  TypedAttr attr = number.getAttr(getElementTypeOrSelf(type));
  if (auto shaped = dyn_cast<ShapedType>(type))
    attr = DenseElementsAttr::get(shaped, Attribute(attr));
  return {builder, arith::ConstantOp::create(builder, attr)};
}

Expr full(ImplicitLocOpBuilder &builder, ArrayRef<OpFoldResult> shape,
          Type elementType, Number number) {
  RankedTensorType type = tensorTypeOf(shape, elementType);
  if (type.hasStaticShape())
    return constant(builder, type, number);
  return broadcast(full(builder, {}, elementType, number), shape, {});
}

Expr fullLike(Expr like, Number number) {
  if (!isa<RankedTensorType>(like.getType()))
    return constant(like.getBuilder(), like.getType(), number);
  return full(like.getBuilder(), shapeOf(like), like.getElementType(), number);
}

Expr zerosLike(Expr like) { return fullLike(like, 0); }

Expr iota(ImplicitLocOpBuilder &builder, ArrayRef<OpFoldResult> shape,
          Type elementType, int64_t axis) {
  return {builder, IotaOp::create(builder, tensorTypeOf(shape, elementType),
                                  dynamicSizes(shape), axis)};
}

Expr indexValue(ImplicitLocOpBuilder &builder, OpFoldResult extent) {
  return {builder,
          getValueOrCreateConstantIndexOp(builder, builder.getLoc(), extent)};
}

Expr extentAsTensor(ImplicitLocOpBuilder &builder, OpFoldResult extent,
                    Type elementType) {
  if (std::optional<int64_t> known = getConstantIntValue(extent))
    return full(builder, {}, elementType, *known);
  Expr scalar = convert(indexValue(builder, extent), elementType);
  return scalar.create<tensor::FromElementsOp>(tensorTypeOf({}, elementType),
                                               scalar.getValue());
}

OpFoldResult countAlong(Expr x, ArrayRef<int64_t> axes) {
  ImplicitLocOpBuilder &builder = x.getBuilder();
  int64_t known = 1;
  Expr unknown;
  for (int64_t axis : axes) {
    if (!x.getTensorType().isDynamicDim(axis)) {
      known *= x.getTensorType().getDimSize(axis);
      continue;
    }
    Expr extent = indexValue(builder, extentOf(x, axis));
    unknown = unknown ? unknown * extent : extent;
  }
  if (!unknown)
    return builder.getIndexAttr(known);
  return known == 1 ? unknown.getValue() : (unknown * known).getValue();
}

IntegerType positionTypeFor(ImplicitLocOpBuilder &builder,
                            OpFoldResult extent) {
  std::optional<int64_t> known = getConstantIntValue(extent);
  bool fits = known && *known <= std::numeric_limits<int32_t>::max() / 2;
  return builder.getIntegerType(fits ? 32 : 64);
}

//===----------------------------------------------------------------------===//
// Functions of whole tensors
//===----------------------------------------------------------------------===//

Expr castTo(Expr x, Type type) {
  return x.getType() == type ? x : x.create<tensor::CastOp>(type, x.getValue());
}

template <typename ReduceOp>
static Expr reduce(Expr x, ArrayRef<int64_t> axes) {
  return axes.empty() ? x : x.create<ReduceOp>(x.getValue(), axes);
}

Expr sum(Expr x, ArrayRef<int64_t> axes) { return reduce<SumOp>(x, axes); }
Expr reduceMax(Expr x, ArrayRef<int64_t> axes) {
  return reduce<MaxOp>(x, axes);
}

Expr mean(Expr x, ArrayRef<int64_t> axes) {
  if (axes.empty())
    return x;
  Expr total = sum(x, axes);
  return total / extentAsTensor(x.getBuilder(), countAlong(x, axes),
                                x.getElementType());
}

Expr broadcast(Expr x, ArrayRef<OpFoldResult> shape,
               ArrayRef<int64_t> dimensions) {
  RankedTensorType type = tensorTypeOf(shape, x.getElementType());
  if (type.getRank() == x.getRank())
    return castTo(x, type);
  return x.create<BroadcastOp>(type, x.getValue(), dynamicSizes(shape),
                               dimensions);
}

Expr broadcastAlong(Expr x, Expr like, ArrayRef<int64_t> axes) {
  return broadcast(x, shapeOf(like), getOtherAxes(axes, like.getRank()));
}

Expr cumsum(Expr x, Expr factors, int64_t axis, bool isReversed) {
  return x.create<CumsumOp>(x.getType(), x, factors, axis, isReversed);
}

Expr shift(Expr x, int64_t axis, bool isReversed, Number filler) {
  ImplicitLocOpBuilder &builder = x.getBuilder();
  Shape none(x.getRank(), builder.getIndexAttr(0)), one = none;
  one[axis] = builder.getIndexAttr(1);
  Expr padded = x.create<tensor::PadOp>(
      Type(), x, isReversed ? none : one, isReversed ? one : none,
      constant(builder, x.getElementType(), filler).getValue());
  return castTo(slice(padded, axis, builder.getIndexAttr(isReversed ? 1 : 0),
                      extentOf(x, axis)),
                x.getType());
}

Expr transpose(Expr x, ArrayRef<int64_t> permutation) {
  return x.create<TransposeOp>(x.getValue(), permutation);
}

Expr reshape(Expr x, ArrayRef<OpFoldResult> shape) {
  return x.create<ReshapeOp>(tensorTypeOf(shape, x.getElementType()),
                             x.getValue(), dynamicSizes(shape));
}

Expr moveAxis(Expr x, int64_t from, int64_t to) {
  if (from == to)
    return x;
  SmallVector<int64_t> order = getOtherAxes(from, x.getRank());
  order.insert(order.begin() + to, from);
  // Passing axes of extent 1 moves no element.
  auto isLong = [&](int64_t axis) {
    return x.getTensorType().getDimSize(axis) != 1;
  };
  if (llvm::is_sorted(llvm::filter_to_vector(order, isLong)))
    return reshape(x, applyPermutation(shapeOf(x), order));
  return transpose(x, order);
}

Expr matmul(Expr lhs, Expr rhs) { return lhs.create<MatmulOp>(lhs, rhs); }

Expr transposeMatrices(Expr x) {
  SmallVector<int64_t> permutation = getOtherAxes({}, x.getRank());
  std::swap(permutation.end()[-1], permutation.end()[-2]);
  return transpose(x, permutation);
}

Expr diagonalNumbers(Expr like) {
  auto along = [&](int64_t axis) {
    return iota(like.getBuilder(), shapeOf(like),
                like.getBuilder().getI64Type(), axis);
  };
  return along(like.getRank() - 1) - along(like.getRank() - 2);
}

Expr concat(ArrayRef<Expr> parts, int64_t axis) {
  return parts.front().create<tensor::ConcatOp>(
      axis, SmallVector<Value>(parts.begin(), parts.end()));
}

Expr stack(ArrayRef<Expr> parts, int64_t axis) {
  Shape shape = shapeOf(parts.front());
  shape.insert(shape.begin() + axis,
               parts.front().getBuilder().getIndexAttr(1));
  SmallVector<int64_t> dimensions = getOtherAxes(axis, std::ssize(shape));
  return concat(
      llvm::map_to_vector(
          parts, [&](Expr part) { return broadcast(part, shape, dimensions); }),
      axis);
}

namespace {
/// The part of a tensor that is a range of one axis and all of the others.
struct Slab {
  Slab(Expr x, int64_t axis, OpFoldResult offset, OpFoldResult size)
      : offsets(x.getRank(), x.getBuilder().getIndexAttr(0)), sizes(shapeOf(x)),
        strides(x.getRank(), x.getBuilder().getIndexAttr(1)) {
    offsets[axis] = offset;
    sizes[axis] = size;
  }

  Shape offsets, sizes, strides;
};
} // namespace

/// Upstream's slice ops reject even offset 0 into an axis of static extent 0.
static bool isEmpty(Expr x) {
  return llvm::is_contained(x.getTensorType().getShape(), 0);
}

static Expr extract(Expr x, const Slab &slab, ArrayRef<OpFoldResult> shape) {
  if (isEmpty(x))
    return full(x.getBuilder(), shape, x.getElementType(), 0);
  return x.create<tensor::ExtractSliceOp>(
      tensorTypeOf(shape, x.getElementType()), x.getValue(), slab.offsets,
      slab.sizes, slab.strides);
}

Expr slice(Expr x, int64_t axis, OpFoldResult offset, OpFoldResult size) {
  Slab slab(x, axis, offset, size);
  return extract(x, slab, slab.sizes);
}

Expr slice(Expr x, int64_t axis, int64_t offset, int64_t size) {
  return slice(x, axis, x.getBuilder().getIndexAttr(offset),
               x.getBuilder().getIndexAttr(size));
}

Expr sliceAt(Expr x, int64_t axis, OpFoldResult position) {
  Slab slab(x, axis, position, x.getBuilder().getIndexAttr(1));
  Shape shape = slab.sizes;
  shape.erase(shape.begin() + axis);
  return extract(x, slab, shape);
}

Expr sliceAt(Expr x, int64_t axis, int64_t position) {
  return sliceAt(x, axis, x.getBuilder().getIndexAttr(position));
}

Expr insertAt(Expr x, Expr destination, int64_t axis, OpFoldResult position) {
  if (isEmpty(destination))
    return destination;
  OpFoldResult one = x.getBuilder().getIndexAttr(1);
  Slab slab(destination, axis, position, one);
  // The op wants sizes that are static exactly where the extents of `x` are.
  slab.sizes = shapeOf(x);
  slab.sizes.insert(slab.sizes.begin() + axis, one);
  return x.create<tensor::InsertSliceOp>(x.getValue(), destination.getValue(),
                                         slab.offsets, slab.sizes,
                                         slab.strides);
}

} // namespace mlir::nn
