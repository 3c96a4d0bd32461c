//===- ConvolutionOps.td - Convolutions and products -------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_CONVOLUTIONOPS_TD
#define NN_DIALECT_NN_IR_CONVOLUTIONOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

class NN_ConvolutionOp<string mnemonic, dag operands, string head,
                       list<string> clauses, list<Trait> traits = []>
    : NN_TensorOp<mnemonic,
                  traits # [DeclareOpInterfaceMethods<NN_ConvOpInterface>]> {
  let arguments = !con(operands, (ins
    NN_IntsOrEmpty:$strides, NN_IntsOrEmpty:$padding, NN_IntsOrEmpty:$dilations,
    NN_IntOr<"1">:$groups, NN_LayoutOrDefault:$layout));
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<head, clauses # [
    NN_StridesClause, NN_PaddingClause, "`dilations` `=` $dilations",
    "`groups` `=` $groups", NN_LayoutClause]>.value;
}

def NN_ConvOp : NN_ConvolutionOp<"conv",
    (ins NN_FloatTensor:$input, NN_FloatTensor:$filter,
         Optional<NN_FloatTensor>:$bias),
    "$input `,` $filter", [NN_BiasClause]> {
  let summary = "Convolution over one to three spatial axes";
  let description = [{
    A cross-correlation. For output channel `o` in group `g`, with `p` and `k`
    ranging over all spatial axes and taps in the padding being zero:

    ```
    result[n, o, p] = bias[o] + sum over i, k of
        filter[o, i, k] * input[n, g * I/groups + i, p * stride + k * dilation - before]
    ```

    - `filter` is `[O, I/groups, k...]` in both layouts, and static. `groups`
      divides `O`, and `bias` is `[O]`.
    - Strides, dilations and taps are positive; padding is not negative.
    - The padded input holds at least one window, which spans
      `(k - 1) * dilation + 1`. The result's extent is
      `(in + before + after - span) / stride + 1`, rounded down.

    ```mlir
    func.func @conv(%x: tensor<?x8x9x9xf32>, %w: tensor<6x4x3x3xf32>, %b: tensor<6xf32>) -> tensor<?x6x5x4xf32> {
      %y = nn.conv %x, %w bias(%b) strides = [2, 2] padding = [1, 1, 0, 1] groups = 2
          : (tensor<?x8x9x9xf32>, tensor<6x4x3x3xf32>, tensor<6xf32>) -> tensor<?x6x5x4xf32>
      return %y : tensor<?x6x5x4xf32>
    }
    ```
  }];
  let builders = [
    OpBuilder<(ins "Value":$input, "Value":$filter,
                   "const ConvGeometry &":$geometry)>,
    OpBuilder<(ins "Type":$type, "Value":$input, "Value":$filter,
                   "const ConvGeometry &":$geometry)>
  ];
}

def NN_ConvTransposeOp : NN_ConvolutionOp<"conv_transpose",
    (ins NN_FloatTensor:$input, NN_FloatTensor:$filter,
         Optional<NN_FloatTensor>:$bias, Variadic<Index>:$sizes),
    "$input `,` $filter", [NN_BiasClause, NN_SizesClause],
    [AttrSizedOperandSegments]> {
  let summary = "Transposed convolution";
  let description = [{
    The adjoint of `nn.conv` in its input, plus `bias`. The filter and the
    clauses are those of that convolution: it would take a tensor of the result
    type to one shaped like `input`.

    - A stride maps several extents to one, so the result type chooses the
      spatial extents; `sizes` gives those that are `?`.
    - `bias` has one element for each channel of the result.

    ```mlir
    func.func @conv_transpose(%y: tensor<2x4x4x4xf32>, %w: tensor<4x3x3x3xf32>) -> tensor<2x3x8x7xf32> {
      %x = nn.conv_transpose %y, %w strides = [2, 2] padding = [1, 1, 1, 1]
          : (tensor<2x4x4x4xf32>, tensor<4x3x3x3xf32>) -> tensor<2x3x8x7xf32>
      return %x : tensor<2x3x8x7xf32>
    }
    ```
  }];
  let builders = [
    OpBuilder<(ins "Type":$type, "Value":$input, "Value":$filter,
                   "const ConvGeometry &":$geometry,
                   CArg<"ValueRange", "{}">:$sizes)>
  ];
}

