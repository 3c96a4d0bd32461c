//===- ResultAllocator.h - Memory for results of dynamic shape --*- C++ -*-===//

#ifndef NN_RUNTIME_RESULTALLOCATOR_H
#define NN_RUNTIME_RESULTALLOCATOR_H

#include "nn/Runtime/Abi.h"

namespace mlir::nn {

/// Provides the results that the context would otherwise lend, so that a caller
/// who keeps them need not copy them.
class ResultAllocator {
public:
  /// Runs on the thread that made the call. Null means out of memory.
  virtual void *allocate(const NnTensor &result, int64_t bytes) = 0;

protected:
  ~ResultAllocator() = default;
};

/// Applies to the calls on `context` from now on. It may be null.
void setResultAllocator(NnContext *context, ResultAllocator *allocator);

} // namespace mlir::nn

#endif // NN_RUNTIME_RESULTALLOCATOR_H
