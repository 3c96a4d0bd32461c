//===- ReductionRules.cpp - Derivatives of reductions ---------------------===//

#include "RuleSet.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::nn;

/// Takes a value shaped like the result of `op` to one without `keep_dims`.
template <typename OpT>
static Expr dropKeptAxes(OpT op, Expr reduced) {
  if (!op.getKeepDims())
    return reduced;
  Shape shape;
  for (int64_t axis : getOtherAxes(op.getReducedAxes(), reduced.getRank()))
    shape.push_back(extentOf(reduced, axis));
  return reshape(reduced, shape);
}

static Expr transposeSum(SumOp op, unsigned, Expr g) {
  return broadcastAlong(dropKeptAxes(op, g), g.wrap(op.getInput()),
                        op.getReducedAxes());
}

/// What each factor scales, times `change`. The first scales nothing.
static Expr timesSumBefore(CumsumOp op, Expr change) {
  int64_t axis = op.getNormalizedAxis();
  bool isReversed = op.getReverse();
  Expr scales = shift(fullLike(change, 1), axis, isReversed, 0);
  return select(eq(scales, 0), 0, change) *
         shift(change.wrap(op.getResult()), axis, isReversed, 0);
}

static LogicalResult pullBackCumsum(CumsumOp op, ImplicitLocOpBuilder &builder,
                                    Pullback &pullback) {
  int64_t axis = op.getNormalizedAxis();
  bool goesBack = !op.getReverse();
  Expr factors(builder, op.getFactors());
  Expr dx = cumsum({builder, pullback.getCotangent(op)},
                   factors ? shift(factors, axis, goesBack, 1) : factors, axis,
                   goesBack);
  pullback.add(op.getInput(), {dx});
  if (factors && pullback.isActive(factors))
    pullback.add(factors, {timesSumBefore(op, dx)});
  return success();
}

static LogicalResult pushForwardCumsum(CumsumOp op,
                                       ImplicitLocOpBuilder &builder,
                                       Pushforward &pushforward) {
  Expr factors(builder, op.getFactors());
  Expr d(builder, pushforward.getTangent(op.getInput()));
  if (Value change = factors ? pushforward.getTangent(factors) : nullptr) {
    Expr term = timesSumBefore(op, {builder, change});
    d = d ? d + term : term;
  }
  if (d)
    pushforward.setTangent(
        op, castTo(cumsum(d, factors, op.getNormalizedAxis(), op.getReverse()),
                   op.getType()));
  return success();
}

/// The tangent of the latest element that equals the maximum so far.
static Expr cummaxTangent(CummaxOp op, Expr d) {
  ImplicitLocOpBuilder &builder = d.getBuilder();
  int64_t axis = op.getNormalizedAxis(), last = d.getRank() - 1;
  Expr x = d.wrap(op.getInput());
  Expr places = iota(builder, shapeOf(x), builder.getI64Type(), axis);
  auto inOrder = [&](Expr place) {
    return op.getReverse() ? 0 - place : place;
  };
  Expr leaders =
      select(eq(x, d.wrap(op)) | ne(x, x), inOrder(places), INT64_MIN);
  Expr winners = inOrder(
      d.create<CummaxOp>(leaders.getType(), leaders, axis, op.getReverse()));
  return moveAxis(d.create<GatherOp>(moveAxis(d, axis, last),
                                     moveAxis(winners, axis, last), last, last),
                  last, axis);
}

/// Where the input of a maximum or minimum equals the result.
template <typename OpT>
static Expr findWinners(OpT op, ImplicitLocOpBuilder &builder) {
  Expr x(builder, op.getInput());
  Expr y = dropKeptAxes(op, x.wrap(op.getResult()));
  return eq(x, broadcastAlong(y, x, op.getReducedAxes()));
}

/// Ties share the cotangent evenly. A NaN ties with nothing, and 0 / 0 then
/// passes it on.
template <typename OpT>
static LogicalResult pullBackExtremum(OpT op, ImplicitLocOpBuilder &builder,
                                      Pullback &pullback) {
  SmallVector<int64_t> axes = op.getReducedAxes();
  Expr x(builder, op.getInput());
  Expr g = widen(dropKeptAxes(op, x.wrap(pullback.getCotangent(op))));
  Expr wins = convert(findWinners(op, builder), g.getElementType());
  Expr dx = wins * broadcastAlong(g / sum(wins, axes), x, axes);
  pullback.add(x, {convert(dx, x.getElementType())});
  return success();
}

/// The mean of the winners' tangents, and so NaN at a NaN.
template <typename OpT>
static LogicalResult pushForwardExtremum(OpT op, ImplicitLocOpBuilder &builder,
                                         Pushforward &pushforward) {
  SmallVector<int64_t> axes = op.getReducedAxes();
  Expr d = widen({builder, pushforward.getTangent(op.getInput())});
  Expr wins = findWinners(op, builder);
  Expr winners = sum(convert(wins, d.getElementType()), axes);
  // The extremum of nothing has no winner either, but is a constant.
  OpFoldResult count = countAlong(d, axes);
  if (getConstantIntValue(count).value_or(0) == 0)
    winners = maximum(winners,
                      1 - extentAsTensor(builder, count, d.getElementType()));
  Expr y(builder, op.getResult());
  Expr dy =
      convert(sum(select(wins, d, 0), axes) / winners, y.getElementType());
  pushforward.setTangent(y, op.getKeepDims() ? reshape(dy, shapeOf(y)) : dy);
  return success();
}

void nn::addReductionRules(RuleSet rules) {
  rules.linear<transposeSum>();
  rules.reverse<pullBackCumsum>();
  rules.forward<pushForwardCumsum>();
  rules.tangent<cummaxTangent>();
  rules.reverse<pullBackExtremum<MaxOp>>();
  rules.reverse<pullBackExtremum<MinOp>>();
  rules.forward<pushForwardExtremum<MaxOp>>();
  rules.forward<pushForwardExtremum<MinOp>>();
}
