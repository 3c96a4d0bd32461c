//===- Arithmetic.h - A library's work, as loops over doubles ---*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CUDASIM_LIBRARIES_ARITHMETIC_H
#define NN_LIB_RUNTIME_CUDASIM_LIBRARIES_ARITHMETIC_H

#include "nn/Runtime/CudaLibraries/Abi.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace mlir::nn::sim {

/// An operand in device memory, exactly as the library was told of it.
struct Array {
  /// Makes this an output, which becomes `alpha * result + beta * itself`.
  Array asOutput(double alpha = 1, double beta = 0) const;
  /// Takes the two scales by address, in the type of the sums.
  Array asOutput(const void *alpha, const void *beta) const;

  std::string role;
  const void *address = nullptr;
  NnFloatType type = NN_F32;
  std::vector<int64_t> shape = {};
  /// In elements. None means dense and row-major.
  std::vector<int64_t> strides = {};
  size_t alignment = 1;
  bool isOutput = false;
  double alpha = 1, beta = 0;
  /// Whether an f32 input keeps only the bits that TF32 has.
  bool isTf32 = false;
};

struct Workspace {
  const void *address = nullptr;
  size_t bytes = 0;
};

/// Gets a dense row-major copy of each array. The outputs start as zeros.
using Arithmetic = std::function<void(std::span<std::vector<double>>)>;

/// Queues `arithmetic` on `stream`, and returns whether the device took it.
bool enqueueArithmetic(void *stream, std::string name,
                       std::vector<Array> arrays, Workspace workspace,
                       Arithmetic arithmetic);

inline void addScaled(double *sums, double factor, const double *terms,
                      int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    sums[i] += factor * terms[i];
}

} // namespace mlir::nn::sim

#endif // NN_LIB_RUNTIME_CUDASIM_LIBRARIES_ARITHMETIC_H
