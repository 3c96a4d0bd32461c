//===- Failure.h - Failing a call from outside its code ---------*- C++ -*-===//

#ifndef NN_RUNTIME_FAILURE_H
#define NN_RUNTIME_FAILURE_H

#include "nn/Runtime/Abi.h"

#include <string>

namespace mlir::nn {

/// Gives the running call this status and text, unless it has already failed.
void setFailure(NnContext *context, NnStatus status, std::string error);

} // namespace mlir::nn

#endif // NN_RUNTIME_FAILURE_H
