//===- Complex.h - Complex numbers as pairs of reals ------------*- C++ -*-===//

#ifndef NN_DIALECT_COMPLEX_H
#define NN_DIALECT_COMPLEX_H

#include "nn/Dialect/Expr.h"

#include <array>
#include <complex>
#include <numbers>

namespace mlir::nn {

struct Complex {
  Expr re, im;

  Complex operator+(Complex other) const {
    return {re + other.re, im + other.im};
  }
  Complex operator-(Complex other) const {
    return {re - other.re, im - other.im};
  }
  Complex operator*(Complex other) const {
    return {re * other.re - im * other.im, re * other.im + im * other.re};
  }
  Complex operator*(double factor) const { return {re * factor, im * factor}; }
  Complex conjugate() const { return {re, -im}; }
  Complex timesI() const { return {-im, re}; }
};

/// `exp(2 pi i numerator / denominator)`, which is exact at the quarter turns.
inline std::complex<double> rootOfUnity(int64_t numerator,
                                        int64_t denominator) {
  numerator = llvm::mod(numerator, denominator);
  if (4 * numerator % denominator == 0)
    return std::array<std::complex<double>, 4>{
        {{1, 0}, {0, 1}, {-1, 0}, {0, -1}}}[4 * numerator / denominator];
  return std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(numerator) /
                             static_cast<double>(denominator));
}

} // namespace mlir::nn

#endif // NN_DIALECT_COMPLEX_H
