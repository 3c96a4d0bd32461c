//===- Passes.td - The functions that callers see ----------*- tablegen -*-===//

#ifndef NN_CODEGEN_ENTRIES_PASSES_TD
#define NN_CODEGEN_ENTRIES_PASSES_TD

include "mlir/Pass/PassBase.td"

def PrepareEntriesPass : Pass<"nn-prepare-entries", "::mlir::ModuleOp"> {
  let summary = "Internal: reject functions that cannot be compiled";
  let description = [{
    Runs once calls are inlined. Reports a call that remains, unless it is to a
    subroutine, a signature that the calling convention cannot pass, and any op
    on tensors that no kernel covers. Scalar arguments and results become
    tensors of rank 0.
  }];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

#endif // NN_CODEGEN_ENTRIES_PASSES_TD
