//===- DeadCarries.h - Loop states that nothing reads -----------*- C++ -*-===//

#ifndef NN_LIB_DIALECT_NN_TRANSFORMS_DEADCARRIES_H
#define NN_LIB_DIALECT_NN_TRANSFORMS_DEADCARRIES_H

#include "mlir/IR/Operation.h"

namespace mlir::nn {

/// Canonicalization keeps a carry that feeds only itself, such as an unread
/// stack or an unwanted gradient. This passes each one on unchanged, after
/// which it goes. Says if there were any.
bool disconnectDeadCarries(Operation *root);

} // namespace mlir::nn

#endif // NN_LIB_DIALECT_NN_TRANSFORMS_DEADCARRIES_H
