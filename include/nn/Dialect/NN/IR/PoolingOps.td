//===- PoolingOps.td - Pools and their derivatives ---------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_POOLINGOPS_TD
#define NN_DIALECT_NN_IR_POOLINGOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

class NN_WindowPoolOp<string mnemonic>
    : NN_TensorOp<mnemonic, [NN_PoolOpInterface]> {
  let arguments = (ins NN_FloatTensor:$input, DenseI64ArrayAttr:$window,
                       NN_IntsOrEmpty:$strides, NN_IntsOrEmpty:$padding,
                       NN_LayoutOrDefault:$layout);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<"$input `window` `=` $window",
    [NN_StridesClause, NN_PaddingClause, NN_LayoutClause]>.value;
  let extraClassDeclaration = "PoolGeometryAttr getGeometry();";
}

def NN_AvgPoolOp : NN_WindowPoolOp<"avg_pool"> {
  let summary = "Mean of each window";
  let description = [{
    Window `p` covers `[p * stride - before, p * stride - before + window)` on
    each of one to three spatial axes. `strides` defaults to `window`. Padding
    is not counted.

    - The padded input holds at least one window, and no window lies wholly in
      the padding.
    - The result's extent is `(in + before + after - window) / stride + 1`,
      rounded down.

    ```mlir
    func.func @avg_pool(%x: tensor<1x3x8x8xf32>) -> tensor<1x3x4x4xf32> {
      %y = nn.avg_pool %x window = [3, 3] strides = [2, 2] padding = [1, 1, 1, 1]
          : (tensor<1x3x8x8xf32>) -> tensor<1x3x4x4xf32>
      return %y : tensor<1x3x4x4xf32>
    }
    ```
  }];
}

def NN_MaxPoolOp : NN_WindowPoolOp<"max_pool"> {
  let summary = "Maximum of each window";
  let description = [{
    The windows and constraints are those of `nn.avg_pool`. Padding never wins
    and a NaN always does. The gradient goes to the first maximum.

    ```mlir
    func.func @max_pool(%x: tensor<1x8x8x3xf32>) -> tensor<1x4x4x3xf32> {
      %y = nn.max_pool %x window = [2, 2] layout = channels_last : (tensor<1x8x8x3xf32>) -> tensor<1x4x4x3xf32>
      return %y : tensor<1x4x4x3xf32>
    }
    ```
  }];
}

class NN_AdaptivePoolOp<string mnemonic>
    : NN_TensorOp<mnemonic, [NN_PoolOpInterface]> {
  let arguments = (ins
    NN_FloatTensor:$input, Variadic<Index>:$sizes,
    DefaultValuedAttr<NN_AdaptiveWindowsAttr,
                      "::mlir::nn::AdaptiveWindows::Uniform">:$windows,
    NN_LayoutOrDefault:$layout);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<"$input",
    ["`windows` `=` `` $windows", NN_LayoutClause, NN_SizesClause]>.value;
  let extraClassDeclaration = [{
    PoolGeometryAttr getGeometry() {
      return PoolGeometryAttr::get(getContext(), getWindows());
    }
  }];
}

def NN_AdaptiveAvgPoolOp : NN_AdaptivePoolOp<"adaptive_avg_pool"> {
  let summary = "Means of windows that fit a given result size";
  let description = [{
    Pools each of one to three spatial axes from extent `I` to the extent `O`
    of the result type. `windows` says what window `p` covers:

    | `windows` | Start | End | As in |
    |---|---|---|---|
    | `uniform` (default) | `p * floor(I/O)` | `I - (O - 1 - p) * floor(I/O)` | MegEngine |
    | `covering` | `floor(p * I/O)` | `ceil((p + 1) * I/O)` | PyTorch, Paddle |

    - `I` and `O` are positive. Uniform windows need `O <= I`.

    ```mlir
    func.func @adaptive_avg_pool(%x: tensor<1x3x?x?xf32>) -> tensor<1x3x2x2xf32> {
      %y = nn.adaptive_avg_pool %x : (tensor<1x3x?x?xf32>) -> tensor<1x3x2x2xf32>
      return %y : tensor<1x3x2x2xf32>
    }
    ```
  }];
}

