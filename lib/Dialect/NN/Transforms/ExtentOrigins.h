//===- ExtentOrigins.h - Asks for extents where they begin ------*- C++ -*-===//

#ifndef NN_LIB_DIALECT_NN_TRANSFORMS_EXTENTORIGINS_H
#define NN_LIB_DIALECT_NN_TRANSFORMS_EXTENTORIGINS_H

#include "mlir/IR/Operation.h"

namespace mlir::nn {

/// Points each `tensor.dim` past the ops that only hand its extent on.
/// Canonicalization does so too, but one op at a time for each, which is
/// quadratic in the depth of a model with a dynamic batch.
void redirectExtents(Operation *root);

} // namespace mlir::nn

#endif // NN_LIB_DIALECT_NN_TRANSFORMS_EXTENTORIGINS_H
