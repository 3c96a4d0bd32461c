//===- ElementaryFunctions.h - exp, log and their kin -----------*- C++ -*-===//

#ifndef NN_LIB_CODEGEN_MATH_ELEMENTARYFUNCTIONS_H
#define NN_LIB_CODEGEN_MATH_ELEMENTARYFUNCTIONS_H

#include "nn/Dialect/Expr.h"

namespace mlir::nn {

/// A float, or a vector of them, as integers of the same width, and back.
Expr bitsOf(Expr x);
Expr fromBits(Expr bits, Expr like);

} // namespace mlir::nn

/// Each takes a scalar or a vector of f32 or f64.
namespace mlir::nn::approximate {

Expr erf(Expr x);
Expr erfc(Expr x);
Expr exp(Expr x);
Expr expm1(Expr x);
Expr log(Expr x);
Expr log1p(Expr x);
Expr rsqrt(Expr x);
Expr tanh(Expr x);

/// These two are right only up to a magnitude of `getLargestAngle`.
Expr cos(Expr x);
Expr sin(Expr x);
double getLargestAngle(Expr x);

} // namespace mlir::nn::approximate

#endif // NN_LIB_CODEGEN_MATH_ELEMENTARYFUNCTIONS_H
