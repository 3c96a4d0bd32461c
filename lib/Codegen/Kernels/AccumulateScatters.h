//===- AccumulateScatters.h - Scatter into a running sum --------*- C++ -*-===//
//
// The gradient of a gather in a loop is `total + scatter_add(updates)`, which
// as it stands walks the whole table on each iteration. The scatter's kernel
// can add to `total` in place instead, and touch only the rows it updates.
//
//===----------------------------------------------------------------------===//

#ifndef NN_LIB_CODEGEN_KERNELS_ACCUMULATESCATTERS_H
#define NN_LIB_CODEGEN_KERNELS_ACCUMULATESCATTERS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::nn {

/// Removes those sums from `function`, whose scatters are marked, and calls
/// `outlineKernels`. Then gives each marked scatter's launch its sum to update.
void accumulateScatters(func::FuncOp function,
                        function_ref<void()> outlineKernels);

} // namespace mlir::nn

#endif // NN_LIB_CODEGEN_KERNELS_ACCUMULATESCATTERS_H
