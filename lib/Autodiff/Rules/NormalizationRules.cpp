//===- NormalizationRules.cpp - Derivatives of norms ----------------------===//
//
// These composites could be differentiated through their expansions. The direct
// formulas take fewer passes over the input, and build the statistics with the
// expansion's own code, so that the two passes share them.
//
//===----------------------------------------------------------------------===//

#include "RuleSet.h"

#include "nn/Dialect/NN/Expansions/Expansions.h"
#include "nn/Dialect/NNOps.h"

using namespace mlir;
using namespace mlir::nn;

namespace {

/// A pullback for formulas that compute in the type `widen` gives.
struct WidePullback {
  Expr operator()(Value value) const { return widen({builder, value}); }

  /// Null for zero.
  Expr getCotangent(Value result) const {
    Value cotangent = pullback.getCotangent(result);
    return cotangent ? (*this)(cotangent) : Expr();
  }
  void add(Value input, Expr term) const {
    pullback.add(input, {convert(term, getElementTypeOrSelf(input))});
  }

  ImplicitLocOpBuilder &builder;
  Pullback &pullback;
};

} // namespace

template <typename OpT, void (*Rule)(OpT, WidePullback)>
static LogicalResult inWideType(OpT op, ImplicitLocOpBuilder &builder,
                                Pullback &pullback) {
  Rule(op, {builder, pullback});
  return success();
}

static void pullBackSoftmax(SoftmaxOp op, WidePullback wide) {
  int64_t axis = op.getNormalizedAxis();
  Expr y = wide(op), g = wide.getCotangent(op);
  wide.add(op.getInput(), y * (g - broadcastAlong(sum(g * y, axis), y, axis)));
}

static void pullBackLogSoftmax(LogSoftmaxOp op, WidePullback wide) {
  int64_t axis = op.getNormalizedAxis();
  Expr p = Softmax({wide.builder, op.getInput()}, axis).probabilities();
  Expr g = wide.getCotangent(op);
  wide.add(op.getInput(), g - p * broadcastAlong(sum(g, axis), p, axis));
}

static void pullBackCrossEntropy(CrossEntropyOp op, WidePullback wide) {
  CrossEntropy terms(wide.builder, op);
  Expr p = terms.softmax.probabilities();
  Expr g = broadcastAlong(terms.zeroIgnored(wide.getCotangent(op)), p,
                          terms.softmax.axis);
  wide.add(op.getLogits(), g * select(terms.isLabel, p - 1, p));
}

static void pullBackLayerNorm(LayerNormOp op, WidePullback wide) {
  Normalization norm(wide.builder, op);
  Expr xHat = norm.normalized(), g = wide.getCotangent(op);
  SmallVector<int64_t> rows = getOtherAxes(norm.axes, g.getRank());
  wide.add(op.getScale(), sum(g * xHat, rows));
  wide.add(op.getBias(), sum(g, rows));

  Expr h = g * broadcastAlong(wide(op.getScale()), g, rows);
  auto average = [&](Expr x) { return norm.spread(mean(x, norm.axes)); };
  Expr projected = h - average(h) - xHat * average(h * xHat);
  wide.add(op.getInput(), projected * norm.spread(norm.inverseDeviation));
}

/// One pass over the input for two sums, and one for its cotangent.
static void pullBackBatchNorm(BatchNormOp op, WidePullback wide) {
  Normalization norm(wide.builder, op);
  Expr dx, dMean, dVariance;
  if (Expr g = wide.getCotangent(op.getOutput())) {
    Expr r = norm.inverseDeviation, gain = r * wide(op.getScale());
    Expr dBias = sum(g, norm.axes);
    Expr dScale = sum(g * norm.centred, norm.axes) * r;
    wide.add(op.getBias(), dBias);
    wide.add(op.getScale(), dScale);
    dx = g * norm.spread(gain);
    dMean = -(dBias * gain);
    dVariance = -0.5 * dScale * gain * r;
  }

  if (!op.getStatistics().empty()) {
    wide.add(op.getStatistics()[0], dMean);
    wide.add(op.getStatistics()[1], dVariance);
    wide.add(op.getInput(), dx);
    return;
  }
  auto plus = [](Expr a, Expr b) { return a && b ? a + b : a ? a : b; };
  dMean = plus(dMean, wide.getCotangent(op.getBatchStatistics()[0]));
  dVariance = plus(dVariance, wide.getCotangent(op.getBatchStatistics()[1]));
  Expr n = extentAsTensor(wide.builder, countAlong(norm.centred, norm.axes),
                          norm.centred.getElementType());
  if (dMean)
    dx = plus(dx, norm.spread(dMean / n));
  if (dVariance)
    dx = plus(dx, norm.centred * norm.spread(2 * dVariance / n));
  wide.add(op.getInput(), dx);
}

void nn::addNormalizationRules(RuleSet rules) {
  rules.reverse<inWideType<SoftmaxOp, pullBackSoftmax>>();
  rules.reverse<inWideType<LogSoftmaxOp, pullBackLogSoftmax>>();
  rules.reverse<inWideType<CrossEntropyOp, pullBackCrossEntropy>>();
  rules.reverse<inWideType<LayerNormOp, pullBackLayerNorm>>();
  rules.reverse<inWideType<BatchNormOp, pullBackBatchNorm>>();
}
