//===- DerivativeHints.h - Ops that only a derivative reads -----*- C++ -*-===//

#ifndef NN_DIALECT_NN_TRANSFORMS_DERIVATIVEHINTS_H
#define NN_DIALECT_NN_TRANSFORMS_DERIVATIVEHINTS_H

#include "mlir/IR/Operation.h"

namespace mlir::nn {

/// What `--nn-inline-hints` does. No derivative may be taken afterwards.
void inlineHints(Operation *root);

/// The same for checkpoints alone, which save nothing in a kernel's body.
void inlineCheckpoints(Operation *root);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_TRANSFORMS_DERIVATIVEHINTS_H
