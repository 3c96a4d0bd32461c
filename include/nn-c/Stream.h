//===- Stream.h - Calling on the application's CUDA stream --------*- C -*-===//

#ifndef NN_C_STREAM_H
#define NN_C_STREAM_H

#include "nn-c/Function.h"
#include "nn/Runtime/Cuda/Context.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A CUDA stream of the application's, with the temporary memory and the
/// library handles that all functions queued on it share.
typedef struct NnStream NnStream;

typedef struct NnStreamOptions {
  NnTarget target;
  int device;
  /// A `CUstream` or `cudaStream_t`. Null is the default stream.
  void *handle;
  /// Null to take memory from the driver.
  const NnCudaAllocator *allocator;
} NnStreamOptions;

NnError *nnStreamCreate(const NnStreamOptions *options, NnStream **stream);

/// Waits for the stream's work. Accepts null.
void nnStreamDestroy(NnStream *stream);

/// Queues a call, and returns without waiting for it. The caller describes each
/// argument and each result in full. All are in the device's memory, aligned to
/// `NN_CUDA_ALIGNMENT`, and the results have static shapes.
///
/// A check on data that fails is reported by the stream's next call, which has
/// then been queued too, or by `nnStreamAwaitChecks`.
NnError *nnFunctionQueue(NnFunction *function, NnStream *stream,
                         const NnArray *arguments, size_t argumentCount,
                         const NnArray *results, size_t resultCount);

/// The same, but a result may have a dynamic shape. Its `data` must then be
/// null. The call sets its shape, and lends memory that work on the stream may
/// read until the stream's next call.
NnError *nnFunctionQueueLending(NnFunction *function, NnStream *stream,
                                const NnArray *arguments, size_t argumentCount,
                                NnArray *results, size_t resultCount);

/// Waits only if a call has made checks on data that are not yet reported.
NnError *nnStreamAwaitChecks(NnStream *stream);

/// Waits for all that is on the stream, whoever queued it.
NnError *nnStreamSynchronize(NnStream *stream);

#ifdef __cplusplus
}
#endif

#endif // NN_C_STREAM_H
