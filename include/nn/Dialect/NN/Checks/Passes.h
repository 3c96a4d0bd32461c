//===- Passes.h - Checks at compile time and at run time --------*- C++ -*-===//

#ifndef NN_DIALECT_NN_CHECKS_PASSES_H
#define NN_DIALECT_NN_CHECKS_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::nn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nn/Dialect/NN/Checks/Passes.h.inc"

} // namespace mlir::nn

#endif // NN_DIALECT_NN_CHECKS_PASSES_H
