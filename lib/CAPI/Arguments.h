//===- Arguments.h - Whether arrays suit a function -------------*- C++ -*-===//

#ifndef NN_LIB_CAPI_ARGUMENTS_H
#define NN_LIB_CAPI_ARGUMENTS_H

#include "Function.h"

namespace mlir::nn::capi {

bool fits(const NnArrayType &given, const NnArrayType &wanted);

/// Returns null if a call may go ahead.
NnError *checkArguments(const NnFunction &function, ArrayRef<NnArray> arguments,
                        size_t resultCount);

/// The array as compiled code sees it.
NnTensor viewOf(const NnArray &array);

} // namespace mlir::nn::capi

#endif // NN_LIB_CAPI_ARGUMENTS_H
