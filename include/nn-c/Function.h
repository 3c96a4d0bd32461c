//===- Function.h - Compiling and calling -------------------------*- C -*-===//

#ifndef NN_C_FUNCTION_H
#define NN_C_FUNCTION_H

#include "nn-c/Array.h"
#include "nn-c/Error.h"
#include "nn-c/Program.h"
#include "nn/Runtime/Context.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/// Machine code in this process. It does not refer to its program.
typedef struct NnFunction NnFunction;

/// A result that overwrites an argument of the same static type.
typedef struct NnDonation {
  size_t argument, result;
} NnDonation;

/// Zero or null is the default of each.
typedef struct NnCompileOptions {
  NnTarget target;
  NnCudnnMode cudnn;
  /// By default, what `nnSetThreadCount` says at the time of each call.
  int threads;
  const NnDonation *donations;
  size_t donationCount;
  /// Whether a call fails, at the op that made it, if a result holds a NaN.
  bool checkNan;
  /// The positions of the results to return, in that order; by default, all.
  /// What only the others need is not computed. Donations count these.
  const size_t *results;
  size_t resultCount;
  /// Whether `nnArrayFree` keeps the memory of a large result for a later one.
  bool recycleResults;
  /// As `nn-runner --winograd`. Only the CPU heeds it.
  bool winograd;
  /// As `nn-runner --tf32`, `--tune` and `--remarks`.
  NnTf32Mode tf32;
  bool tune, remarks;
  /// The number of the GPU. `nnArrayCopyTo` reaches only the first.
  int device;
  /// Whether a CPU's kernels report to `nnFunctionSetKernelObserver`.
  bool profile;
  /// Whether the CPU holds a tensor of `NN_FRUGAL_BYTES` or more only from its
  /// first use to its last. Temporaries and recycled results then share memory.
  bool frugal;
} NnCompileOptions;

#define NN_FRUGAL_BYTES 131072

NnError *nnFunctionCompile(const NnProgram *program, const char *name,
                           const NnCompileOptions *options,
                           NnFunction **function);

/// The compiler's warnings and remarks. They last as long as the function.
const NnError *nnFunctionGetDiagnostics(const NnFunction *function);

/// Accepts null. No call of the function may be running.
void nnFunctionDestroy(NnFunction *function);

/// The strings last as long as the function.
typedef struct NnParameter {
  /// The `nn.name`, or "".
  const char *name;
  /// For messages: "argument 1 ('w') of @main".
  const char *description;
  NnArrayType type;
} NnParameter;

size_t nnFunctionGetArgumentCount(const NnFunction *function);
size_t nnFunctionGetResultCount(const NnFunction *function);
NnParameter nnFunctionGetArgument(const NnFunction *function, size_t index);
NnParameter nnFunctionGetResult(const NnFunction *function, size_t index);

/// Runs the function and waits for it. Calls on the CPU may run at once; those
/// on a device take turns.
///
/// An argument is in the CPU's memory or in that of the function's target. Of
/// each result, the call reads only `data`, and sets the rest:
///  - A donated result becomes its argument. After an `NN_ERROR_RUN` that may
///    be partly overwritten.
///  - For another of static shape, `data` may be CPU memory that overlaps
///    nothing else.
///  - Otherwise `data` is null, and is set to CPU memory for `nnArrayFree`.
NnError *nnFunctionCall(NnFunction *function, const NnArray *arguments,
                        size_t argumentCount, NnArray *results,
                        size_t resultCount);

/// The same for a function of a GPU, but a result that is not donated stays
/// there. Its `data` must be null, and is set to that device's memory for
/// `nnArrayFree`.
NnError *nnFunctionCallOnDevice(NnFunction *function, const NnArray *arguments,
                                size_t argumentCount, NnArray *results,
                                size_t resultCount);

typedef bool (*NnShouldStop)(void *userData);

/// The same, but a call on the CPU consults `shouldStop`, on this thread, about
/// ten times a second. If that returns true, the call ends with
/// `NN_ERROR_INTERRUPTED`, and its results and donated arguments may be partly
/// overwritten. The function can be called again, even from `shouldStop`.
NnError *nnFunctionCallUntil(NnFunction *function, const NnArray *arguments,
                             size_t argumentCount, NnArray *results,
                             size_t resultCount, NnShouldStop shouldStop,
                             void *userData);

/// What a call on the CPU asks of its caller, on the caller's thread. Any may
/// be null.
typedef struct NnCallHooks {
  NnShouldStop shouldStop;
  /// Gives the memory of a large static result whose `data` is null, or else
  /// null. A frugal function asks just before it first writes there.
  void *(*allocateResult)(void *userData, size_t position);
  /// A frugal function has read this large argument for the last time.
  void (*releaseArgument)(void *userData, size_t position);
  void *userData;
} NnCallHooks;

/// The same again, with all the hooks.
NnError *nnFunctionCallWith(NnFunction *function, const NnArray *arguments,
                            size_t argumentCount, NnArray *results,
                            size_t resultCount, const NnCallHooks *hooks);

/// Frees what waits to serve later calls: arenas, and recycled memory.
void nnReleaseMemory(void);

/// All functions share their worker threads. This sets how many, the caller's
/// included, run a kernel. 0 means one for each usable processor.
NnError *nnSetThreadCount(int count);

/// Runs the kernels of later calls on the application's threads instead. It may
/// be entered by several calls at once. Null restores the default.
void nnSetParallelFor(NnParallelFor parallelFor, void *userData);

/// The same for one function, whatever the process's setting. No call of the
/// function may be running.
void nnFunctionSetParallelFor(NnFunction *function, NnParallelFor parallelFor,
                              void *userData);

#ifdef __cplusplus
}
#endif

#endif // NN_C_FUNCTION_H
