//===- Passes.h - Fewer passes over memory ----------------------*- C++ -*-===//

#ifndef NN_CODEGEN_FUSION_PASSES_H
#define NN_CODEGEN_FUSION_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::nn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nn/Codegen/Fusion/Passes.h.inc"

} // namespace mlir::nn

#endif // NN_CODEGEN_FUSION_PASSES_H
