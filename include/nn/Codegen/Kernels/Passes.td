//===- Passes.td - From fused ops to kernels ---------------*- tablegen -*-===//

#ifndef NN_CODEGEN_KERNELS_PASSES_TD
#define NN_CODEGEN_KERNELS_PASSES_TD

include "mlir/Pass/PassBase.td"

def RematerializePass : Pass<"nn-rematerialize", "::mlir::func::FuncOp"> {
  let summary = "Internal: compute cheap tensors again rather than keep them";
  let description = [{
    Finds where a function holds the most memory. A large tensor that only waits
    there is made again before its next use, if that takes one cheap elementwise
    pass over tensors that are kept anyway. It runs after the last CSE.
  }];
}

def NarrowFactorsPass : Pass<"nn-narrow-factors", "::mlir::func::FuncOp"> {
  let summary = "Internal: multiply the bf16 that a contraction's factors came from";
  let description = [{
    A product in bf16 whose sum stays in f32, as it does until a bias is added,
    arrives with both factors extended. This moves the extensions into the
    contraction, past any views, transposes and padding, for a processor that
    multiplies bf16 faster. No value changes.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::tensor::TensorDialect"];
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
  let options = [
    Option<"keepPairs", "keep-pairs", "bool", "false",
           "Leave the bf16 factors that a processor can multiply in pairs">
  ];
}

def BlockRowsPass : Pass<"nn-block-rows", "::mlir::func::FuncOp"> {
  let summary = "Internal: run chains of kernels a block of rows at a time";
  let description = [{
    Finds the axes that run through many ops, across contractions and reshapes.
    Ops that need only the same rows of each other move into one loop over blocks
    that fit the cache. Its trips are independent, and a CPU runs them as tasks.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::scf::SCFDialect"];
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
  let summary = "Internal: prepare scatters to run in parallel over their rows";
  let description = [{
    A scatter takes keys from an `nn.sort`, which those with the same indices
    share, and computes its updates itself. Tiny ones are left alone. So are
    those of narrow rows on a CPU, and on a GPU a block sorts those by itself.
  }];
  let options = [
    Option<"forCpu", "for-cpu", "bool", "false", "Plan for a CPU">,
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

#endif // NN_CODEGEN_KERNELS_PASSES_TD