def NN_AdaptiveMaxPoolOp : NN_AdaptivePoolOp<"adaptive_max_pool"> {
  let summary = "Maxima of windows that fit a given result size";
  let description = [{
    The windows and constraints are those of `nn.adaptive_avg_pool`. A NaN
    wins, and the gradient goes to the first maximum.

    ```mlir
    func.func @adaptive_max_pool(%x: tensor<1x3x11xf32>, %n: index) -> tensor<1x3x?xf32> {
      %y = nn.adaptive_max_pool %x windows = covering sizes(%n) : (tensor<1x3x11xf32>, index) -> tensor<1x3x?xf32>
      return %y : tensor<1x3x?xf32>
    }
    ```
  }];
}

class NN_PoolDerivativeOp<string mnemonic, dag operands, string head,
                          list<string> clauses = [NN_SizesClause]>
    : NN_TensorOp<mnemonic, [NN_PoolOpInterface]> {
  let arguments = !con(operands, (ins NN_PoolGeometryAttr:$geometry,
                                      NN_LayoutOrDefault:$layout));
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<head # " `geometry` `=` $geometry",
                                 [NN_LayoutClause] # clauses>.value;
}

def NN_AvgPoolAdjointOp : NN_PoolDerivativeOp<"avg_pool_adjoint",
    (ins NN_FloatTensor:$output_grad, Variadic<Index>:$sizes), "$output_grad"> {
  let summary = "Internal: the transpose of an average pool";
  let description = [{
    Spreads each element evenly over its window. The result type is that of the
    pool's input.

    ```mlir
    func.func @avg_pool_adjoint(%dy: tensor<1x3x2xf32>) -> tensor<1x3x7xf32> {
      %dx = nn.avg_pool_adjoint %dy geometry = <covering> : (tensor<1x3x2xf32>) -> tensor<1x3x7xf32>
      return %dx : tensor<1x3x7xf32>
    }
    ```
  }];
}

def NN_PoolArgmaxOp : NN_PoolDerivativeOp<"pool_argmax",
    (ins NN_FloatTensor:$input, Variadic<Index>:$sizes), "$input"> {
  let summary = "Internal: which tap of each window holds its maximum";
  let description = [{
    Names the first maximum, a NaN winning. Given these taps, a max pool is the
    linear op `nn.pool_select`.

    ```mlir
    func.func @pool_argmax(%x: tensor<1x3x8xf32>) -> tensor<1x3x4xi32> {
      %taps = nn.pool_argmax %x geometry = <window = [2], strides = [2], padding = [0, 0]>
          : (tensor<1x3x8xf32>) -> tensor<1x3x4xi32>
      return %taps : tensor<1x3x4xi32>
    }
    ```
  }];
  let results = (outs NN_I32Tensor:$result);
}

def NN_PoolSelectOp : NN_PoolDerivativeOp<"pool_select",
    (ins NN_FloatTensor:$input, NN_I32Tensor:$taps), "$input `,` $taps", []> {
  let summary = "Internal: takes a given tap from each window";
  let description = [{
    `taps` comes from an `nn.pool_argmax` of the same geometry.

    ```mlir
    func.func @pool_select(%x: tensor<1x3x8xf32>, %taps: tensor<1x3x4xi32>) -> tensor<1x3x4xf32> {
      %y = nn.pool_select %x, %taps geometry = <uniform> : (tensor<1x3x8xf32>, tensor<1x3x4xi32>) -> tensor<1x3x4xf32>
      return %y : tensor<1x3x4xf32>
    }
    ```
  }];
}

def NN_PoolScatterOp : NN_PoolDerivativeOp<"pool_scatter",
    (ins NN_FloatTensor:$output_grad, NN_I32Tensor:$taps,
         Variadic<Index>:$sizes), "$output_grad `,` $taps"> {
  let summary = "Internal: adds each element to a given tap of its window";
  let description = [{
    The transpose of `nn.pool_select`, whose input type it gives.

    ```mlir
    func.func @pool_scatter(%dy: tensor<1x3x4xf32>, %taps: tensor<1x3x4xi32>) -> tensor<1x3x8xf32> {
      %dx = nn.pool_scatter %dy, %taps geometry = <uniform> : (tensor<1x3x4xf32>, tensor<1x3x4xi32>) -> tensor<1x3x8xf32>
      return %dx : tensor<1x3x8xf32>
    }
    ```
  }];
}

#endif // NN_DIALECT_NN_IR_POOLINGOPS_TD
