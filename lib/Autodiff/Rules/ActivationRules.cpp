//===- ActivationRules.cpp - Derivatives of activations -------------------===//

#include "RuleSet.h"

#include "nn/Dialect/NNOps.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace mlir::nn;
using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

void nn::addActivationRules(RuleSet rules) {
  // Input and result give the same mask. The next layer keeps the result, but a
  // norm can give the input again from what it reads in its own backward pass.
  rules.elementwise<ReluOp>([](ReluOp op, unsigned, unsigned, Expr d) {
    bool followsNorm = isa_and_nonnull<BatchNormOp, LayerNormOp>(
        op.getInput().getDefiningOp());
    Value source = followsNorm ? op.getInput() : op.getResult();
    return select(d.wrap(source) <= 0, 0, d);
  });
  rules.slope<SigmoidOp>([](Expr x, Expr y) { return y * (1 - y); });
  rules.slope<SoftplusOp>([](Expr x, Expr y) { return sigmoid(x); });
  rules.slope<LgammaOp>(
      [](Expr x, Expr y) { return x.create<PolygammaOp>(x.getValue(), 0); });
  rules.elementwise<PolygammaOp>(
      [](PolygammaOp op, unsigned, unsigned, Expr d) {
        return d * d.create<PolygammaOp>(op.getInput(), op.getOrder() + 1);
      });
  rules.slope<ErfinvOp>(
      [](Expr x, Expr y) { return 0.5 / inv_sqrtpi * exp(y * y); });
  rules.slope<GeluOp>([](Expr x, Expr y) {
    Expr cumulative = 0.5 * apply<math::ErfcOp>(x * -(sqrt2 / 2));
    Expr density = (inv_sqrtpi / sqrt2) * exp(-0.5 * x * x);
    return cumulative + x * density;
  });
}
