//===- ElementaryFunctions.cpp - exp, log and their kin -------------------===//
//
// Everything rests on three range reductions: x = n ln 2 + r for the
// exponentials, x = 2^n (1 + f) for the logarithms, and x = n pi/2 + r for the
// sines. A NaN needs little care, as it passes through every clamp and then
// through the polynomial.
//
//===----------------------------------------------------------------------===//

#include "ElementaryFunctions.h"

#include "Coefficients.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/STLExtras.h"

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

using namespace mlir;
using namespace mlir::nn;

static constexpr double infinity = std::numeric_limits<double>::infinity();

namespace {
/// What differs between f32 and f64.
struct Format {
  int fractionBits, bias;
  /// ln 2 in two parts. The first is short, so its product with n is exact.
  double ln2High, ln2Low;
  /// exp is 0 below the first and infinite above the second.
  double expMin, expMax;
  ArrayRef<double> exp, log, erf, erfc, erfcDenominator, sin, cos;
  double erfLimit, erfcLimit;
  /// pi/2 in three parts, which are enough for angles up to the limit.
  std::array<double, 3> halfPi;
  double angleLimit;

  /// Past this, 2 vanishes beside exp(x).
  double getSaturation() const {
    return (fractionBits + 5) * std::numbers::ln2;
  }
};

/// exp(x) = 2^n exp(r), with |r| <= ln(2) / 2.
struct ExpReduction {
  /// An integer whose low bits hold n plus the requested offset.
  Expr exponent;
  Expr r;
};
} // namespace

static const Format &formatOf(Expr x) {
  namespace f32 = coefficients::f32;
  namespace f64 = coefficients::f64;
  static const Format single{
      .fractionBits = 23,
      .bias = 127,
      .ln2High = 0x1.62e4p-1,
      .ln2Low = 0x1.7f7d1cp-20,
      .expMin = -104,
      .expMax = 89,
      .exp = f32::exp,
      .log = f32::log,
      .erf = f32::erf,
      .erfc = f32::erfc,
      .erfcDenominator = f32::erfcDenominator,
      .sin = f32::sin,
      .cos = f32::cos,
      .erfLimit = f32::erfLimit,
      .erfcLimit = f32::erfcLimit,
      .halfPi = {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50},
      .angleLimit = 0x1p17};
  static const Format twice{.fractionBits = 52,
                            .bias = 1023,
                            .ln2High = 0x1.62e42fefap-1,
                            .ln2Low = 0x1.cf79abc9e3b3ap-40,
                            .expMin = -746,
                            .expMax = 710,
                            .exp = f64::exp,
                            .log = f64::log,
                            .erf = f64::erf,
                            .erfc = f64::erfc,
                            .erfcDenominator = f64::erfcDenominator,
                            .sin = f64::sin,
                            .cos = f64::cos,
                            .erfLimit = f64::erfLimit,
                            .erfcLimit = f64::erfcLimit,
                            .halfPi = {0x1.921fb54442d18p0,
                                       0x1.1a62633145c07p-54,
                                       -0x1.f1976b7ed8fbcp-110},
                            .angleLimit = 0x1p30};
  return x.getElementType().isF32() ? single : twice;
}

//===----------------------------------------------------------------------===//
// Building blocks
//===----------------------------------------------------------------------===//

static Expr mulAdd(Expr a, Term b, Term c) {
  return apply<math::FmaOp>(a, b, c);
}

