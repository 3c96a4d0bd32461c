//===- Routines.h - The calls that are made to the libraries ----*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CUDALIBRARIES_ROUTINES_H
#define NN_LIB_RUNTIME_CUDALIBRARIES_ROUTINES_H

#include "nn/Runtime/CudaLibraries/Abi.h"
#include "nn/Runtime/CudaLibraries/Tables.h"

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <span>
#include <string>
#include <vector>

namespace mlir::nn::cuda {

inline int64_t product(std::span<const int64_t> extents) {
  return std::reduce(extents.begin(), extents.end(), int64_t(1),
                     std::multiplies());
}

/// A call, with its operands.
struct Request : NnLibraryCall {
  bool isMatmul() const { return routine == NN_MATMUL; }
  bool isConvolution() const {
    return routine >= NN_CONV && routine <= NN_CONV_FILTER_GRAD;
  }
  bool isDouble() const { return floatType == NN_F64; }
  int64_t getFloatType(int64_t operand) const {
    return operand < inputCount ? floatType : resultType;
  }
  int64_t getElementBytes(int64_t operand) const {
    return isDouble() ? 8 : getFloatType(operand) == NN_F32 ? 4 : 2;
  }

  int64_t getOperandCount() const { return inputCount + outputCount; }
  void *getData(int64_t operand) const { return operands[operand].data; }
  std::span<const int64_t> getShape(int64_t operand) const {
    return std::span(operands[operand].extents).first(ranks[operand]);
  }
  int64_t getBytes(int64_t operand) const {
    return product(getShape(operand)) * getElementBytes(operand);
  }

  const NnTensor *operands;
};

/// Whether so many elements can be indexed by an `int`. An unknown extent
/// counts as 1.
inline bool fitsInInt(std::span<const int64_t> extents) {
  double elements = 1;
  for (int64_t extent : extents)
    elements *= static_cast<double>(extent < 0 ? 1 : extent);
  return elements <= std::numeric_limits<int>::max();
}

inline cudnnDataType_t cudnnTypeOf(int64_t floatType) {
  static constexpr cudnnDataType_t types[] = {
      CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT,
      CUDNN_DATA_DOUBLE};
  return types[floatType];
}

/// Both libraries compute `alpha * result + beta * output`, and take these two
/// by address, in the type of the sums.
struct Scales {
  explicit Scales(bool isDouble) {
    static constexpr float floats[] = {1, 0};
    static constexpr double doubles[] = {1, 0};
    alpha = isDouble ? static_cast<const void *>(&doubles[0]) : &floats[0];
    beta = isDouble ? static_cast<const void *>(&doubles[1]) : &floats[1];
  }

  const void *alpha, *beta;
};

/// One way for a library to run a call of certain extents.
struct Plan {
  /// Such as "engine 28".
  std::string name;
  int64_t workspaceBytes = 0;
  bool isKnownToBeSlow = false;
  std::function<Failure(const Request &, void *workspace, CUstream)> run;
  /// Such a plan is tried on NaN before it is used.
  bool mayLoseNan = false;
};

/// The plans that keep the numerical rules, the most promising first.
struct Plans {
  std::vector<Plan> found;
  /// If there is none: why, and whether that is a fault rather than a refusal.
  std::string refusal = {};
  bool hasFailed = false;
};

// Each makes at most `limit` plans. They refer to the library and its handle.
// No operand may be empty.

/// What can be told without a device.
[[nodiscard]] Failure checkMatmul(const Request &request);
Plans planMatmul(const Cublas &cublas, cublasLtHandle_t handle,
                 const Request &request, size_t limit);

/// Puts a typical extent in place of each that is unknown. `handle` is needed
/// only to run a plan, if `cudnn` names a device.
Plans planConvolution(const Cudnn &cudnn, cudnnHandle_t handle,
                      const Request &request, size_t limit);

/// Only the batch may be unknown.
Plans planSpatialTransformer(const Cudnn &cudnn, cudnnHandle_t handle,
                             const Request &request);

} // namespace mlir::nn::cuda

#endif // NN_LIB_RUNTIME_CUDALIBRARIES_ROUTINES_H
