//===- Abi.h - The calling convention of compiled code ------------*- C -*-===//
//
// What a caller passes to a compiled function, and what that function asks of
// the runtime. Plain C, with no dependency on LLVM.
//
//===----------------------------------------------------------------------===//

#ifndef NN_RUNTIME_ABI_H
#define NN_RUNTIME_ABI_H

#include "nn/Runtime/Limits.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NN_ENTRY_PREFIX "nn_entry_"

typedef enum NnStatus {
  NN_OK = 0,
  /// An index out of range, or extents that disagree.
  NN_CHECK_FAILED = 1,
  NN_OUT_OF_MEMORY = 2,
  /// A caller's buffer is too small for a result of dynamic shape.
  NN_RESULT_TOO_LARGE = 3,
  /// A tensor or a context that the function cannot take.
  NN_INVALID_ARGUMENT = 4,
  /// There is no driver or device, or one of them or a library failed.
  NN_DEVICE_ERROR = 5,
  /// The application asked for the call to stop.
  NN_INTERRUPTED = 7,
} NnStatus;

/// Owns the arena, the threads and the last error. It serves one call at a
/// time.
typedef struct NnContext NnContext;

/// A dense row-major tensor, aligned to its element. An i1 takes one byte, and
/// a scalar passes as a tensor of rank 0.
typedef struct NnTensor {
  void *data;
  /// The bytes available at `data`. Read only for results of dynamic shape.
  int64_t capacity;
  /// The caller sets these for an argument, and the call for a result.
  int64_t extents[NN_MAX_RANK];
} NnTensor;

/// A compiled function. The caller owns the results, which overlap nothing,
/// except that a result may be the very buffer of the argument that has its
/// `nn.name` and its type. A result of dynamic shape may have null `data`: the
/// context then lends memory that lasts until its next call.
typedef NnStatus (*NnEntry)(NnContext *context, const NnTensor *arguments,
                            NnTensor *results);

/// One of the independent pieces of a kernel.
typedef void (*NnTask)(const void *captures, int64_t index);

// The rest is internal: only generated code calls it. A function that returns a
// pointer returns null after recording a failure, and never otherwise.

/// Starts a call: clears the status, takes back what the last call held and
/// returns an arena of `bytes`. All memory from here is aligned to 64 bytes.
void *nnRtBeginCall(NnContext *context, int64_t bytes);

/// Returns a temporary whose size is known only at run time. `bytes` is
/// negative if computing it overflowed.
void *nnRtAllocate(NnContext *context, int64_t bytes);
void nnRtRelease(NnContext *context, void *temporary);

/// Returns where to write a result of dynamic shape, and sets its `data`.
void *nnRtPlaceResult(NnContext *context, NnTensor *result, int64_t bytes);

/// Runs `task` for each index in [0, count), in any order, and waits. After
/// an interruption some may not have run, so the call must return.
NnStatus nnRtParallelFor(NnContext *context, NnTask task, const void *captures,
                         int64_t count);

/// Returns a byte that a loop must read on each trip. Another thread sets it to
/// have the loop call `nnRtCheckInterruption`.
const void *nnRtGetAlarm(NnContext *context);
NnStatus nnRtCheckInterruption(NnContext *context);

/// Records a failed check. Each `{N}` in `message` stands for `values[N]`; the
/// `location` is plain text.
void nnRtFail(NnContext *context, const char *location, const char *message,
              const int64_t *values);

NnStatus nnRtStatus(NnContext *context);

/// These write to standard output, as `nn.print` describes.
void nnRtPrintText(NnContext *context, const char *text);
void nnRtPrintSigned(NnContext *context, int64_t value);
void nnRtPrintUnsigned(NnContext *context, uint64_t value);
void nnRtPrintFloat(NnContext *context, double value);

#ifdef __cplusplus
}
#endif

#endif // NN_RUNTIME_ABI_H
