//===- SpecialFunctions.cpp - Special functions of a scalar ---------------===//

#include "SpecialFunctions.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <array>
#include <cmath>
#include <numbers>

using namespace mlir;
using namespace mlir::nn;

using std::numbers::pi;

/// B2, B4 and so on.
static constexpr std::array kBernoulli = {
    1.0 / 6,       -1.0 / 30, 1.0 / 42,      -1.0 / 30,    5.0 / 66,
    -691.0 / 2730, 7.0 / 6,   -3617.0 / 510, 43867.0 / 798};
/// From here on, those terms of Stirling's series give all the digits of an
/// f64.
static constexpr int64_t kStirlingFrom = 9;

static Expr asDouble(Expr x) { return convert(x, x.getBuilder().getF64Type()); }

static double factorial(int64_t n) {
  return std::tgamma(static_cast<double>(n + 1));
}

/// The sum of `coefficient(k) x^k` for k below `terms`.
static Expr polynomial(Expr x, int64_t terms,
                       function_ref<double(int64_t)> coefficient) {
  Expr total = fullLike(x, coefficient(terms - 1));
  for (int64_t k = terms - 2; k >= 0; --k)
    total = total * x + coefficient(k);
  return total;
}

static Expr power(Expr x, int64_t exponent) {
  if (exponent <= 1)
    return exponent == 0 ? fullLike(x, 1) : x;
  Expr half = power(x * x, exponent / 2);
  return exponent % 2 ? half * x : half;
}

/// sin(pi r), for r within a half of zero.
static Expr sinPi(Expr r) {
  return r * polynomial(r * r, 12, [](int64_t k) {
           return (k % 2 ? -1 : 1) * std::pow(pi, 2 * k + 1) /
                  factorial(2 * k + 1);
         });
}

static Expr nearestInteger(Expr x) { return apply<math::RoundEvenOp>(x); }

/// log gamma(2 + t), for t within a half of zero. It is exact at 0.
static Expr logGammaNearTwo(Expr t, int64_t terms) {
  return t * polynomial(t, terms, [](int64_t k) {
           auto s = static_cast<double>(k + 1);
           return k == 0 ? 1 - std::numbers::egamma
                         : (k % 2 ? 1 : -1) * (std::riemann_zeta(s) - 1) / s;
         });
}

Expr nn::logGamma(Expr input) {
  int64_t terms = input.getType().isF64() ? 27 : 14;
  Expr x = asDouble(input), z = abs(x), n = nearestInteger(z), t = z - n;
  // gamma(z) is gamma(2 + t) times this, or for n below 2 divided by it.
  Expr factor = select(n < 1, z * (1 + t), select(n < 2, z, 1));
  for (int64_t k = 2; k < kStirlingFrom; ++k)
    factor = factor * select(n > k, t + k, 1);
  Expr isSmall = n <= kStirlingFrom,
       logarithm = log(select(isSmall, factor, z));
  Expr series = polynomial(1 / (z * z), kBernoulli.size(), [](int64_t k) {
    return kBernoulli[k] / static_cast<double>((2 * k + 2) * (2 * k + 1));
  });
  Expr positive = select(
      isSmall, logGammaNearTwo(t, terms) + select(n < 2, -logarithm, logarithm),
      (z - 0.5) * (logarithm - 1) + (std::log(2 * pi) - 1) / 2 + series / z);
  // The reflection, with its two small factors apart so that neither
  // underflows.
  Expr reflected = -log(abs(sinPi(t)) * (1 / pi)) - log(z) - positive;
  return select(eq(z, INFINITY), INFINITY, select(x < 0, reflected, positive));
}

/// The `order`-th derivative of the cotangent, as a polynomial in it.
static SmallVector<double> deriveCotangent(int64_t order) {
  SmallVector<double> coefficients{0, 1};
  for (int64_t step = 0; step < order; ++step) {
    SmallVector<double> next(coefficients.size() + 1);
    for (size_t k = 1; k < coefficients.size(); ++k) {
      next[k - 1] -= static_cast<double>(k) * coefficients[k];
      next[k + 1] -= static_cast<double>(k) * coefficients[k];
    }
    coefficients = next;
  }
  return coefficients;
}

Expr nn::polygamma(Expr input, int64_t order) {
  Expr x = asDouble(input), z = select(x < 0, 1 - x, x);
  // The recurrence takes z up to where the asymptotic series holds.
  int64_t shift = kStirlingFrom + 1 + 2 * order;
  Expr steps = power(1 / (z + (shift - 1)), order + 1);
  for (int64_t k = shift - 2; k >= 0; --k)
    steps = steps + power(1 / (k == 0 ? z : z + k), order + 1);
  Expr far = z + shift, r = 1 / far;
  Expr series = polynomial(r * r, kBernoulli.size(), [&](int64_t k) {
    return kBernoulli[k] * factorial(2 * k + 1 + order) / factorial(2 * k + 2);
  });
  Expr rest = factorial(order) * steps +
              power(r, order + 1) * (factorial(order) / 2 + r * series);
  Expr size =
      rest + (order == 0 ? -log(far) : factorial(order - 1) * power(r, order));
  Expr positive = order % 2 ? size : -size;

  Expr t = x - nearestInteger(x);
  SmallVector<double> cotangent = deriveCotangent(order);
  Expr pole = polynomial(sinPi(0.5 - abs(t)) / sinPi(t), std::ssize(cotangent),
                         [&](int64_t k) { return cotangent[k]; });
  Expr reflected = -size - std::pow(pi, order + 1) * pole;
  // At a pole, the two sides agree only for an odd order.
  return select(x < 0, select(eq(t, 0), order % 2 ? INFINITY : NAN, reflected),
                positive);
}

/// Halley's method, from Winitzki's approximation.
Expr nn::inverseErf(Expr x) {
  constexpr double a = 0.147;
  Expr size = abs(x), complement = 1 - size;
  Expr w = -log(complement * (1 + size)), t = 2 / (pi * a) - 0.5 * w;
  Expr y = sqrt(maximum(sqrt(t * t + w * (1 / a)) - t, 0));
  y = select(size < 0.25, size * (0.5 / std::numbers::inv_sqrtpi), y);
  for (int step = 0; step < (x.getType().isF64() ? 3 : 2); ++step) {
    // In the tail, only the complements have any digits left.
    Expr excess =
        select(size < 0.5, erf(y) - size, complement - apply<math::ErfcOp>(y));
    Expr ratio = excess * (0.5 / std::numbers::inv_sqrtpi) * exp(y * y);
    y = y - ratio / (1 + y * ratio);
  }
  return apply<math::CopySignOp>(select(eq(size, 1), INFINITY, y), x);
}
