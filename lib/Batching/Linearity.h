//===- Linearity.h - Which ops commute with a sum ---------------*- C++ -*-===//

#ifndef NN_LIB_BATCHING_LINEARITY_H
#define NN_LIB_BATCHING_LINEARITY_H

#include "mlir/IR/Operation.h"

namespace mlir::nn {

/// The positions of the operands that `op` is linear in, all together, while
/// the others are fixed. There are none unless they include each that `varies`.
SmallVector<unsigned> findLinearOperands(Operation *op,
                                         function_ref<bool(Value)> varies);

/// Whether `value` is known to hold only zeros, or nothing yet.
bool isZeroOrUndefined(Value value);

} // namespace mlir::nn

#endif // NN_LIB_BATCHING_LINEARITY_H
