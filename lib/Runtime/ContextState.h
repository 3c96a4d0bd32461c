//===- ContextState.h - What a context holds --------------------*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_CONTEXTSTATE_H
#define NN_LIB_RUNTIME_CONTEXTSTATE_H

#include "CallMemory.h"
#include "nn/Runtime/Abi.h"
#include "nn/Runtime/CallAllocator.h"
#include "nn/Runtime/Context.h"
#include "nn/Runtime/Interruption.h"
#include "nn/Runtime/ThreadPool.h"

#include <atomic>
#include <memory>
#include <string>
#include <utility>

namespace mlir::nn::cuda {
class Device;
} // namespace mlir::nn::cuda

struct NnContext {
  /// Keeps only a call's first failure: later ones may be its consequences.
  void fail(NnStatus failure, std::string message) {
    NnStatus expected = NN_OK;
    if (status.compare_exchange_strong(expected, failure))
      error = std::move(message);
  }

  void clearFailure() {
    status = NN_OK;
    error.clear();
  }

  /// Fails if `memory`, which was to have `bytes`, is null. Returns it.
  void *checkAllocation(void *memory, int64_t bytes);

  std::atomic<NnStatus> status = NN_OK;
  std::string error;
  /// A shared pointer can destroy a type that only the CUDA runtime knows. It
  /// comes before `memory`, whose blocks it takes back.
  std::shared_ptr<mlir::nn::cuda::Device> device;
  bool isInDeviceCall = false;
  mlir::nn::CallMemory memory;
  mlir::nn::ThreadPool threads;
  NnParallelFor hostParallelFor = nullptr;
  void *hostData = nullptr;
  bool isInParallelLoop = false;
  /// Null for a call that cannot be interrupted.
  mlir::nn::Interruption *interruption = nullptr;
  mlir::nn::CallAllocator *allocator = nullptr;
};

#endif // NN_LIB_RUNTIME_CONTEXTSTATE_H
