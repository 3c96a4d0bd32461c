//===- Abi.h - What the host code of a CUDA program calls ---------*- C -*-===//
//
// Internal: only generated code uses this, along with nn/Runtime/Abi.h, whose
// allocation functions return device memory. Once a call has failed, the
// functions that queue work do nothing, so their callers need not check.
//
//===----------------------------------------------------------------------===//

#ifndef NN_RUNTIME_CUDA_ABI_H
#define NN_RUNTIME_CUDA_ABI_H

#include "nn/Runtime/Abi.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The symbol of a program's kernels, in any form that the driver loads.
#define NN_CUDA_IMAGE_SYMBOL "nn_device_image"

/// From this compute capability on, a kernel begins by waiting for the work
/// before it, and is launched early.
#define NN_CUDA_EARLY_START_CHIP 90

/// Runs `body`, the host code of an entry function, or else replays the work
/// that it queued before. Then waits for the device, unless the stream is the
/// application's.
///
/// `signature` has a word for each argument, then `>`, then one for each
/// result, each followed by a space. A word has a letter for each axis: `s` if
/// its extent is static and `d` if not.
NnStatus nnRtCudaCall(NnContext *context, NnEntry body, const char *signature,
                      const NnTensor *arguments, NnTensor *results);

/// Queues the kernel `name` of `image`. `uses` has a letter for each parameter:
/// `r` for a buffer that is only read, `w` for any other, and `s` for a scalar.
/// Each parameter is at the start of a word, and the size in bytes of each
/// buffer follows the last.
void nnRtCudaLaunch(NnContext *context, const void *image, const char *name,
                    int64_t blocks, int64_t threads, const uint64_t *parameters,
                    const char *uses);

/// Queues a copy within the device.
void nnRtCudaCopy(NnContext *context, void *destination, const void *source,
                  int64_t bytes);

/// Queues a store of the scalar that `value` points to now.
void nnRtCudaStore(NnContext *context, void *destination, const void *value,
                   int64_t bytes);

/// Returns the device's copy of a constant, which is made once.
void *nnRtCudaGetConstant(NnContext *context, const void *constant,
                          int64_t bytes);

/// Notes a check that the device makes. `record` has `count` integers: whether
/// the check held, then the values for its message.
void nnRtCudaDeferCheck(NnContext *context, const char *location,
                        const char *message, const void *record, int64_t count);

/// Waits for the device, and fails if one of its checks has.
NnStatus nnRtCudaAwaitChecks(NnContext *context);

/// Does the same, and copies a scalar to the host.
NnStatus nnRtCudaLoad(NnContext *context, void *value, const void *source,
                      int64_t bytes);

#ifdef __cplusplus
}
#endif

#endif // NN_RUNTIME_CUDA_ABI_H
