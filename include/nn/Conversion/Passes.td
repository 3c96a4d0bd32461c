//===- Passes.td - Conversions into and out of nn ----------*- tablegen -*-===//

#ifndef NN_CONVERSION_PASSES_TD
#define NN_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertInputPass : Pass<"nn-convert-input", "::mlir::ModuleOp"> {
  let summary = "Internal: rewrite what other tools emit in the ops that the compiler knows";
  let description = [{
    It runs first in each pipeline, and `--nn-autodiff` does the same to the
    functions that it derives.

    | From | To |
    |---|---|
    | `scf.forall`, `scf.parallel`, `affine.for`, `affine.if` | `scf.for` and `scf.if` |
    | The `index` dialect | `arith` |
    | `linalg.pack` and `unpack` | A pad or a slice, a reshape and a transpose |
    | `tensor.gather` and `scatter` | `linalg.generic` |
    | An input whose map has `mod`, `floordiv` or `ceildiv` | A gather before the op |
    | An output with such a map | Loops over single elements |
    | `bufferization.alloc_tensor` | `tensor.empty`, or the tensor that it copies |
    | `dense_resource` constants | `dense` ones |
    | `vector.print`, `@printMemrefF32` and their like | Loops around `nn.print` |
    | Transform scripts | Nothing: `--transform-interpreter` applies them beforehand |
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::nn::NNDialect",
    "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect"
  ];
}

def ConvertNNToLinalgPass : Pass<"convert-nn-to-linalg"> {
  let summary = "Lower layers and elementwise tensor ops to linalg.generic";
  let description = [{
    Expands composite ops, then turns each op that computes tensor elements into
    `linalg.generic` on tensors: the `nn` ops, `arith` and `math` on tensors,
    named `linalg` ops, and the `tensor` ops that generate elements. `nn.grad`,
    `nn.vjp` and `nn.jvp` must have been derived by `--nn-autodiff`.

    - Every element of a result is written by one iteration of the parallel
      loops. The adjoint of a pool or a shift gathers; a transposed convolution
      is one dense contraction for each position within a stride.
    - Indexing maps are linear. Other reads are `tensor.extract` at clamped
      positions, masked by `arith.select`; a body has no branch.
    - A loop that no operand bounds takes its extent from a `tensor.empty` input
      that is never read.
    - Sums of f16 and bf16 accumulate in f32.

    `nn.checkpoint` and `nn.custom_vjp` are replaced by their bodies. Three `nn`
    ops remain, since linalg has no form for them: `nn.scatter_add`, `nn.assert`,
    and the `nn.barrier` in a checkpoint's derivative, which
    `--nn-erase-barriers` removes. The pass assumes that dynamic extents agree,
    and clamps indices that are out of range; `--nn-insert-checks` beforehand
    makes both errors.
  }];
  let options = [
    Option<"alignShifts", "align-shifts", "bool", "false",
           "Move each channel of an active shift by its whole pixels first. "
           "That takes another pass, but a quarter of the gathers">,
    Option<"keepTransforms", "keep-transforms", "bool", "false",
           "Leave each nn.fft of many short lines to the CPU's schedule for it">
  ];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
    "::mlir::nn::NNDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

#endif // NN_CONVERSION_PASSES_TD
