//===- Conversions.h - Between the C types and the compiler's ---*- C++ -*-===//

#ifndef NN_LIB_CAPI_CONVERSIONS_H
#define NN_LIB_CAPI_CONVERSIONS_H

#include "nn-c/Program.h"
#include "nn/Execution/Compile/Target.h"
#include "nn/Execution/Tensors/HostTensor.h"

#include "llvm/Support/Error.h"

namespace mlir::nn::capi {

llvm::Expected<TargetOptions>
getTargetOptions(NnTarget target, NnCudnnMode cudnn = NN_CUDNN_AUTO,
                 NnTf32Mode tf32 = NN_TF32_NONE);

NnArrayType getArrayType(const TensorSpec &spec);

/// Fails unless an array can have `type`.
llvm::Expected<TensorSpec> getSpec(const NnArrayType &type);

/// Returns -1 if an extent is negative, or if the size overflows.
int64_t getByteSize(const NnArrayType &type);

} // namespace mlir::nn::capi

#endif // NN_LIB_CAPI_CONVERSIONS_H
