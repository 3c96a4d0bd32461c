//===- MovementRules.cpp - Derivatives of data movement -------------------===//

#include "RuleSet.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::nn;

static Expr transposeTranspose(TransposeOp op, unsigned, Expr g) {
  return transpose(g, invertPermutationVector(op.getNormalizedPermutation()));
}

static Expr transposeBroadcast(BroadcastOp op, unsigned, Expr g) {
  return sum(g, getOtherAxes(op.getDimensions(), g.getRank()));
}

static Expr transposeGather(GatherOp op, unsigned, Expr g) {
  Expr x = g.wrap(op.getInput());
  return g.create<ScatterAddOp>(x.getType(), g, op.getIndices(), sizesOf(x),
                                op.getNormalizedAxis(), op.getBatchDims());
}

static Expr transposeScatterAdd(ScatterAddOp op, unsigned, Expr g) {
  return g.create<GatherOp>(g, op.getIndices(), op.getNormalizedAxis(),
                            op.getBatchDims());
}

/// The mean of the winners' tangents, and so NaN at a NaN.
template <typename OpT>
static Expr extremumTangent(OpT op, Expr d) {
  int64_t axis = op.getNormalizedAxis(), shared = op.getBatchDims();
  Expr y = d.wrap(op), wide = widen(d);
  auto add = [&](Expr terms) {
    return d.create<ScatterAddOp>(op.getType().clone(wide.getElementType()),
                                  terms, op.getIndices(), op.getSizes(), axis,
                                  shared);
  };
  Expr wins = eq(d.wrap(op.getUpdates()),
                 d.create<GatherOp>(y, op.getIndices(), axis, shared));
  Expr winners = add(convert(wins, wide.getElementType()));
  return convert(add(select(wins, wide, 0)) /
                     select(eq(y, y), maximum(winners, 1), winners),
                 y.getElementType());
}

/// The values that a barrier waits for have no part in its result.
static LogicalResult pushForwardBarrier(BarrierOp op,
                                        ImplicitLocOpBuilder &builder,
                                        Pushforward &pushforward) {
  if (Value d = pushforward.getTangent(op.getInput()))
    pushforward.setTangent(
        op, BarrierOp::create(builder, d.getType(), d, op.getAfter()));
  return success();
}

void nn::addMovementRules(RuleSet rules) {
  rules.elementwise<BarrierOp>(
      [](BarrierOp, unsigned, unsigned operand, Expr d) {
        return operand == 0 ? d : Expr();
      });
  rules.linear<transposeTranspose>();
  rules.linear<transposeReshape, ReshapeOp>();
  rules.linear<transposeBroadcast>();
  rules.linear<transposeGather>();
  rules.linear<transposeScatterAdd>();
  rules.tangent<extremumTangent<ScatterMaxOp>>();
  rules.tangent<extremumTangent<ScatterMinOp>>();
  rules.forward<pushForwardBarrier>();
}
