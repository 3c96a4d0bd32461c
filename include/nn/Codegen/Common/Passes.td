//===- Passes.td - Code generation shared by all targets ---*- tablegen -*-===//

#ifndef NN_CODEGEN_COMMON_PASSES_TD
#define NN_CODEGEN_COMMON_PASSES_TD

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

def UnifyExtentsPass : Pass<"nn-unify-extents", "::mlir::func::FuncOp"> {
  let summary = "Internal: make equal dynamic extents one value";
  let description = [{
    Takes each extent from where it was first given, through views and loops.
    Checks move above the tensor ops that they do not need, in their own order.
    After a check that two extents are equal, only the earlier is used.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
}

def NormalizeLinalgPass : Pass<"nn-normalize-linalg", "::mlir::func::FuncOp"> {
  let summary = "Internal: fold data movement into indexing maps";
  let description = [{
    Drops unit loops, and folds broadcasts, transposes, splats and unit reshapes
    into the `linalg.generic` ops that read them.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::tensor::TensorDialect"];
}

def FuseProducersPass : Pass<"nn-fuse-producers", "::mlir::func::FuncOp"> {
  let summary = "Internal: compute elementwise values where they are used";
  let description = [{
    An elementwise value is stored only if some user needs it in memory, or if
    recomputing it in each user would cost more than reading it.
  }];
}

def MergeSiblingsPass : Pass<"nn-merge-siblings", "::mlir::func::FuncOp"> {
  let summary = "Internal: make one pass serve ops that walk the same tensor";
  let description = [{
    Merges `linalg.generic` ops that have the same loops and share an operand,
    or feed one another point by point, into one op with several results.
  }];
}

def RematerializePass : Pass<"nn-rematerialize", "::mlir::func::FuncOp"> {
  let summary = "Internal: compute cheap tensors again rather than keep them";
  let description = [{
    Finds where a function holds the most memory. A large tensor that only waits
    there is made again before its next use, if that takes one cheap elementwise
    pass over tensors that are kept anyway. It runs after the last CSE.
  }];
}

def WidenContractionsPass
    : Pass<"nn-widen-contractions", "::mlir::func::FuncOp"> {
  let summary = "Internal: convert the factors of a contraction beforehand";
  let description = [{
    A contraction reads each element many times. Where its factors are narrower
    than its sum, as f16 and bf16 are, each is copied to the wider type once,
    and the tiled schedules see only that type. It runs after the last CSE, so
    that what a backward pass keeps is the narrow tensor and not the copy.
  }];
}

def DecomposePadsPass : Pass<"nn-decompose-pads", "::mlir::func::FuncOp"> {
  let summary = "Internal: turn pads and concatenations into slice insertions";
  let description = [{
    A pad fills only its borders. CSE must not run afterwards: it would share
    the borders of equal pads, and each would have to copy them.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::linalg::LinalgDialect"];
}

def PlanScattersPass : Pass<"nn-plan-scatters", "::mlir::func::FuncOp"> {
  let summary = "Internal: prepare scatters to run in parallel on a GPU";
  let description = [{
    A scatter of single elements that are few enough for one block is left to
    compute and sort its indices by itself. Any other, unless it is tiny, takes
    keys from an `nn.sort`, which scatters with the same indices then share.
  }];
  let options = [
    Option<"atomics", "atomics", "bool", "false",
           "Leave alone those that will run by atomic additions">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::nn::NNDialect",
                           "::mlir::tensor::TensorDialect"];
}

def GroupRowsPass : Pass<"nn-group-rows", "::mlir::func::FuncOp"> {
  let summary = "Internal: join the ops that can run a row at a time on a GPU";
  let description = [{
    Starts from a reduction along rows that fit in registers, and gathers the ops
    that use its totals or the same rows, and those that make the rows. A softmax
    or a layer norm, and its gradient, then reads its operands once. Also joins
    to a scatter the ops that only it uses.
  }];
}

def GroupKernelsPass : Pass<"nn-group-kernels", "::mlir::func::FuncOp"> {
  let summary = "Internal: make the ops of each kernel adjacent";
  let description = [{
    Brings each `tensor.insert_slice` next to the op that computes its source,
    which then writes in place, and each reduction next to its epilogue. Adds a
    copy where a slice must be in memory by itself.
  }];
}

def OutlineKernelsPass : Pass<"nn-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Internal: move each unit of work into a kernel function";
  let description = [{
    A kernel is one `linalg.generic` or `nn.scatter_add`, the elementwise op
    that follows a reduction, and the slices that they read and write. Equal
    kernels share one function.
  }];
  let dependentDialects = ["::mlir::nn::kernel::KernelDialect"];
}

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
  }];
  let options = [
    Option<"separate", "separate", "bool", "false",
           "Allocate each temporary by itself, so that it can be guarded">,
    Option<"gpu", "gpu", "bool", "false",
           "Align for a GPU, and reuse memory late so that kernels can overlap">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::nn::kernel::KernelDialect"];
}

#endif // NN_CODEGEN_COMMON_PASSES_TD
