//===- NoAccelerator.cpp - For a build without the CUDA toolkit -----------===//

#include "nn/Execution/Errors.h"
#include "nn/Execution/Run/Machine.h"

using namespace mlir;
using namespace mlir::nn;

llvm::Expected<std::unique_ptr<Accelerator>> Accelerator::open(NnContext *,
                                                               bool, int) {
  return makeError("this build runs programs only on the CPU: it was "
                   "configured without the CUDA toolkit");
}

llvm::StringMap<void *> nn::getAcceleratorFunctions() { return {}; }
