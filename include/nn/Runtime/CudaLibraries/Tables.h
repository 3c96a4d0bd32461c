//===- Tables.h - The functions of cuDNN and cuBLAS -------------*- C++ -*-===//

#ifndef NN_RUNTIME_CUDALIBRARIES_TABLES_H
#define NN_RUNTIME_CUDALIBRARIES_TABLES_H

#include <cublasLt.h>
#include <cudnn.h>

#include <optional>
#include <string>
#include <string_view>

#define NN_CUDNN_FUNCTIONS(X)                                                  \
  X(cudnnGetCudartVersion)                                                     \
  X(cudnnGetVersion)                                                           \
  X(cudnnCreate)                                                               \
  X(cudnnDestroy)                                                              \
  X(cudnnSetStream)                                                            \
  X(cudnnGetErrorString)                                                       \
  X(cudnnGetLastErrorString)                                                   \
  X(cudnnBackendCreateDescriptor)                                              \
  X(cudnnBackendDestroyDescriptor)                                             \
  X(cudnnBackendSetAttribute)                                                  \
  X(cudnnBackendGetAttribute)                                                  \
  X(cudnnBackendFinalize)                                                      \
  X(cudnnBackendExecute)                                                       \
  X(cudnnCreateTensorDescriptor)                                               \
  X(cudnnDestroyTensorDescriptor)                                              \
  X(cudnnSetTensor4dDescriptor)                                                \
  X(cudnnGetTensorNdDescriptor)                                                \
  X(cudnnCreateSpatialTransformerDescriptor)                                   \
  X(cudnnDestroySpatialTransformerDescriptor)                                  \
  X(cudnnSetSpatialTransformerNdDescriptor)                                    \
  X(cudnnSpatialTfGridGeneratorForward)                                        \
  X(cudnnSpatialTfGridGeneratorBackward)                                       \
  X(cudnnSpatialTfSamplerForward)                                              \
  X(cudnnSpatialTfSamplerBackward)

#define NN_CUBLAS_FUNCTIONS(X)                                                 \
  X(cublasLtGetVersion)                                                        \
  X(cublasLtGetStatusString)                                                   \
  X(cublasLtCreate)                                                            \
  X(cublasLtDestroy)                                                           \
  X(cublasLtMatmulDescInit_internal)                                           \
  X(cublasLtMatmulDescSetAttribute)                                            \
  X(cublasLtMatmulDescGetAttribute)                                            \
  X(cublasLtMatrixLayoutInit_internal)                                         \
  X(cublasLtMatrixLayoutSetAttribute)                                          \
  X(cublasLtMatrixLayoutGetAttribute)                                          \
  X(cublasLtMatmulPreferenceInit_internal)                                     \
  X(cublasLtMatmulPreferenceSetAttribute)                                      \
  X(cublasLtMatmulAlgoGetHeuristic)                                            \
  X(cublasLtMatmul)

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator takes none.
#define NN_DECLARE_MEMBER(name) decltype(&::name) name = nullptr;

namespace mlir::nn::cuda {

/// Why something went wrong, or nothing if it did not.
using Failure = std::optional<std::string>;

/// Internal: the runtime reaches cuDNN only through this table.
struct Cudnn {
  NN_CUDNN_FUNCTIONS(NN_DECLARE_MEMBER)

  /// If one is set, plans are made for the device that it describes or numbers,
  /// and need no handle.
  std::string_view deviceProperties;
  std::optional<int> deviceOrdinal;

  /// Fills in the table from the installed library.
  [[nodiscard]] Failure load();
  [[nodiscard]] Failure check(cudnnStatus_t status) const;
};

/// Internal: the same for cuBLASLt.
struct Cublas {
  // NOLINTNEXTLINE(readability-identifier-naming): the names are cuBLAS's.
  NN_CUBLAS_FUNCTIONS(NN_DECLARE_MEMBER)

  [[nodiscard]] Failure load();
  [[nodiscard]] Failure check(cublasStatus_t status) const;
};

/// What a driver puts in place of `load` if the libraries cannot run on it.
struct LibrarySubstitutes {
  Failure (*loadCudnn)(Cudnn &table, int computeCapability);
  Failure (*loadCublas)(Cublas &table);
};

struct KnownDevice {
  /// Such as "an H100".
  std::string_view name;
  /// For `Cudnn::deviceProperties`.
  std::string_view properties;

  /// Returns the one most like a chip of `computeCapability`, such as 90.
  static KnownDevice like(int computeCapability);
};

} // namespace mlir::nn::cuda

#undef NN_DECLARE_MEMBER

#endif // NN_RUNTIME_CUDALIBRARIES_TABLES_H
