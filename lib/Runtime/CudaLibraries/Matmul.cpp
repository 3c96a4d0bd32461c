//===- Matmul.cpp - Matrix products by cuBLASLt ---------------------------===//
//
// cuBLAS is column-major, so it sees each matrix transposed. Swapping the
// factors makes up for that: (A B)' = B' A'.
//
//===----------------------------------------------------------------------===//

#include "Routines.h"
#include "nn/Runtime/Cuda/Context.h"

using namespace mlir::nn;
using namespace mlir::nn::cuda;

/// What cuBLAS recommends for an H100.
static constexpr uint64_t maxWorkspaceBytes = uint64_t(32) << 20;
static constexpr int64_t biasOperand = 2;

namespace {
/// The descriptors of one product. They own nothing, so they can be copied.
class Matmul {
public:
  Matmul(const Cublas &cublas, cublasLtHandle_t handle, const Request &request);

  Plans plan(size_t limit);
  Failure run(const cublasLtMatmulHeuristicResult_t &choice,
              const Request &request, void *workspace, CUstream stream);

private:
  void check(cublasStatus_t status) {
    if (!failure)
      failure = cublas->check(status);
  }
  template <typename Value>
  void set(cublasLtMatmulDescAttributes_t name, Value value) {
    check(cublas->cublasLtMatmulDescSetAttribute(
        &operation, name, static_cast<const void *>(&value), sizeof(value)));
  }
  cublasLtMatrixLayoutOpaque_t layOut(const Request &request, int64_t operand);

  const Cublas *cublas;
  cublasLtHandle_t handle;
  bool hasBias;
  cublasLtMatmulDescOpaque_t operation = {};
  cublasLtMatrixLayoutOpaque_t lhs = {}, rhs = {}, result = {};
  Failure failure;
};
} // namespace

static cudaDataType cudaTypeOf(int64_t floatType) {
  static constexpr cudaDataType types[] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F,
                                           CUDA_R_64F};
  return types[floatType];
}

static cublasComputeType_t precisionOf(const Request &request) {
  if (request.isDouble())
    return CUBLAS_COMPUTE_64F;
  return request.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// Describes a stack of row-major matrices.
cublasLtMatrixLayoutOpaque_t Matmul::layOut(const Request &request,
                                            int64_t operand) {
  std::span<const int64_t> shape = request.getShape(operand);
  cudaDataType type = cudaTypeOf(request.getFloatType(operand));
  cublasLtMatrixLayoutOpaque_t layout = {};
  auto count = static_cast<int32_t>(product(shape.first(shape.size() - 2)));
  int64_t size = product(shape.last(2));
  check(cublas->cublasLtMatrixLayoutInit_internal(&layout, sizeof(layout), type,
                                                  shape.back(), shape.end()[-2],
                                                  shape.back()));
  check(cublas->cublasLtMatrixLayoutSetAttribute(
      &layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count, sizeof(count)));
  check(cublas->cublasLtMatrixLayoutSetAttribute(
      &layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &size,
      sizeof(size)));
  return layout;
}

Matmul::Matmul(const Cublas &cublas, cublasLtHandle_t handle,
               const Request &request)
    : cublas(&cublas), handle(handle),
      hasBias(request.inputCount > biasOperand) {
  check(cublas.cublasLtMatmulDescInit_internal(
      &operation, sizeof(operation), precisionOf(request),
      request.isDouble() ? CUDA_R_64F : CUDA_R_32F));
  set(CUBLASLT_MATMUL_DESC_TRANSA,
      request.transposeRhs ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(CUBLASLT_MATMUL_DESC_TRANSB,
      request.transposeLhs ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (hasBias) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE,
        request.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS);
    // The heuristics look at its alignment, and a plan serves any address.
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, uintptr_t(NN_CUDA_ALIGNMENT));
  }
  lhs = layOut(request, 0);
  rhs = layOut(request, 1);
  result = layOut(request, request.inputCount);
}

Plans Matmul::plan(size_t limit) {
  cublasLtMatmulPreferenceOpaque_t preference = {};
  check(cublas->cublasLtMatmulPreferenceInit_internal(&preference,
                                                      sizeof(preference)));
  auto prefer = [&](cublasLtMatmulPreferenceAttributes_t name, auto value) {
    check(cublas->cublasLtMatmulPreferenceSetAttribute(&preference, name,
                                                       &value, sizeof(value)));
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, maxWorkspaceBytes);
  // The other ways to finish a split sum round its parts.
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
  for (auto name : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
                    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
                    CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    prefer(name, uint32_t(NN_CUDA_ALIGNMENT));
  if (failure)
    return {{}, *failure, /*hasFailed=*/true};

  std::vector<cublasLtMatmulHeuristicResult_t> choices(limit);
  int count = 0;
  cublasStatus_t status = cublas->cublasLtMatmulAlgoGetHeuristic(
      handle, &operation, &rhs, &lhs, &result, &result, &preference,
      static_cast<int>(limit), choices.data(), &count);
  Plans plans{{}, "cuBLAS has no algorithm for it"};
  if (status != CUBLAS_STATUS_NOT_SUPPORTED)
    check(status);
  if (failure)
    return {{}, *failure, /*hasFailed=*/true};
  for (const auto &choice : std::span(choices).first(count))
    plans.found.push_back(
        {.name = "algorithm " + std::to_string(plans.found.size()),
         .workspaceBytes = static_cast<int64_t>(choice.workspaceSize),
         .run = [product = *this, choice](const Request &request,
                                          void *workspace, CUstream stream) {
           return Matmul(product).run(choice, request, workspace, stream);
         }});
  return plans;
}

Failure Matmul::run(const cublasLtMatmulHeuristicResult_t &choice,
                    const Request &request, void *workspace, CUstream stream) {
  if (hasBias)
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, request.getData(biasOperand));
  Scales scales(request.isDouble());
  void *output = request.getData(request.inputCount);
  check(cublas->cublasLtMatmul(
      handle, &operation, scales.alpha, request.getData(1), &rhs,
      request.getData(0), &lhs, scales.beta, output, &result, output, &result,
      &choice.algo, workspace, choice.workspaceSize, stream));
  return failure;
}

Plans cuda::planMatmul(const Cublas &cublas, cublasLtHandle_t handle,
                       const Request &request, size_t limit) {
  if (Failure refusal = checkMatmul(request))
    return {{}, *refusal};
  return Matmul(cublas, handle, request).plan(limit);
}

Failure cuda::checkMatmul(const Request &request) {
  for (int64_t operand = 0; operand < request.getOperandCount(); ++operand)
    if (!fitsInInt(request.getShape(operand)))
      return "an operand has 2^31 elements or more";
  return {};
}
