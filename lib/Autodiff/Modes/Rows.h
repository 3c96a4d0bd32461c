//===- Rows.h - Which ops keep rows apart -----------------------*- C++ -*-===//

#ifndef NN_LIB_AUTODIFF_MODES_ROWS_H
#define NN_LIB_AUTODIFF_MODES_ROWS_H

#include "mlir/IR/Operation.h"

#include <optional>

namespace mlir::nn {

/// The axes of a value that number the rows of an input, in that input's order.
/// Each element of the value depends on its own row alone.
using RowAxes = SmallVector<int64_t, 2>;

/// The row axes of the one result of `op`, unless it may mix rows. `axesOf`
/// gives those of an operand, and null for one that is constant.
std::optional<RowAxes> followRows(Operation *op,
                                  function_ref<const RowAxes *(Value)> axesOf);

} // namespace mlir::nn

#endif // NN_LIB_AUTODIFF_MODES_ROWS_H
