//===- Driver.h - The CUDA driver's functions -------------------*- C++ -*-===//

#ifndef NN_RUNTIME_CUDA_DRIVER_H
#define NN_RUNTIME_CUDA_DRIVER_H

#include <cuda.h>

#include <string>

/// Every driver function that the runtime calls. cuda.h defines some of these
/// names as macros for their current versions, such as `cuMemAlloc_v2`.
#define NN_CUDA_DRIVER_FUNCTIONS(X)                                            \
  X(cuInit)                                                                    \
  X(cuGetErrorString)                                                          \
  X(cuDeviceGetCount)                                                          \
  X(cuDeviceGetName)                                                           \
  X(cuDeviceGet)                                                               \
  X(cuDeviceGetAttribute)                                                      \
  X(cuDevicePrimaryCtxRetain)                                                  \
  X(cuDevicePrimaryCtxRelease)                                                 \
  X(cuCtxPushCurrent)                                                          \
  X(cuCtxPopCurrent)                                                           \
  X(cuStreamCreate)                                                            \
  X(cuStreamDestroy)                                                           \
  X(cuStreamSynchronize)                                                       \
  X(cuEventCreate)                                                             \
  X(cuEventDestroy)                                                            \
  X(cuEventRecord)                                                             \
  X(cuEventSynchronize)                                                        \
  X(cuModuleLoadData)                                                          \
  X(cuModuleUnload)                                                            \
  X(cuModuleGetFunction)                                                       \
  X(cuFuncGetAttribute)                                                        \
  X(cuLaunchKernelEx)                                                          \
  X(cuMemAlloc)                                                                \
  X(cuMemFree)                                                                 \
  X(cuMemAllocHost)                                                            \
  X(cuMemFreeHost)                                                             \
  X(cuMemcpyHtoDAsync)                                                         \
  X(cuMemcpyDtoHAsync)                                                         \
  X(cuMemcpyDtoDAsync)                                                         \
  X(cuMemsetD8Async)                                                           \
  X(cuMemsetD32Async)                                                          \
  X(cuStreamBeginCapture)                                                      \
  X(cuStreamEndCapture)                                                        \
  X(cuStreamIsCapturing)                                                       \
  X(cuStreamGetCaptureInfo_v3)                                                 \
  X(cuStreamUpdateCaptureDependencies_v2)                                      \
  X(cuGraphInstantiateWithFlags)                                               \
  X(cuGraphLaunch)                                                             \
  X(cuGraphDestroy)                                                            \
  X(cuGraphExecDestroy)

namespace mlir::nn::cuda {

struct LibrarySubstitutes;

/// The runtime reaches a device only through this table.
struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator takes none.
#define NN_DECLARE_MEMBER(name) decltype(&::name) name = nullptr;
  // NOLINTNEXTLINE(readability-identifier-naming): the names are CUDA's.
  NN_CUDA_DRIVER_FUNCTIONS(NN_DECLARE_MEMBER)
#undef NN_DECLARE_MEMBER

  bool isSimulated = false;
  /// Null if cuDNN and cuBLAS themselves run on this driver.
  const LibrarySubstitutes *libraries = nullptr;

  /// Returns NVIDIA's driver, or null after saying why in `error`.
  static const Driver *load(std::string &error);
};

} // namespace mlir::nn::cuda

#endif // NN_RUNTIME_CUDA_DRIVER_H
