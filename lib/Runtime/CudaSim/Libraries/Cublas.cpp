//===- Cublas.cpp - cuBLASLt on the simulated device ----------------------===//
//
// Follows cuBLAS's manual, column-major and all, and knows nothing of how the
// runtime arrives at its arguments. The descriptors are the real library's.
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"
#include "Substitutes.h"

#include <algorithm>
#include <optional>

using namespace mlir::nn;
using namespace mlir::nn::sim;

static const cuda::Cublas &realCublas() {
  static const cuda::Cublas table = [] {
    cuda::Cublas loaded;
    (void)loaded.load();
    return loaded;
  }();
  return table;
}

template <typename Value>
static Value read(cublasLtMatmulDesc_t operation,
                  cublasLtMatmulDescAttributes_t name) {
  Value value;
  size_t bytes = 0;
  realCublas().cublasLtMatmulDescGetAttribute(
      operation, name, static_cast<void *>(&value), sizeof(value), &bytes);
  return value;
}

template <typename Value>
static Value read(cublasLtMatrixLayout_t layout,
                  cublasLtMatrixLayoutAttribute_t name) {
  Value value = {};
  size_t bytes = 0;
  realCublas().cublasLtMatrixLayoutGetAttribute(layout, name, &value,
                                                sizeof(value), &bytes);
  return value;
}

/// As [count, columns, rows], after `operation`.
static Array matricesOf(const char *role, const void *address,
                        cublasLtMatrixLayout_t layout,
                        cublasOperation_t operation = CUBLAS_OP_N) {
  static constexpr cudaDataType types[] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F,
                                           CUDA_R_64F};
  const auto *type = std::ranges::find(
      types, read<cudaDataType>(layout, CUBLASLT_MATRIX_LAYOUT_TYPE));
  Array array{
      role,
      address,
      static_cast<NnFloatType>(type - types),
      {read<int32_t>(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT),
       read<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_COLS),
       read<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_ROWS)},
      {read<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET),
       read<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_LD), 1}};
  if (operation != CUBLAS_OP_N) {
    std::swap(array.shape[1], array.shape[2]);
    std::swap(array.strides[1], array.strides[2]);
  }
  return array;
}

static cublasStatus_t multiply(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                               const void *alpha, const void *a,
                               cublasLtMatrixLayout_t layoutA, const void *b,
                               cublasLtMatrixLayout_t layoutB, const void *beta,
                               const void *c, cublasLtMatrixLayout_t layoutC,
                               void *d, cublasLtMatrixLayout_t layoutD,
                               const cublasLtMatmulAlgo_t *, void *workspace,
                               size_t workspaceBytes, cudaStream_t stream) {
  std::vector<Array> arrays = {
      matricesOf(
          "A", a, layoutA,
          read<cublasOperation_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA)),
      matricesOf(
          "B", b, layoutB,
          read<cublasOperation_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB)),
      matricesOf("D", d, layoutD).asOutput(alpha, beta)};
  int64_t count = arrays[2].shape[0], n = arrays[2].shape[1],
          m = arrays[2].shape[2], k = arrays[0].shape[1];
  NnFloatType type = arrays[0].type, resultType = arrays[2].type;
  auto precision =
      read<cublasComputeType_t>(operation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE);
  bool isTf32 = precision == CUBLAS_COMPUTE_32F_FAST_TF32 && type == NN_F32;
  if (c != d || layoutC != layoutD ||
      (resultType != type && (resultType != NN_F32 || type == NN_F64)) ||
      arrays[1].type != type || std::min({m, n, k, count}) < 1 ||
      (!isTf32 &&
       precision != (type == NN_F64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F)))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  if (arrays[0].shape != std::vector{count, k, m} ||
      arrays[1].shape != std::vector{count, n, k})
    return CUBLAS_STATUS_INVALID_VALUE;
  arrays[0].isTf32 = arrays[1].isTf32 = isTf32;

  auto epilogue =
      read<cublasLtEpilogue_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE);
  if (epilogue & CUBLASLT_EPILOGUE_BIAS)
    arrays.push_back(
        {"the bias",
         read<void *>(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER),
         type,
         {m}});
  bool isQueued = enqueueArithmetic(
      stream, "cuBLAS matmul", arrays, {workspace, workspaceBytes},
      [=](std::span<std::vector<double>> data) {
        for (int64_t column = 0; column < count * n; ++column) {
          for (int64_t term = 0; term < k; ++term)
            addScaled(&data[2][column * m], data[1][column * k + term],
                      &data[0][(column / n * k + term) * m], m);
          if (epilogue & CUBLASLT_EPILOGUE_BIAS)
            addScaled(&data[2][column * m], 1, data[3].data(), m);
        }
        if (epilogue & CUBLASLT_EPILOGUE_RELU)
          for (double &element : data[2])
            element = std::max(element, 0.0);
      });
  return isQueued ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

/// Offers two algorithms, which differ only in their workspaces.
static cublasStatus_t suggest(cublasLtHandle_t, cublasLtMatmulDesc_t,
                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                              cublasLtMatmulPreference_t, int limit,
                              cublasLtMatmulHeuristicResult_t *results,
                              int *count) {
  *count = std::min(limit, 2);
  for (int position = 0; position < *count; ++position) {
    results[position] = {};
    results[position].workspaceSize = size_t(1024) << (10 * position);
  }
  return CUBLAS_STATUS_SUCCESS;
}

cuda::Failure sim::loadCublas(cuda::Cublas &table) {
  if (cuda::Failure failure = table.load())
    return failure;
  table.cublasLtCreate = [](cublasLtHandle_t *handle) {
    *handle = nullptr;
    return CUBLAS_STATUS_SUCCESS;
  };
  table.cublasLtMatmulAlgoGetHeuristic = suggest;
  table.cublasLtMatmul = multiply;
  return {};
}
