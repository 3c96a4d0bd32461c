//===- CheckProgram.h - Reject what no stage can take -----------*- C++ -*-===//

#ifndef NN_DIALECT_NN_CHECKS_CHECKPROGRAM_H
#define NN_DIALECT_NN_CHECKS_CHECKPROGRAM_H

#include "mlir/IR/Operation.h"

namespace mlir::nn {

/// Reports at `op` the first of `types` that cannot be compiled.
LogicalResult checkCompilable(Operation *op, TypeRange types);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_CHECKS_CHECKPROGRAM_H