static Expr polynomial(Expr x, ArrayRef<double> coefficients) {
  Expr sum = fullLike(x, coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = mulAdd(sum, x, coefficient);
  return sum;
}

// These keep a NaN, yet are one instruction on x86, unlike arith.minimumf.
static Expr atMost(Expr x, double limit) { return select(x > limit, limit, x); }
static Expr atLeast(Expr x, double limit) {
  return select(x < limit, limit, x);
}

static Expr withSignOf(Expr magnitude, Expr sign) {
  return apply<math::CopySignOp>(magnitude, sign);
}

Expr nn::bitsOf(Expr x) {
  Type type =
      x.getBuilder().getIntegerType(x.getElementType().getIntOrFloatBitWidth());
  if (auto vector = dyn_cast<VectorType>(x.getType()))
    type = vector.clone(type);
  return x.create<arith::BitcastOp>(type, x.getValue());
}

Expr nn::fromBits(Expr bits, Expr like) {
  return bits.create<arith::BitcastOp>(like.getType(), bits.getValue());
}

/// The power of two whose biased exponent is in the low bits of `exponent`.
static Expr powerOfTwo(Expr exponent, Expr like) {
  return fromBits(exponent << formatOf(like).fractionBits, like);
}

//===----------------------------------------------------------------------===//
// Exponentials
//===----------------------------------------------------------------------===//

static ExpReduction reduceForExp(Expr x, int offset) {
  const Format &format = formatOf(x);
  // Near this number the spacing of floats is 1, so adding it rounds to a whole
  // number and leaves that in the low bits.
  double shifter = std::ldexp(1.5, format.fractionBits) + offset;
  Expr shifted = mulAdd(x, std::numbers::log2e, shifter);
  Expr n = shifted - shifter;
  Expr r = mulAdd(n, -format.ln2Low, mulAdd(n, -format.ln2High, x));
  return {bitsOf(shifted), r};
}

/// factor * exp(x - correction), for x between `expMin` and `expMax` and a
/// tiny correction. Both may be null.
static Expr scaledExp(Expr x, Expr correction = {}, Expr factor = {}) {
  const Format &format = formatOf(x);
  auto [exponent, r] = reduceForExp(x, 2 * format.bias);
  if (correction)
    r = r - correction;
  Expr slope = mulAdd(polynomial(r, format.exp), r, 1);
  Expr y = factor ? mulAdd(slope * r, factor, factor) : mulAdd(slope, r, 1);
  // Each half of 2^n is a normal number, so only the last product rounds,
  // overflows or underflows.
  Expr half = exponent >> 1;
  y = y * powerOfTwo(half, x);
  return y * powerOfTwo(exponent - half, x);
}

/// 2^shift * (exp(x) - 1), where 2^(n + shift) is a normal number.
static Expr shiftedExpm1(Expr x, int shift = 0) {
  const Format &format = formatOf(x);
  auto [exponent, r] = reduceForExp(x, format.bias + shift);
  Expr series = polynomial(r, format.exp);
  Expr expm1OfR = mulAdd(series, r * r, r);
  Expr scale = powerOfTwo(exponent, x);
  return mulAdd(scale, expm1OfR, scale - std::ldexp(1, shift));
}

Expr approximate::exp(Expr x) {
  const Format &format = formatOf(x);
  // A product that underflows takes some processors a hundred cycles, and a
  // masked softmax has many.
  Expr vanishes = x < format.expMin;
  return select(vanishes, 0,
                scaledExp(atMost(select(vanishes, 0, x), format.expMax)));
}

Expr approximate::expm1(Expr x) {
  const Format &format = formatOf(x);
  // The largest finite results have an n whose power of two is not finite.
  Expr half = shiftedExpm1(
      atMost(atLeast(x, -format.getSaturation()), format.expMax), -1);
  // Halving would cost a denormal its last bit, and a zero its sign.
  Expr isTiny = abs(x) < std::ldexp(1, -format.fractionBits - 2);
  return select(isTiny, x, half + half);
}

Expr approximate::tanh(Expr x) {
  Expr a = atMost(abs(x), formatOf(x).getSaturation() / 2);
  Expr t = shiftedExpm1(a + a);
  return withSignOf(t / (t + 2), x);
}

Expr approximate::erf(Expr x) {
  const Format &format = formatOf(x);
  // erf = -expm1(log erfc), whose error shrinks as erf nears 1.
  Expr a = atMost(abs(x), format.erfLimit);
  Expr series = polynomial(a, format.erf);
  return withSignOf(shiftedExpm1(mulAdd(series, a, -a)), x);
}

Expr approximate::erfc(Expr x) {
  const Format &format = formatOf(x);
  Expr a = atMost(abs(x), format.erfcLimit);
  Expr numerator = polynomial(a, format.erfc);
  Expr ratio = numerator / polynomial(a, format.erfcDenominator);
  // exp would magnify the rounding of a^2 by a^2, so carry that along.
  Expr negativeSquare = -a * a;
  Expr y = scaledExp(negativeSquare, mulAdd(a, a, negativeSquare), ratio);
  Expr isNegative = x < 0;
  return select(isNegative, 2 - y, y);
}

//===----------------------------------------------------------------------===//
// Logarithms and roots
//===----------------------------------------------------------------------===//

/// log(x) + correction, for a correction that is tiny or null.
static Expr correctedLog(Expr x, Expr correction = {}) {
  const Format &format = formatOf(x);
  int fractionBits = format.fractionBits;
  Expr isDenormal = x < std::ldexp(1, 1 - format.bias);
  Expr normal = select(isDenormal, x * std::ldexp(1, fractionBits), x);

  // Offset the bits so that the exponent steps at sqrt(2): then 1 + f lies
  // within a factor of sqrt(2) of 1.
  Expr lowest = bitsOf(fullLike(x, std::numbers::sqrt2 / 2));
  Expr bits = bitsOf(normal) - lowest;
  Expr fraction = bits & ((int64_t{1} << fractionBits) - 1);
  Expr f = fromBits(fraction + lowest, x) - 1;
  // Read the exponent as the low bits of a float, as few vector units can
  // convert a 64-bit integer.
  Expr exponent =
      (bits + (int64_t{format.bias} << fractionBits)) >> fractionBits;
  double shifter = std::ldexp(1, fractionBits);
  Expr shifted = fromBits(exponent | bitsOf(fullLike(x, shifter)), x);
  Expr origin = fullLike(x, shifter + format.bias);
  Expr n = shifted -
           select(isDenormal, shifter + format.bias + fractionBits, origin);

  // log(1 + f) = 2 atanh(s) = f - f^2/2 + s (f^2/2 + z P(z)). The small terms
  // are added first.
  Expr s = f / (f + 2);
  Expr z = s * s;
  Expr halfSquare = f * 0.5 * f;
  Expr low =
      correction ? mulAdd(n, format.ln2Low, correction) : n * format.ln2Low;
  Expr tail = mulAdd(mulAdd(polynomial(z, format.log), z, halfSquare), s, low);
  Expr y = mulAdd(n, format.ln2High, f - (halfSquare - tail));

  y = select(x < infinity, y, x);
  y = select(eq(x, 0), -infinity, y);
  return select(x < 0, std::numeric_limits<double>::quiet_NaN(), y);
}

Expr approximate::log(Expr x) { return correctedLog(x); }

Expr approximate::log1p(Expr x) {
  // log(u + d) = log(u) + d / u, where d is what rounding took from 1 + x.
  Expr u = x + 1;
  Expr y = correctedLog(u, (x - (u - 1)) / u);
  return select(eq(u, 1), x, y);
}

Expr approximate::rsqrt(Expr x) { return 1 / sqrt(x); }

//===----------------------------------------------------------------------===//
// Sines
//===----------------------------------------------------------------------===//

/// The bits of sin(a + quarterTurns pi/2), for an `a` that is not negative.
static Expr turnedSine(Expr a, int quarterTurns) {
  const Format &format = formatOf(a);
  double shifter = std::ldexp(1.5, format.fractionBits);
  Expr shifted = mulAdd(a, 2 / std::numbers::pi, shifter);
  Expr n = shifted - shifter;
  // The first step is exact, and `low` is what the second loses.
  Expr rough = mulAdd(n, -format.halfPi[0], a);
  Expr step = n * format.halfPi[1];
  Expr r = rough - step;
  Expr low = mulAdd(n, -format.halfPi[2], mulAdd(n, -format.halfPi[1], step)) +
             (rough - r - step);

  Expr z = r * r;
  Expr sine = r + mulAdd(polynomial(z, format.sin), z * r, low);
  Expr cosine =
      mulAdd(mulAdd(polynomial(z, format.cos), z, -0.5), z, -r * low) + 1;
  Expr quadrant = bitsOf(shifted) + quarterTurns;
  int64_t width = a.getElementType().getIntOrFloatBitWidth();
  return bitsOf(select(eq(quadrant & 1, 0), sine, cosine)) ^
         ((quadrant & 2) << (width - 2));
}

Expr approximate::sin(Expr x) {
  Expr a = abs(x);
  return fromBits(turnedSine(a, 0) ^ bitsOf(x) ^ bitsOf(a), x);
}

Expr approximate::cos(Expr x) { return fromBits(turnedSine(abs(x), 1), x); }

double approximate::getLargestAngle(Expr x) { return formatOf(x).angleLimit; }
