//===- SpecialFunctions.h - Special functions of a scalar -------*- C++ -*-===//
//
// None has a branch, so all vectorize. They take f32 or f64, and may give f64.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CONVERSION_NNTOLINALG_SPECIALFUNCTIONS_H
#define NN_LIB_CONVERSION_NNTOLINALG_SPECIALFUNCTIONS_H

#include "nn/Dialect/Expr.h"

namespace mlir::nn {

Expr logGamma(Expr x);
Expr polygamma(Expr x, int64_t order);
Expr inverseErf(Expr x);

} // namespace mlir::nn

#endif // NN_LIB_CONVERSION_NNTOLINALG_SPECIALFUNCTIONS_H
