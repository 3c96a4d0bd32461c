//===- DeviceBackend.h - Tensors in a CUDA device's memory ------*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_LIBRARY_DEVICEBACKEND_H
#define NN_LIB_RUNTIME_LIBRARY_DEVICEBACKEND_H

#include "Program.h"
#include "nn/Runtime/Cuda/Context.h"

namespace mlir::nn::library {

/// A real device and the simulated one differ only in how they are opened.
constexpr Backend getDeviceBackend(decltype(Backend::open) open) {
  return {.open = open,
          .allocate = nnCudaAllocate,
          .free = nnCudaFree,
          .upload = nnCudaUpload,
          .download = nnCudaDownload,
          .copy = nnCudaCopy,
          .alignment = NN_CUDA_ALIGNMENT};
}

} // namespace mlir::nn::library

#endif // NN_LIB_RUNTIME_LIBRARY_DEVICEBACKEND_H
