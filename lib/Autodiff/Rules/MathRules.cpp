//===- MathRules.cpp - Derivatives of math ops ----------------------------===//

#include "RuleSet.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::nn;
using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;

static void addExponentials(RuleSet rules) {
  rules.slope<math::ExpOp>([](Expr x, Expr y) { return y; });
  rules.slope<math::Exp2Op>([](Expr x, Expr y) { return ln2 * y; });
  // y + 1 would lose every digit far to the left.
  rules.slope<math::ExpM1Op>([](Expr x, Expr y) { return exp(x); });
  // The reciprocal of a subnormal number would overflow.
  rules.partial<math::LogOp>([](Expr d, Expr x, Expr y) { return d / x; });
  rules.partial<math::Log2Op>(
      [](Expr d, Expr x, Expr y) { return d * (1 / ln2) / x; });
  rules.partial<math::Log10Op>(
      [](Expr d, Expr x, Expr y) { return d * (1 / ln10) / x; });
  rules.partial<math::Log1pOp>(
      [](Expr d, Expr x, Expr y) { return d / (1 + x); });
  rules.slope<math::ErfOp>(
      [](Expr x, Expr y) { return 2 * inv_sqrtpi * exp(-(x * x)); });
  rules.slope<math::ErfcOp>(
      [](Expr x, Expr y) { return -2 * inv_sqrtpi * exp(-(x * x)); });
}

/// b a^(b-1), and 0 where b is 0. The power is kept finite there, rather than
/// the product masked, so that higher orders do not meet 0 times infinity.
static Expr powerSlope(Expr a, Expr b) {
  double smallest = APFloat::getSmallestNormalized(
                        cast<FloatType>(a.getElementType()).getFloatSemantics())
                        .convertToDouble();
  Expr hasNoReciprocal = ~(abs(a) >= smallest);
  return b * pow(a, select(eq(b, 0) & hasNoReciprocal, 0, b - 1));
}

static void addPowers(RuleSet rules) {
  rules.slope<math::SqrtOp>([](Expr x, Expr y) { return 0.5 / y; });
  rules.partial<math::RsqrtOp>(
      [](Expr d, Expr x, Expr y) { return -0.5 * d * y * y * y; });
  rules.slope<math::CbrtOp>([](Expr x, Expr y) { return 1 / (3 * y * y); });
  rules.partials<math::PowFOp>(
      [](Expr d, Expr a, Expr b, Expr y) { return d * powerSlope(a, b); },
      [](Expr d, Expr a, Expr b, Expr y) {
        return d * y * log(select(eq(a, 0), 1, a));
      });
  rules.elementwise<math::FPowIOp>(
      [](math::FPowIOp op, unsigned, unsigned, Expr d) {
        Expr n = d.wrap(op.getRhs());
        Expr lower =
            d.create<math::FPowIOp>(op.getLhs(), select(eq(n, 0), 0, n - 1));
        return d * convert(n, d.getElementType()) * lower;
      });
}

/// A constant that takes the larger of `a` and `b` to about 1, so that their
/// squares neither overflow nor vanish.
static Expr scaleOf(Expr a, Term b) {
  return stopGradient(maximum(abs(a), abs(b.shapedLike(a))));
}

/// a / (a^2 + b^2).
static Expr overSquares(Expr a, Expr b) {
  Expr scale = scaleOf(a, b), u = a / scale, v = b / scale;
  return select(eq(scale, INFINITY), 0, u / (u * u + v * v) / scale);
}

static void addTrigonometric(RuleSet rules) {
  rules.slope<math::SinOp>([](Expr x, Expr y) { return cos(x); });
  rules.slope<math::CosOp>([](Expr x, Expr y) { return -sin(x); });
  rules.slope<math::TanOp>([](Expr x, Expr y) { return 1 + y * y; });
  rules.slope<math::AsinOp>(
      [](Expr x, Expr y) { return rsqrt((1 - x) * (1 + x)); });
  rules.slope<math::AcosOp>(
      [](Expr x, Expr y) { return -rsqrt((1 - x) * (1 + x)); });
  rules.slope<math::AtanOp>([](Expr x, Expr y) { return 1 / (1 + x * x); });
  rules.partials<math::Atan2Op>(
      [](Expr d, Expr a, Expr b, Expr y) { return d * overSquares(b, a); },
      [](Expr d, Expr a, Expr b, Expr y) { return d * -overSquares(a, b); });
  rules.elementwise<math::SincosOp>(
      [](math::SincosOp op, unsigned result, unsigned, Expr d) {
        return d * (result == 0 ? d.wrap(op.getCos()) : -d.wrap(op.getSin()));
      });
}

static void addHyperbolic(RuleSet rules) {
  rules.slope<math::SinhOp>(
      [](Expr x, Expr y) { return apply<math::CoshOp>(x); });
  rules.slope<math::CoshOp>(
      [](Expr x, Expr y) { return apply<math::SinhOp>(x); });
  rules.slope<math::TanhOp>([](Expr x, Expr y) { return 1 - y * y; });
  rules.slope<math::AsinhOp>([](Expr x, Expr y) {
    Expr scale = scaleOf(x, 1), u = x / scale, v = 1 / scale;
    return select(eq(v, 0), 0, rsqrt(u * u + v * v) * v);
  });
  rules.slope<math::AcoshOp>(
      [](Expr x, Expr y) { return rsqrt(x - 1) * rsqrt(x + 1); });
  rules.slope<math::AtanhOp>(
      [](Expr x, Expr y) { return 1 / ((1 - x) * (1 + x)); });
}

/// `d` times the sign of `x`, which is 0 at 0.
static Expr timesSign(Expr d, Expr x) {
  return select(eq(x, 0), 0, select(x < 0, -d, d));
}

static void addPiecewise(RuleSet rules) {
  rules.zero<math::CeilOp, math::FloorOp, math::RoundOp, math::RoundEvenOp,
             math::TruncOp>();
  rules.elementwise<math::AbsFOp>(
      [](math::AbsFOp op, unsigned, unsigned, Expr d) {
        return timesSign(d, d.wrap(op.getOperand()));
      });
  rules.partials<math::CopySignOp>(
      [](Expr d, Expr a, Expr b, Expr y) {
        return timesSign(timesSign(d, a), y);
      },
      [](Expr d, Expr a, Expr b, Expr y) { return Expr(); });
  // A value at a bound counts as within it.
  rules.elementwise<math::ClampFOp>(
      [](math::ClampFOp op, unsigned, unsigned operand, Expr d) {
        Expr x = d.wrap(op.getValue());
        Expr below = x<d.wrap(op.getMin()), above = x> d.wrap(op.getMax());
        if (operand == 0)
          return select(below | above, 0, d);
        return select(operand == 1 ? below : above, d, 0);
      });
}

void nn::addMathRules(RuleSet rules) {
  addExponentials(rules);
  addPowers(rules);
  addTrigonometric(rules);
  addHyperbolic(rules);
  addPiecewise(rules);
  rules.elementwise<math::FmaOp>(
      [](math::FmaOp op, unsigned, unsigned operand, Expr d) {
        return operand == 2 ? d : d * d.wrap(op.getOperand(1 - operand));
      });
}
