//===- WithoutHeaders.cpp - A build that cannot call the libraries --------===//

#include "nn/Runtime/CudaLibraries/Advice.h"

using namespace mlir::nn;

cuda::LibraryAdvice cuda::askLibraries(const NnLibraryCall &, const NnTensor *,
                                       std::string_view) {
  return {LibraryAdvice::Declined,
          "this compiler was built without cuDNN and cuBLAS"};
}

std::string cuda::describeLibraries(std::string_view) { return {}; }
