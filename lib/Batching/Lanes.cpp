//===- Lanes.cpp - Building blocks for batched code -----------------------===//

#include "Lanes.h"

#include "nn/Dialect/NN/Builders/Index.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

#include <limits>

using namespace mlir;
using namespace mlir::nn;

static constexpr int64_t kNoLane = std::numeric_limits<int64_t>::max();

Expr nn::repeatForLanes(Expr x, OpFoldResult count) {
  ImplicitLocOpBuilder &builder = x.getBuilder();
  if (!isa<RankedTensorType>(x.getType())) {
    RankedTensorType type = tensorTypeOf({}, x.getType());
    Attribute number;
    x = matchPattern(x.getValue(), m_Constant(&number)) &&
                isa<IntegerAttr, FloatAttr>(number)
            ? x.create<arith::ConstantOp>(DenseElementsAttr::get(type, number))
            : x.create<tensor::FromElementsOp>(type, x.getValue());
  }
  Shape shape = shapeOf(x);
  shape.insert(shape.begin(), count);
  // Destinations stay what the back end takes for destinations.
  if (x.getValue().getDefiningOp<tensor::EmptyOp>())
    return x.create<tensor::EmptyOp>(shape, x.getElementType());
  if (auto fill = x.getValue().getDefiningOp<linalg::FillOp>()) {
    Value empty = tensor::EmptyOp::create(builder, shape, x.getElementType());
    return x.create<linalg::FillOp>(fill.value(), empty);
  }
  return broadcast(x, shape, getOtherAxes(0, std::ssize(shape)));
}

Expr nn::spreadLanes(Expr perLane, ArrayRef<OpFoldResult> shape) {
  return broadcast(perLane, shape, 0);
}

Value nn::selectLanes(Expr mask, Value onTrue, Value onFalse) {
  Expr chosen = mask.wrap(onTrue);
  return select(spreadLanes(mask, shapeOf(chosen)), chosen, mask.wrap(onFalse));
}

Shape nn::mergeShape(ImplicitLocOpBuilder &builder,
                     ArrayRef<OpFoldResult> shape, int64_t axis) {
  Shape merged(shape.drop_front());
  merged[axis] = (Index(builder, shape.front()) * Index(builder, merged[axis]))
                     .folded(builder);
  return merged;
}

Expr nn::mergeLanes(Expr x, int64_t axis) {
  return reshape(moveAxis(x, 0, axis),
                 mergeShape(x.getBuilder(), shapeOf(x), axis));
}

Expr nn::splitLanes(Expr x, int64_t axis, ArrayRef<OpFoldResult> shape) {
  Shape split(shape.drop_front());
  split.insert(split.begin() + axis, shape.front());
  return moveAxis(reshape(x, split), axis, 0);
}

Expr nn::takeLane(Expr batched, OpFoldResult lane, Type type) {
  Expr taken = sliceAt(batched, 0, lane);
  return isa<RankedTensorType>(type) ? castTo(taken, type) : toScalar(taken);
}

Expr nn::findFirstLane(Expr mask) {
  Expr lanes =
      iota(mask.getBuilder(), shapeOf(mask), mask.getBuilder().getI64Type(), 0);
  return mask.create<nn::MinOp>(select(mask, lanes, kNoLane).getValue(),
                                ArrayRef<int64_t>{0});
}

Expr nn::holdsInAnyLane(Expr mask) {
  return ne(toScalar(findFirstLane(mask)), kNoLane);
}

Expr nn::toScalar(Expr x) {
  return x.create<tensor::ExtractOp>(x.getValue(), ValueRange());
}
