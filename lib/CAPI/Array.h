//===- Array.h - Memory that passes to the application ----------*- C++ -*-===//

#ifndef NN_LIB_CAPI_ARRAY_H
#define NN_LIB_CAPI_ARRAY_H

#include "nn-c/Array.h"

#include "llvm/Support/Error.h"

namespace mlir::nn::capi {

/// Returns CPU memory for `nnArrayFree`.
llvm::Expected<void *> allocateOnHost(int64_t bytes);

/// The same in any place. A device needs `Resource::Devices`.
llvm::Expected<void *> allocateIn(NnTarget place, int64_t bytes);

} // namespace mlir::nn::capi

#endif // NN_LIB_CAPI_ARRAY_H
