//===- Printing.cpp - Tensors as text -------------------------------------===//

#include "nn/Execution/Tensors/Printing.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/InterleavedRange.h"
#include "llvm/Support/raw_ostream.h"

#include <cmath>

using namespace mlir;
using namespace mlir::nn;

std::string nn::formatFloat(double value, unsigned digits) {
  // The sign of a NaN means nothing, and differs between processors.
  if (std::isnan(value))
    return "nan";
  std::string text;
  llvm::raw_string_ostream(text) << llvm::format("%.*g", digits, value);
  return text;
}

std::string nn::formatElement(const HostTensor &tensor, int64_t index,
                              unsigned digits) {
  ExactNumber value = tensor.get(index);
  switch (tensor.getElementType().kind) {
  case ElementType::Bool:
    return value != 0 ? "true" : "false";
  case ElementType::Signed:
    return std::to_string(static_cast<int64_t>(value));
  case ElementType::Unsigned:
    return std::to_string(static_cast<uint64_t>(value));
  default:
    return formatFloat(static_cast<double>(value), digits);
  }
}

static SmallVector<int64_t> getCoordinates(int64_t index,
                                           ArrayRef<int64_t> shape) {
  return delinearize(index, computeStrides(shape));
}

std::string nn::formatPosition(int64_t index, ArrayRef<int64_t> shape) {
  return llvm::interleaved_array(getCoordinates(index, shape)).str();
}

void nn::printTensor(raw_ostream &os, const HostTensor &tensor,
                     unsigned digits) {
  auto printRow = [&](int64_t begin, int64_t length) {
    os << " [";
    llvm::interleaveComma(llvm::seq(begin, begin + length), os, [&](int64_t i) {
      os << formatElement(tensor, i, digits);
    });
    os << "]\n";
  };

  ArrayRef<int64_t> shape = tensor.getShape();
  os << tensor.getSpec().str() << " =";
  if (shape.empty()) {
    os << ' ' << formatElement(tensor, 0, digits) << '\n';
  } else if (shape.size() == 1 || tensor.size() == 0) {
    printRow(0, tensor.size());
  } else {
    os << '\n';
    for (int64_t row : llvm::seq(tensor.size() / shape.back())) {
      os << "  ";
      llvm::interleave(getCoordinates(row, shape.drop_back()), os, ",");
      os << ':';
      printRow(row * shape.back(), shape.back());
    }
  }
}
