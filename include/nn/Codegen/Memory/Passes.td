//===- Passes.td - From tensors to planned buffers ---------*- tablegen -*-===//

#ifndef NN_CODEGEN_MEMORY_PASSES_TD
#define NN_CODEGEN_MEMORY_PASSES_TD

include "mlir/Pass/PassBase.td"

def BufferizePass : Pass<"nn-bufferize", "::mlir::ModuleOp"> {
  let summary = "Internal: give the tensors between kernels buffers";
  let description = [{
    Runs one-shot bufferization on each entry function, then has kernels write
    results and loop-carried values in their final place wherever that is safe.
  }];
  let dependentDialects = ["::mlir::bufferization::BufferizationDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::nn::kernel::KernelDialect",
                           "::mlir::nn::NNDialect"];
}

def PlanMemoryPass : Pass<"nn-plan-memory", "::mlir::func::FuncOp"> {
  let summary = "Internal: place temporaries in one arena";
  let description = [{
    Temporaries of static size get offsets, and share them when their lifetimes
    do not overlap. The others are released after their last use.

    With `frugal-bytes`, so are large temporaries and arguments outside loops,
    and a large result asks for its memory only when it is first written.
  }];
  let options = [
    Option<"separate", "separate", "bool", "false",
           "Allocate each temporary by itself, so that it can be guarded">,
    Option<"frugalBytes", "frugal-bytes", "int64_t", "0",
           "Hold tensors of this size only from their first use to their last">,
    Option<"gpu", "gpu", "bool", "false",
           "Align for a GPU, and reuse memory late so that kernels can overlap">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::nn::kernel::KernelDialect"];
}

#endif // NN_CODEGEN_MEMORY_PASSES_TD
