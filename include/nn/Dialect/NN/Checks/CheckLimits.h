//===- CheckLimits.h - Refuse programs beyond the stated limits -*- C++ -*-===//

#ifndef NN_DIALECT_NN_CHECKS_CHECKLIMITS_H
#define NN_DIALECT_NN_CHECKS_CHECKLIMITS_H

#include "mlir/IR/Operation.h"

namespace mlir::nn {

/// Reports a rank, a depth of nesting or an order of derivative under `root`
/// that is beyond nn/Runtime/Limits.h. It does not recurse, so it can go before
/// the passes that do.
LogicalResult checkLimits(Operation *root);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_CHECKS_CHECKLIMITS_H
