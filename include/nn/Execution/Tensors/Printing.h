//===- Printing.h - Tensors as text -----------------------------*- C++ -*-===//

#ifndef NN_EXECUTION_TENSORS_PRINTING_H
#define NN_EXECUTION_TENSORS_PRINTING_H

#include "nn/Execution/Tensors/HostTensor.h"

#include <cstdint>
#include <string>

namespace mlir::nn {

/// Formats a float like `%g` with that many significant digits.
std::string formatFloat(double value, unsigned digits);

std::string formatElement(const HostTensor &tensor, int64_t index,
                          unsigned digits);

/// Returns the coordinates of a row-major position, as in "[2, 0]".
std::string formatPosition(int64_t index, ArrayRef<int64_t> shape);

/// Prints the type and the elements: on one line up to rank 1, and otherwise on
/// a line for each row, after the row's coordinates.
void printTensor(raw_ostream &os, const HostTensor &tensor, unsigned digits);

} // namespace mlir::nn

#endif // NN_EXECUTION_TENSORS_PRINTING_H
