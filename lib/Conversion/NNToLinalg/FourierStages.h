//===- FourierStages.h - Transforms of a known length -----------*- C++ -*-===//

#ifndef NN_LIB_CONVERSION_NNTOLINALG_FOURIERSTAGES_H
#define NN_LIB_CONVERSION_NNTOLINALG_FOURIERSTAGES_H

#include "nn/Dialect/Expr.h"
#include "nn/Dialect/NN/Builders/Index.h"

namespace mlir::nn {

/// Tensors have a last axis for their parts: two if complex, and one if real.
struct Transform {
  int64_t axis, length;
  /// Of the exponent.
  int64_t sign;
  int64_t resultParts;
  /// Whether the result is stored with the parts just before `axis`. It is
  /// then returned as a transpose of that.
  bool isPlanar;
};

/// Pads `axis` with zeros, up to `extent`.
Expr padAlong(Expr x, int64_t axis, Index extent);

/// The first `frequencies`, by one product.
Expr transformDirectly(Expr x, const Transform &transform, int64_t frequencies);

/// All of them, by one product for each of `radices`.
Expr transformInStages(Expr x, const Transform &transform,
                       ArrayRef<int64_t> radices);

} // namespace mlir::nn

#endif // NN_LIB_CONVERSION_NNTOLINALG_FOURIERSTAGES_H
