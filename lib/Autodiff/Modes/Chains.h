//===- Chains.h - Derivatives of high order in few inputs -------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_MODES_CHAINS_H
#define NN_LIB_AUTODIFF_MODES_CHAINS_H

#include "mlir/IR/Operation.h"

#include <cstdint>

namespace mlir::nn {

/// Finds the differentiation ops under `root` that nest, also through calls,
/// with inputs of the same types. It inlines the calls in each such chain, and
/// notes its length on its ops.
void noteDerivativeChains(Operation *root);

/// The most inputs in a row for which one forward sweep each is cheaper than
/// the reverse sweep of `op`. It is 0 outside a chain.
int64_t getForwardBudget(Operation *op);

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_MODES_CHAINS_H
