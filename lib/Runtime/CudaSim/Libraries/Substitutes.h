//===- Substitutes.h - cuDNN and cuBLAS on the simulated device -*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CUDASIM_LIBRARIES_SUBSTITUTES_H
#define NN_LIB_RUNTIME_CUDASIM_LIBRARIES_SUBSTITUTES_H

#include "nn/Runtime/CudaLibraries/Tables.h"

namespace mlir::nn::sim {

/// Loads the real cuDNN, and replaces only the functions that need a device.
cuda::Failure loadCudnn(cuda::Cudnn &table, int computeCapability);

/// The same for cuBLAS, whose heuristics need one too.
cuda::Failure loadCublas(cuda::Cublas &table);

inline constexpr cuda::LibrarySubstitutes libraries = {loadCudnn, loadCublas};

} // namespace mlir::nn::sim

#endif // NN_LIB_RUNTIME_CUDASIM_LIBRARIES_SUBSTITUTES_H
