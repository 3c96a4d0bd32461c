//===- Profile.h - Watching kernels and compilations --------------*- C -*-===//

#ifndef NN_C_PROFILE_H
#define NN_C_PROFILE_H

#include "nn-c/Function.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A place in a function that launches a kernel. The strings last as long as
/// the function.
typedef struct NnKernel {
  /// Equal kernels share a name.
  const char *name;
  /// Their extents, as in "32x64 over ?".
  const char *loops;
  /// The costliest op that went into it, and its place. They may be "".
  const char *op;
  NnLocation location;
} NnKernel;

/// 0 unless the function was compiled with `profile`.
size_t nnFunctionGetKernelCount(const NnFunction *function);
NnKernel nnFunctionGetKernel(const NnFunction *function, size_t index);

typedef struct NnLaunch {
  double seconds, operations, bytes;
} NnLaunch;

/// Runs on the calling thread before a kernel, with a null `launch`, and after.
typedef void (*NnKernelObserver)(size_t kernel, const NnLaunch *launch,
                                 void *userData);

/// No call of the function may be running.
void nnFunctionSetKernelObserver(NnFunction *function,
                                 NnKernelObserver observer, void *userData);

/// `stage` names the pass that is running. If it returns true, the compiler
/// stops after that pass, with `NN_ERROR_INTERRUPTED`.
typedef bool (*NnCompilerWatch)(const char *stage, void *userData);

/// Has this thread consult `watch` about ten times a second while it waits for
/// the compiler. Null ends that. `watch` must not compile.
void nnSetCompilerWatch(NnCompilerWatch watch, void *userData);

#ifdef __cplusplus
}
#endif

#endif // NN_C_PROFILE_H
