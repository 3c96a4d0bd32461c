//===- Context.h - Running programs on a CUDA device --------------*- C -*-===//
//
// A function compiled for CUDA is an `NnEntry` like any other, but its context
// has a device and its tensors are in that device's memory. By default it
// returns when the device has finished. After a failure, `nnContextGetError`
// says why.
//
//===----------------------------------------------------------------------===//

#ifndef NN_RUNTIME_CUDA_CONTEXT_H
#define NN_RUNTIME_CUDA_CONTEXT_H

#include "nn/Runtime/Abi.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// What a tensor's address must be a multiple of.
#define NN_CUDA_ALIGNMENT 16

/// Gives a new context the device numbered `ordinal`, through that device's
/// primary CUDA context. Loads the driver if need be. The context keeps the
/// kernels of each program that it runs, so destroy it before unloading one.
NnStatus nnContextUseCuda(NnContext *context, int ordinal);

/// Has later calls queue their work on `stream`, a `CUstream` or
/// `cudaStream_t`, and return without waiting for it. A check on data that
/// fails is then reported by the next call, or by `nnCudaAwaitChecks`.
NnStatus nnCudaSetStream(NnContext *context, void *stream);

/// Waits only if a call has made checks on data that are not yet reported.
NnStatus nnCudaAwaitChecks(NnContext *context);

/// Device memory that is ordered by the context's stream: a block may be freed
/// while work that is queued there still uses it.
typedef struct NnCudaAllocator {
  /// Sets `*data`, aligned to 256 bytes, and returns a handle for `free`; or
  /// returns null if there is too little memory.
  void *(*allocate)(void *userData, int64_t bytes, void **data);
  void (*free)(void *userData, void *handle);
  void *userData;
} NnCudaAllocator;

/// Has the context take its memory from `allocator` from now on.
NnStatus nnCudaSetAllocator(NnContext *context, NnCudaAllocator allocator);

/// Returns 90 for an sm_90 device, and so on; or 0 if there is no device.
int nnCudaGetComputeCapability(const NnContext *context);

/// Sets `*data` to uninitialized device memory, which lasts until `nnCudaFree`
/// or the end of the context.
NnStatus nnCudaAllocate(NnContext *context, int64_t bytes, void **data);

/// Accepts null.
NnStatus nnCudaFree(NnContext *context, void *data);

/// These three return when the copy is complete.
NnStatus nnCudaCopy(NnContext *context, void *destination, const void *source,
                    int64_t bytes);
NnStatus nnCudaUpload(NnContext *context, void *destination, const void *source,
                      int64_t bytes);
NnStatus nnCudaDownload(NnContext *context, void *destination,
                        const void *source, int64_t bytes);

#ifdef __cplusplus
}
#endif

#endif // NN_RUNTIME_CUDA_CONTEXT_H
