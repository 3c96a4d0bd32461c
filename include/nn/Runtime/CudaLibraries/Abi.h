//===- Abi.h - What compiled code asks of cuDNN or cuBLAS ---------*- C -*-===//
//
// Internal: only generated code uses this, along with nn/Runtime/Cuda/Abi.h.
//
//===----------------------------------------------------------------------===//

#ifndef NN_RUNTIME_CUDALIBRARIES_ABI_H
#define NN_RUNTIME_CUDALIBRARIES_ABI_H

#include "nn/Runtime/Abi.h"

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// `nn_library.call` lists the operands of each.
typedef enum NnRoutine {
  NN_MATMUL,
  NN_CONV,
  NN_CONV_INPUT_GRAD,
  NN_CONV_FILTER_GRAD,
  NN_GRID,
  NN_GRID_ADJOINT,
  NN_SAMPLER,
  NN_SAMPLER_ADJOINT,
} NnRoutine;

typedef enum NnFloatType { NN_F16, NN_BF16, NN_F32, NN_F64 } NnFloatType;

#define NN_MAX_LIBRARY_OPERANDS 5

/// All that is known of a call at compile time. Every field is an `int64_t`, so
/// that generated code can hold it as an array.
typedef struct NnLibraryCall {
  int64_t routine;
  /// Of the inputs, and of the outputs.
  int64_t floatType, resultType;
  /// Whether f32 may be multiplied as TF32, and whether plans are timed.
  int64_t tf32, tune;
  int64_t inputCount, outputCount;
  int64_t ranks[NN_MAX_LIBRARY_OPERANDS];

  int64_t transposeLhs, transposeRhs, relu;

  int64_t channelsLast, groups;
  int64_t strides[3], padding[6], dilations[3];
} NnLibraryCall;

/// Whether the libraries are installed, and take `call` on operands of these
/// extents. Their data is not looked at.
int64_t nnRtCudaAcceptsCall(NnContext *context, const NnLibraryCall *call,
                            const NnTensor *operands);

/// Queues `call` on the stream of a CUDA context. `operands` has the inputs,
/// then the outputs. A failure is recorded with `location`.
void nnRtCudaCallLibrary(NnContext *context, const char *location,
                         const NnLibraryCall *call, const NnTensor *operands);

#ifdef __cplusplus
}
#endif

#endif // NN_RUNTIME_CUDALIBRARIES_ABI_H
