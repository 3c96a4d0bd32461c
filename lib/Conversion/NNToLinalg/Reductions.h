//===- Reductions.h - The position of a maximum -----------------*- C++ -*-===//

#ifndef NN_CONVERSION_NNTOLINALG_REDUCTIONS_H
#define NN_CONVERSION_NNTOLINALG_REDUCTIONS_H

#include "nn/Dialect/NN/Builders/LoopNest.h"

namespace mlir::nn {

/// Ends `nest` with the least `position` at which `element` is a NaN or equals
/// its entry of `maxima`. Unlike a running pair of value and position, this and
/// the maximum are plain reductions, which may run in any order.
Value firstOfMaxima(LoopNest &nest, Expr element, Value maxima, Expr position,
                    ArrayRef<AffineExpr> axes);

} // namespace mlir::nn

#endif // NN_CONVERSION_NNTOLINALG_REDUCTIONS_H
