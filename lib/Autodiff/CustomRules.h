//===- CustomRules.h - Derivatives that the user gives ----------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_CUSTOMRULES_H
#define NN_LIB_AUTODIFF_CUSTOMRULES_H

#include "Analysis/Activity.h"

namespace mlir::nn {

/// Fails if what either region of `op`, an `nn.custom_vjp` or `nn.custom_jvp`,
/// yields depends on an active capture, which its rule knows nothing of.
LogicalResult checkCaptures(Operation *op, const Activity &activity);

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_CUSTOMRULES_H
