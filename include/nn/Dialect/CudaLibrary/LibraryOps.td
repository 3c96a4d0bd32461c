//===- LibraryOps.td - Calls to cuDNN and cuBLAS -----------*- tablegen -*-===//

#ifndef NN_DIALECT_CUDALIBRARY_LIBRARYOPS_TD
#define NN_DIALECT_CUDALIBRARY_LIBRARYOPS_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Library_Dialect : Dialect {
  let name = "nn_library";
  let cppNamespace = "::mlir::nn::library";
  let summary = "Internal: work that is left to a vendor's library";
  let description = [{
    These ops exist only between the stages of a pipeline. They may change in
    any release.
  }];
}

// The values are those of NnRoutine.
def Library_Routine : I32EnumAttr<"Routine", "library routine", [
    I32EnumAttrCase<"Matmul", 0, "matmul">,
    I32EnumAttrCase<"Conv", 1, "conv">,
    I32EnumAttrCase<"ConvInputGrad", 2, "conv_input_grad">,
    I32EnumAttrCase<"ConvFilterGrad", 3, "conv_filter_grad">,
    I32EnumAttrCase<"Grid", 4, "grid">,
    I32EnumAttrCase<"GridAdjoint", 5, "grid_adjoint">,
    I32EnumAttrCase<"Sampler", 6, "sampler">,
    I32EnumAttrCase<"SamplerAdjoint", 7, "sampler_adjoint">]> {
  let cppNamespace = "::mlir::nn::library";
}

def Library_CallOp : Op<Library_Dialect, "call", [
    AttrSizedOperandSegments, DestinationStyleOpInterface,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Runs a routine of cuDNN or cuBLAS";
  let description = [{
    The operands are whole and dense, and laid out as the library wants them:
    tensors at first, and buffers after bufferization. Every element of each
    output is overwritten. No operand may be empty.

    | Routine            | Inputs                   | Outputs                 |
    |--------------------|--------------------------|-------------------------|
    | `matmul`           | lhs, rhs, perhaps a bias | product                 |
    | `conv`             | input, filter            | output                  |
    | `conv_input_grad`  | output_grad, filter      | input_grad              |
    | `conv_filter_grad` | input, output_grad       | filter_grad             |
    | `grid`             | theta                    | grid                    |
    | `grid_adjoint`     | grid_grad                | theta_grad              |
    | `sampler`          | input, grid              | output                  |
    | `sampler_adjoint`  | input, grid, output_grad | input_grad, grid_grad   |

    - `transpose_lhs` and `transpose_rhs` swap an operand's last two axes.
    - The elements have one type, except that a product of f16 or bf16 may be f32.
    - With `relu`, a product that has a bias is then kept from going below zero.
    - `tf32` lets f32 factors be rounded to TF32. With `tune`, the library's
      plans are timed, and not taken in its own order.
    - With `channels_last`, a filter too has its input channels last.
    - A grid is `[B, H, W, 2]`. The sampler takes only finite coordinates that
      are not far outside the image.
  }];
  let arguments = (ins
    Library_Routine:$routine,
    Variadic<ShapedContainerType<[AnyFloat], HasRankPred, "ranked">>:$inputs,
    Variadic<ShapedContainerType<[AnyFloat], HasRankPred, "ranked">>:$outputs,
    UnitAttr:$transpose_lhs, UnitAttr:$transpose_rhs,
    DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$strides,
    DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$padding,
    DefaultValuedAttr<DenseI64ArrayAttr, "{}">:$dilations,
    DefaultValuedAttr<I64Attr, "1">:$groups, UnitAttr:$channels_last,
    UnitAttr:$relu, UnitAttr:$tf32, UnitAttr:$tune);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $routine oilist(`transpose_lhs` $transpose_lhs
                  | `transpose_rhs` $transpose_rhs
                  | `strides` `=` $strides | `padding` `=` $padding
                  | `dilations` `=` $dilations | `groups` `=` $groups
                  | `channels_last` $channels_last | `relu` $relu
                  | `tf32` $tf32 | `tune` $tune)
    `ins` `(` $inputs `:` type($inputs) `)`
    `outs` `(` $outputs `:` type($outputs) `)` attr-dict (`->` type($results)^)?
  }];
  let builders = [
    OpBuilder<(ins "Routine":$routine, "ValueRange":$inputs,
                   "ValueRange":$outputs), [{
      build($_builder, $_state, outputs.getTypes(), routine, inputs, outputs);
    }]>
  ];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return getOutputsMutable();
    }

    /// Returns this call as the runtime takes it.
    NnLibraryCall describe();
  }];
}

def Library_AcceptsOp : Op<Library_Dialect, "accepts", [Pure]> {
  let summary = "Whether a call can run, with the libraries that are installed";
  let description = [{
    `call` has the fields of an `NnLibraryCall`, and `extents` those of each of
    its operands in turn.
  }];
  let arguments = (ins DenseI64ArrayAttr:$call, Variadic<Index>:$extents);
  let results = (outs I1:$result);
  let assemblyFormat = "$call `(` $extents `)` attr-dict";
  let hasVerifier = 1;
}

#endif // NN_DIALECT_CUDALIBRARY_LIBRARYOPS_TD
