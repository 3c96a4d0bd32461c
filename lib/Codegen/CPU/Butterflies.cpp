//===- Butterflies.cpp - Short Fourier transforms in registers ------------===//

#include "Butterflies.h"

#include "nn/Codegen/Schedule/Point.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::schedule;

static Expr mulAdd(const Emitter &emitter, Expr a, Expr b, Expr c) {
  return a.wrap(multiplyAdd(emitter, a, b, c));
}

Complex cpu::multiply(const Emitter &emitter, Complex z, Complex w) {
  return {mulAdd(emitter, z.re, w.re, -(z.im * w.im)),
          mulAdd(emitter, z.re, w.im, z.im * w.re)};
}

static Complex rotate(const Emitter &emitter, Complex z,
                      std::complex<double> root) {
  if (root.imag() == 0)
    return z * root.real();
  if (root.real() == 0)
    return z.timesI() * root.imag();
  return cpu::multiply(
      emitter, z, {fullLike(z.re, root.real()), fullLike(z.re, root.imag())});
}

/// Opposite points share a cosine and a sine, and so do opposite frequencies.
static SmallVector<Complex>
oddButterfly(const Emitter &emitter, ArrayRef<Complex> points, int64_t sign) {
  int64_t count = std::ssize(points);
  auto add = [&](std::optional<Complex> sum, Complex z,
                 double weight) -> Complex {
    Expr factor = fullLike(z.re, weight);
    return sum ? Complex{mulAdd(emitter, z.re, factor, sum->re),
                         mulAdd(emitter, z.im, factor, sum->im)}
               : z * weight;
  };
  SmallVector<Complex> results(count, points[0]);
  for (int64_t q = 1; 2 * q < count; ++q) {
    results[0] = results[0] + (points[q] + points[count - q]);
    std::optional<Complex> cosines = points[0], sines;
    for (int64_t p = 1; 2 * p < count; ++p) {
      std::complex<double> root = rootOfUnity(sign * p * q, count);
      cosines = add(cosines, points[p] + points[count - p], root.real());
      sines = add(sines, points[p] - points[count - p], root.imag());
    }
    results[q] = *cosines + sines->timesI();
    results[count - q] = *cosines - sines->timesI();
  }
  return results;
}

SmallVector<Complex> cpu::butterfly(const Emitter &emitter,
                                    ArrayRef<Complex> points, int64_t sign) {
  int64_t count = std::ssize(points);
  if (count % 2 != 0)
    return oddButterfly(emitter, points, sign);
  std::array<SmallVector<Complex>, 2> halves;
  for (auto [p, point] : llvm::enumerate(points))
    halves[p % 2].push_back(point);
  SmallVector<Complex> even = butterfly(emitter, halves[0], sign),
                       odd = butterfly(emitter, halves[1], sign),
                       results(count);
  for (int64_t q : llvm::seq(count / 2)) {
    Complex turned = rotate(emitter, odd[q], rootOfUnity(sign * q, count));
    results[q] = even[q] + turned;
    results[q + count / 2] = even[q] - turned;
  }
  return results;
}
