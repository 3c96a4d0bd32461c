//===- Normalization.cpp - Expansions of layer norm and batch norm --------===//

#include "Expansion.h"

#include "nn/Dialect/NN/Expansions/Expansions.h"
#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn;

static void centre(Normalization &norm, Expr x, Expr mean) {
  norm.mean = mean;
  norm.centred = x - broadcastAlong(mean, x, norm.axes);
}

/// Takes the statistics from `x`. The pass that sums the squares of centred
/// values also measures the error of the mean, so a constant is centred to 0.
static void measure(Normalization &norm, Expr x, double epsilon) {
  centre(norm, x, mean(x, norm.axes));
  Expr squares = sum(norm.centred * norm.centred, norm.axes);
  Expr excess = stopGradient(sum(norm.centred, norm.axes));
  OpFoldResult count = countAlong(x, norm.axes);
  Expr divisor = extentAsTensor(x.getBuilder(), count, x.getElementType());
  Expr known = stopGradient(squares);
  Expr error = select(known < INFINITY, excess / maximum(divisor, 1), 0);
  centre(norm, x, norm.mean + error);
  squares =
      squares - select(known < INFINITY, minimum(excess * error, known), 0);
  norm.variance = squares / divisor;

  // The variance of nothing is NaN, but the gradient of the scale is then zero.
  bool mayBeEmpty = getConstantIntValue(count).value_or(0) == 0;
  Expr variance = mayBeEmpty ? squares / maximum(divisor, 1) : norm.variance;
  norm.inverseDeviation = rsqrt(variance + epsilon);
}

Normalization::Normalization(ImplicitLocOpBuilder &builder, LayerNormOp op) {
  Expr x = widen({builder, op.getInput()});
  axes = llvm::to_vector(llvm::seq(op.getNormalizedAxis(), x.getRank()));
  measure(*this, x, op.getEpsilon());
}

Normalization::Normalization(ImplicitLocOpBuilder &builder, BatchNormOp op) {
  Expr x = widen({builder, op.getInput()});
  axes = getOtherAxes(getChannelAxis(op.getLayout(), x.getRank()), x.getRank());
  double epsilon = op.getEpsilon();
  if (op.getStatistics().empty()) {
    measure(*this, x, epsilon);
    return;
  }
  centre(*this, x, widen({builder, op.getStatistics()[0]}));
  variance = widen({builder, op.getStatistics()[1]});
  inverseDeviation = rsqrt(variance + epsilon);
}

Expr Normalization::spread(Expr statistic) const {
  return broadcastAlong(statistic, centred, axes);
}

static Results expandLayerNorm(ImplicitLocOpBuilder &builder, LayerNormOp op) {
  Normalization norm(builder, op);
  auto perRow = [&](Value parameter) {
    return broadcast(widen({builder, parameter}), shapeOf(norm.centred),
                     norm.axes);
  };
  Expr scaled = norm.normalized() * perRow(op.getScale());
  return {scaled + perRow(op.getBias())};
}

static Results expandBatchNorm(ImplicitLocOpBuilder &builder, BatchNormOp op) {
  Normalization norm(builder, op);
  // The mean stays out of the bias: x * gain - mean * gain would cancel.
  Expr gain = norm.inverseDeviation * widen({builder, op.getScale()});
  Expr scaled = norm.centred * norm.spread(gain);
  Expr y = scaled + norm.spread(widen({builder, op.getBias()}));
  if (!op.getStatistics().empty())
    return {y};
  return {y, norm.mean, norm.variance};
}

void nn::attachNormalizationExpansions(MLIRContext &context) {
  attachExpansion<expandLayerNorm>(context);
  attachExpansion<expandBatchNorm>(context);
}
