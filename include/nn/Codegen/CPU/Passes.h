//===- Passes.h - Code generation for CPUs ----------------------*- C++ -*-===//

#ifndef NN_CODEGEN_CPU_PASSES_H
#define NN_CODEGEN_CPU_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::nn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nn/Codegen/CPU/Passes.h.inc"

/// Whether the schedules for a processor multiply bf16 without widening it.
bool pairsBF16(StringRef cpu);

} // namespace mlir::nn

#endif // NN_CODEGEN_CPU_PASSES_H
