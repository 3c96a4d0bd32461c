//===- Selection.h - Decides which ops go to a library ----------*- C++ -*-===//

#ifndef NN_CONVERSION_NNTOCUDALIBRARIES_SELECTION_H
#define NN_CONVERSION_NNTOCUDALIBRARIES_SELECTION_H

#include "nn/Dialect/CudaLibrary/LibraryOps.h"
#include "nn/Dialect/Expr.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Builders.h"

namespace mlir::nn {

/// Each emits one library call, with what must come before and after it, and
/// returns the values that replace `op`.
SmallVector<Expr> callContraction(ImplicitLocOpBuilder &b, Operation *op);
SmallVector<Expr> callSpatialTransformer(ImplicitLocOpBuilder &b,
                                         Operation *op);
SmallVector<Expr> callLinalgMatmul(ImplicitLocOpBuilder &b, Operation *op);
SmallVector<Expr> callLinalgConvolution(ImplicitLocOpBuilder &b, Operation *op);

/// Whether those two take `op`.
bool isLikeMatmul(linalg::LinalgOp op);
bool isLikeConvolution(linalg::LinalgOp op);

/// `transpose`, unless that would change nothing.
Expr permute(Expr x, ArrayRef<int64_t> permutation);

/// A destination for a result of `op`, with its axes permuted if asked.
Value destinationFor(ImplicitLocOpBuilder &b, Value result,
                     ArrayRef<int64_t> permutation = {});

} // namespace mlir::nn

#endif // NN_CONVERSION_NNTOCUDALIBRARIES_SELECTION_H
