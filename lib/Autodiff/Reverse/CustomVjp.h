//===- CustomVjp.h - Derivatives that the user gives ------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_REVERSE_CUSTOMVJP_H
#define NN_LIB_AUTODIFF_REVERSE_CUSTOMVJP_H

#include "Analysis/Activity.h"
#include "nn/Dialect/NNOps.h"

namespace mlir::nn {

/// Fails if what either region of `op` yields depends on an active capture,
/// for which `backward` has no way to give a cotangent.
LogicalResult checkCaptures(CustomVjpOp op, const Activity &activity);

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_REVERSE_CUSTOMVJP_H
