//===- Passes.td - Passes on the nn graph ------------------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_TRANSFORMS_PASSES_TD
#define NN_DIALECT_NN_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def ExpandCompositesPass : Pass<"nn-expand-composites"> {
  let summary = "Internal: replace composite ops by primitives";
  let description = [{
    Replaces each op that implements `CompositeOpInterface` by its expansion,
    until none is left: biases, norms, softmax and the loss, the bilinear layers,
    `nn.conv_lstm`, attention, the solutions and determinants, `nn.argsort`, the
    random ops and the optimizers. An expansion assumes what `nn-insert-checks`
    checks, so that pass must run first.
  }];
}

def KeepCallsPass : Pass<"nn-keep-calls", "::mlir::ModuleOp"> {
  let summary = "Internal: choose the functions that are not inlined";
  let description = [{
    Marks as `no_inline` each function whose copies would multiply, and unmarks
    those that must be inlined. The marked ones are compiled as subroutines.
  }];
}

def InlineCallsPass : Pass<"nn-inline-calls", "::mlir::ModuleOp"> {
  let summary = "Internal: inline calls into entries and subroutines";
  let description = [{
    Calls to recursive and `no_inline` functions stay. Unlike upstream's
    `inline`, it takes time in proportion to its output.
  }];
}

def InlineHintsPass : Pass<"nn-inline-hints"> {
  let summary = "Internal: replace checkpoints and custom derivatives by their bodies";
  let description = [{
    Once every derivative has been taken, `nn.checkpoint` and `nn.custom_vjp`
    have nothing left to say. What still keeps a recomputation apart from the
    forward pass is an `nn.barrier` on each tensor that it starts from.
  }];
}

def LowerControlFlowPass : Pass<"nn-lower-control-flow"> {
  let summary = "Internal: replace loops and conditionals by branches";
  let description = [{
    Applies the patterns of upstream's `convert-scf-to-cf` from the last op of a
    block to the first. Each moves all that follows it, so upstream's order
    takes quadratic time.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::cf::ControlFlowDialect"];
}

def EraseBarriersPass : Pass<"nn-erase-barriers"> {
  let summary = "Internal: replace each barrier by its input";
  let description = [{
    Runs after the last pass that merges equal computations, and before
    bufferization, so that a barrier costs no copy.
  }];
}

def ChooseLayoutsPass : Pass<"nn-choose-layouts"> {
  let summary = "Internal: put channels last across the whole graph";
  let description = [{
    Rewrites each channels-first convolution, pool and shift, adjoints too, to
    `channels_last`, where a vector of channels is contiguous. The elementwise
    ops, broadcasts, reductions, pads, slices, concatenations and loop-carried
    values connected to them follow. Transposes remain where an image meets
    anything else, such as an argument, a reshape or a result. Filters keep
    their layout. It runs after `--nn-expand-composites`.
  }];
  let options = [
    Option<"spareShifts", "spare-shifts", "bool", "false",
           "Leave a function with a channels-first active shift as it is. On a "
           "GPU a shift coalesces only along a row">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::nn::NNDialect"
  ];
}

def SimplifyPass : Pass<"nn-simplify"> {
  let summary = "Internal: clean up a graph of tensor ops";
  let description = [{
    Canonicalizes, removes loop carries that feed only themselves, hoists loop
    invariants and eliminates common subexpressions. A read never moves above
    its run-time check, or out of a loop that may not run. A broadcast stays in
    its loop, where it fuses into its users.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def WidenSumsPass : Pass<"nn-widen-sums"> {
  let summary = "Internal: keep running sums of f16 and bf16 in f32";
  let description = [{
    Gives f32 accumulators to linalg reductions, to `nn.scatter_add`, and to
    each carry of a loop that the body only adds to, in whole or in slices. The
    last covers the cotangent of a value that a loop captures. Each total is
    rounded once, when it is complete.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"
  ];
}

def WidenRadialBasesPass : Pass<"nn-widen-radial-bases"> {
  let summary = "Internal: multiply Gaussian bases in f64, where subnormals are slow";
  let description = [{
    The tails of `exp(-c * (distance - centre)^2)` are subnormal in f32, and
    Intel's processors take some fifty times as long to multiply those. So a
    matrix product with such a factor becomes an f64 product, as do all its
    derivatives. Its result is rounded once. Other processors are left alone.
  }];
  let options = [
    Option<"cpu", "cpu", "std::string", "\"native\"", "The processor to compile for">
  ];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def StackLoopProductsPass : Pass<"nn-stack-loop-products"> {
  let summary = "Internal: turn a sum of thin products over a loop into one product";
  let description = [{
    A recurrent layer's weight gradient gains a product over a few rows in each
    trip, and so is read and written again each time. This stacks the factors
    instead, and multiplies them once after the loop. It does so only where one
    factor already comes from a stack, so that memory grows at most by a factor.
    A stack that the loop has already is used as it is, and one that the loop fills
    starts empty.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect"
  ];
}

def SizeAttentionPass : Pass<"nn-size-attention"> {
  let summary = "Internal: give each attention without a block size a target's";
  let options = [
    Option<"blockSize", "block-size", "int64_t", "1024",
           "The most queries and keys in a block">
  ];
}

def NameLocationsPass : Pass<"nn-name-locations"> {
  let summary = "Internal: record each op's name in its location";
  let description = [{
    Lets `nn-check-nan` and remarks name an op that has since been expanded or derived.
  }];
}

def RemarksPass : Pass<"nn-remarks", "::mlir::ModuleOp"> {
  let summary = "Have the passes that follow explain their decisions";
  let description = [{
    Each fusion, layout, schedule, recomputation and library call then gives a
    remark at its source line. `--remarks` puts this pass first.
  }];
}

#endif // NN_DIALECT_NN_TRANSFORMS_PASSES_TD
