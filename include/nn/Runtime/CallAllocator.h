//===- CallAllocator.h - The caller's part in a call's memory ---*- C++ -*-===//

#ifndef NN_RUNTIME_CALLALLOCATOR_H
#define NN_RUNTIME_CALLALLOCATOR_H

#include "nn/Runtime/Abi.h"
#include "nn/Runtime/Buffer.h"

namespace mlir::nn {

class CallAllocator {
public:
  /// Provides a result that the context would otherwise lend, so that a caller
  /// who keeps it need not copy it. Runs on the thread that made the call. Null
  /// means out of memory.
  virtual void *allocate(const NnTensor &result, int64_t bytes) = 0;

  /// Provides a temporary, on any thread. Null leaves that to the context.
  virtual Buffer lend(int64_t /*bytes*/) { return {}; }

  /// Hears that the call has read an argument for the last time.
  virtual void release(void * /*argument*/) {}

protected:
  ~CallAllocator() = default;
};

/// Applies to the calls on `context` from now on. It may be null.
void setCallAllocator(NnContext *context, CallAllocator *allocator);

} // namespace mlir::nn

#endif // NN_RUNTIME_CALLALLOCATOR_H
