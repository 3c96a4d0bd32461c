//===- AttentionRules.cpp - The derivative of attention -------------------===//
//
// Forward mode, and any higher order, goes through the expansions.
//
//===----------------------------------------------------------------------===//

#include "RuleSet.h"

#include "nn/Dialect/NNOps.h"

using namespace mlir;
using namespace mlir::nn;

static LogicalResult pullBackAttention(AttentionOp op,
                                       ImplicitLocOpBuilder &builder,
                                       Pullback &pullback) {
  Expr output(builder, op.getOutput()),
      g(builder, pullback.getCotangent(output));
  if (!g)
    g = zerosLike(output);
  Expr offset = sum(widen(g) * widen(output), 3);
  if (Expr ofTotal{builder, pullback.getCotangent(op.getTotal())})
    offset = offset - ofTotal * g.wrap(op.getTotal());

  SmallVector<Value> inputs{op.getQuery(), op.getKey(), op.getValue()};
  if (op.getBias())
    inputs.push_back(op.getBias());
  auto adjoint = AttentionAdjointOp::create(
      builder, TypeRange(ValueRange(inputs)), op.getQuery(), op.getKey(),
      op.getValue(), g, op.getMaximum(), op.getTotal(), offset, op.getMask(),
      op.getBias(), op.getDropout(), op.getCausalAttr(), op.getScaleAttr(),
      op.getRateAttr(), op.getBlockSizeAttr());
  for (auto [input, gradient] : llvm::zip_equal(inputs, adjoint.getGradients()))
    pullback.add(input, Value(gradient));
  return success();
}

void nn::addAttentionRules(RuleSet rules) {
  rules.reverse<pullBackAttention>();
}
