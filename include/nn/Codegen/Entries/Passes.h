//===- Passes.h - The functions that callers see ----------------*- C++ -*-===//

#ifndef NN_CODEGEN_ENTRIES_PASSES_H
#define NN_CODEGEN_ENTRIES_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::nn {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "nn/Codegen/Entries/Passes.h.inc"

} // namespace mlir::nn

#endif // NN_CODEGEN_ENTRIES_PASSES_H