def NN_ConvFilterGradOp : NN_ConvolutionOp<"conv_filter_grad",
    (ins NN_FloatTensor:$input, NN_FloatTensor:$output_grad),
    "$input `,` $output_grad", []> {
  let summary = "Internal: the adjoint of a convolution in its filter";
  let description = [{
    The result type is the filter's, and the clauses are the convolution's.

    ```mlir
    func.func @conv_filter_grad(%x: tensor<?x3x9xf32>, %dy: tensor<?x4x5xf32>) -> tensor<4x3x3xf32> {
      %dw = nn.conv_filter_grad %x, %dy dilations = [2]
          : (tensor<?x3x9xf32>, tensor<?x4x5xf32>) -> tensor<4x3x3xf32>
      return %dw : tensor<4x3x3xf32>
    }
    ```
  }];
  let builders = [
    OpBuilder<(ins "Type":$type, "Value":$input, "Value":$outputGrad,
                   "const ConvGeometry &":$geometry)>
  ];
}

def NN_ConvLstmOp : NN_TensorOp<"conv_lstm", [AttrSizedOperandSegments]> {
  let summary = "Convolutional LSTM over a batch of sequences";
  let description = [{
    For each frame `x` of `input`, starting from `initial(%h, %c)` or zeros:

    ```
    i, f, o, g = split(conv(concat(x, h), filter) + bias)
    c = sigmoid(f + forget_bias) * c + sigmoid(i) * tanh(g)
    h = sigmoid(o) * tanh(c)
    ```

    The results are every `h`, the last `h` and the last `c`. The convolution
    pads to keep the frame's size; an odd pixel goes after. `forget_bias`
    defaults to 1. Past a sequence's length the state is frozen and the outputs
    repeat it; frames there have no effect, even if NaN.

    - `input` is `[B, T, H, W, C]`, and each state is `[B, H, W, F]`.
    - `filter` is `[4F, C + F, kh, kw]` and static; `bias` is `[4F]`.
    - `lengths` is `[B]`, with values in `[0, T]`.

    ```mlir
    func.func @conv_lstm(%x: tensor<2x5x8x8x1xf32>, %w: tensor<16x5x3x3xf32>, %b: tensor<16xf32>,
                         %n: tensor<2xi64>) -> tensor<2x8x8x4xf32> {
      %all, %h, %c = nn.conv_lstm %x, %w, %b lengths(%n)
          : (tensor<2x5x8x8x1xf32>, tensor<16x5x3x3xf32>, tensor<16xf32>, tensor<2xi64>)
          -> (tensor<2x5x8x8x4xf32>, tensor<2x8x8x4xf32>, tensor<2x8x8x4xf32>)
      return %h : tensor<2x8x8x4xf32>
    }
    ```
  }];
  let arguments = (ins
    NN_FloatTensor:$input, NN_FloatTensor:$filter, NN_FloatTensor:$bias,
    Optional<NN_IndexTensor>:$lengths, Variadic<NN_FloatTensor>:$initial,
    NN_RealOr<"1.0">:$forget_bias);
  let results = (outs NN_FloatTensor:$outputs, NN_FloatTensor:$last_hidden,
                      NN_FloatTensor:$last_cell);
  let assemblyFormat = NN_Format<"$input `,` $filter `,` $bias", [
    "`lengths` `(` $lengths `)`", "`initial` `(` $initial `)`",
    "`forget_bias` `=` $forget_bias"]>.value;
}

def NN_MatmulOp : NN_TensorOp<"matmul"> {
  let summary = "Batched matrix product";
  let description = [{
    `result[..., m, n] = bias[n] + sum over k of lhs[..., m, k] * rhs[..., k, n]`

    - `lhs` and `rhs` have the same rank, at least 2, and equal leading extents.
    - `bias` is `[N]`.

    ```mlir
    func.func @matmul(%x: tensor<?x8xf32>, %w: tensor<8x4xf32>, %b: tensor<4xf32>) -> tensor<?x4xf32> {
      %y = nn.matmul %x, %w bias(%b) : (tensor<?x8xf32>, tensor<8x4xf32>, tensor<4xf32>) -> tensor<?x4xf32>
      return %y : tensor<?x4xf32>
    }
    ```
  }];
  let arguments = (ins NN_FloatTensor:$lhs, NN_FloatTensor:$rhs,
                       Optional<NN_FloatTensor>:$bias);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<"$lhs `,` $rhs", [NN_BiasClause]>.value;
  let builders = [
    OpBuilder<(ins "Value":$lhs, "Value":$rhs), [{
      build($_builder, $_state, lhs.getType(), lhs, rhs, /*bias=*/Value());
      inferResultTypes($_state);
    }]>
  ];
}

#endif // NN_DIALECT_NN_IR_CONVOLUTIONOPS_TD
