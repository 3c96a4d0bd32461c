//===- InlineCalls.h - Replaces calls by their callees ----------*- C++ -*-===//

#ifndef NN_DIALECT_NN_TRANSFORMS_INLINECALLS_H
#define NN_DIALECT_NN_TRANSFORMS_INLINECALLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::nn {

/// Inlines the calls within `root`, whose callees are visible from `scope`. A
/// call stays if it is recursive, or its callee has not exactly one block.
void inlineCalls(Operation *root, Operation *scope);

/// Whether `function` is one block that returns, and so can be inlined
/// anywhere.
bool isStraight(func::FuncOp function);

/// Inlines each call in `function` for which `choose` returns the callee, then
/// the calls that this brings in, and so on. `choose` must end any recursion.
///
/// Upstream's pass goes from the bottom up, and so copies the end of a chain of
/// calls once for each level.
void inlineFromTheTop(func::FuncOp function,
                      function_ref<func::FuncOp(func::CallOp)> choose);

} // namespace mlir::nn

#endif // NN_DIALECT_NN_TRANSFORMS_INLINECALLS_H
