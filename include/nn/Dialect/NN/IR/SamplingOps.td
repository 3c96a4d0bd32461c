//===- SamplingOps.td - Bilinear sampling layers -----------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_SAMPLINGOPS_TD
#define NN_DIALECT_NN_IR_SAMPLINGOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

class NN_ShiftOp<string mnemonic, dag operands, string head,
                 list<string> clauses = [], dag attributes = (ins)>
    : NN_TensorOp<mnemonic> {
  let arguments = !con(operands, (ins NN_IntsOrEmpty:$strides,
    NN_IntsOrEmpty:$padding, NN_LayoutOrDefault:$layout), attributes);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<head,
    [NN_StridesClause, NN_PaddingClause, NN_LayoutClause] # clauses>.value;
  let extraClassDeclaration = [{
    /// Returns the clauses, with every default filled in, as those of a 1x1
    /// convolution: it visits the pixels that a shift of zero does.
    ConvGeometry getGeometry() {
      return ConvGeometry::get(2, getLayout(), getStrides(), getPadding());
    }
  }];
}

def NN_ActiveShiftOp : NN_ShiftOp<"active_shift",
    (ins NN_FloatTensor:$input, NN_FloatTensor:$shift), "$input `,` $shift",
    ["`normalize_gradient` $normalize_gradient"],
    (ins UnitAttr:$normalize_gradient)> {
  let summary = "Moves each channel by a learned, real offset";
  let description = [{
    Samples bilinearly, taps outside the image being zero:

    ```
    result[n, c, i, j] = input[n, c, i * sh - top + shift[1, c], j * sw - left + shift[0, c]]
    ```

    At a whole pixel the slope is the one to the right. `normalize_gradient`
    scales each channel's shift gradient to unit length and leaves zero alone
    (Jeon and Kim, 2018). It is a training rule for first-order reverse mode:
    any other derivative through it is an error.

    - `input` has two spatial axes, and `shift` is `[2, C]`, x first.
    - The result's extent is `(in + before + after - 1) / stride + 1`.

    ```mlir
    func.func @active_shift(%x: tensor<8x6x4x5xf32>, %shift: tensor<2x6xf32>) -> tensor<8x6x2x3xf32> {
      %y = nn.active_shift %x, %shift strides = [2, 2] normalize_gradient
          : (tensor<8x6x4x5xf32>, tensor<2x6xf32>) -> tensor<8x6x2x3xf32>
      return %y : tensor<8x6x2x3xf32>
    }
    ```
  }];
}

def NN_ShiftTapsOp : NN_ShiftOp<"shift_taps",
    (ins NN_FloatTensor:$input, NN_FloatTensor:$weights, NN_I64Tensor:$offsets),
    "$input `,` $weights `,` $offsets"> {
  let summary = "Internal: active shift, given its taps' weights and offsets";
  let description = [{
    The part of `nn.active_shift` that is linear in each float operand. Taps
    outside the image are zero.

    ```
    result[n, c, i, j] = sum over dy, dx of weights[dy, dx, c] *
        input[n, c, i * sh - top + offsets[1, c] + dy, j * sw - left + offsets[0, c] + dx]
    ```

    - `weights` is `[2, 2, C]`. `offsets` is `[2, C]`, each within 2^30 of zero.

    ```mlir
    func.func @shift_taps(%x: tensor<1x6x4x4xf32>, %w: tensor<2x2x6xf32>, %o: tensor<2x6xi64>) -> tensor<1x6x4x4xf32> {
      %y = nn.shift_taps %x, %w, %o : (tensor<1x6x4x4xf32>, tensor<2x2x6xf32>, tensor<2x6xi64>) -> tensor<1x6x4x4xf32>
      return %y : tensor<1x6x4x4xf32>
    }
    ```
  }];
}

def NN_ShiftTapsInputGradOp : NN_ShiftOp<"shift_taps_input_grad",
    (ins NN_FloatTensor:$output_grad, NN_FloatTensor:$weights,
         NN_I64Tensor:$offsets, Variadic<Index>:$sizes),
    "$output_grad `,` $weights `,` $offsets", [NN_SizesClause]> {
  let summary = "Internal: the adjoint of nn.shift_taps in its input";
  let description = [{
    The clauses are those of `nn.shift_taps`, whose input type it gives.

    ```mlir
    func.func @shift_taps_input_grad(%dy: tensor<1x6x2x2xf32>, %w: tensor<2x2x6xf32>, %o: tensor<2x6xi64>) -> tensor<1x6x4x3xf32> {
      %dx = nn.shift_taps_input_grad %dy, %w, %o strides = [2, 2]
          : (tensor<1x6x2x2xf32>, tensor<2x2x6xf32>, tensor<2x6xi64>) -> tensor<1x6x4x3xf32>
      return %dx : tensor<1x6x4x3xf32>
    }
    ```
  }];
}

def NN_ShiftTapsWeightGradOp : NN_ShiftOp<"shift_taps_weight_grad",
    (ins NN_FloatTensor:$input, NN_FloatTensor:$output_grad,
         NN_I64Tensor:$offsets), "$input `,` $output_grad `,` $offsets"> {
  let summary = "Internal: the adjoint of nn.shift_taps in its weights";
  let description = [{
    The clauses are those of `nn.shift_taps`. The result is `[2, 2, C]`.

    ```mlir
    func.func @shift_taps_weight_grad(%x: tensor<1x6x4x4xf32>, %dy: tensor<1x6x4x4xf32>, %o: tensor<2x6xi64>) -> tensor<2x2x6xf32> {
      %dw = nn.shift_taps_weight_grad %x, %dy, %o
          : (tensor<1x6x4x4xf32>, tensor<1x6x4x4xf32>, tensor<2x6xi64>) -> tensor<2x2x6xf32>
      return %dw : tensor<2x2x6xf32>
    }
    ```
  }];
}

def NN_NormalizeGradientOp
    : NN_ShapedOp<"normalize_gradient", [SameOperandsAndResultType]> {
  let summary = "Internal: identity that carries active shift's training rule";
  let description = [{
    Gives `input`, which is `[2, C]`. Its derivative scales each column of the
    gradient to unit length. Once marked `differentiated` it has no derivative,
    so asking for a second one is an error.

    ```mlir
    func.func @normalize_gradient(%shift: tensor<2x6xf32>) -> tensor<2x6xf32> {
      %same = nn.normalize_gradient %shift : tensor<2x6xf32>
      return %same : tensor<2x6xf32>
    }
    ```
  }];
  let arguments = (ins NN_FloatTensor:$input, UnitAttr:$differentiated);
  // Layers that share a shift normalize their gradients separately. A result
  // that counts as fresh is never merged or hoisted, yet goes away if unused.
  let results = (outs Res<NN_FloatTensor, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    $input (`differentiated` $differentiated^)? attr-dict `:` type($result)
  }];
}

def NN_SpatialTransformerGridOp : NN_TensorOp<"spatial_transformer_grid"> {
  let summary = "Sampling positions under an affine map";
  let description = [{
    `result[n, :, i, j] = theta[n] * (x[j], y[i], 1)`, where `x` and `y` run
    evenly from -1 to 1. An extent of 1 sits at -1.

    - `theta` is `[B, 2, 3]`. The result is `[B, 2, H, W]`, x first, and its
      type chooses `H` and `W`.

    ```mlir
    func.func @spatial_transformer_grid(%theta: tensor<?x2x3xf32>) -> tensor<?x2x14x14xf32> {
      %grid = nn.spatial_transformer_grid %theta : (tensor<?x2x3xf32>) -> tensor<?x2x14x14xf32>
      return %grid : tensor<?x2x14x14xf32>
    }
    ```
  }];
  let arguments = (ins NN_FloatTensor:$theta, Variadic<Index>:$sizes);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<"$theta", [NN_SizesClause]>.value;
}

def NN_SpatialTransformerGridAdjointOp
    : NN_TensorOp<"spatial_transformer_grid_adjoint"> {
  let summary = "Internal: the transpose of nn.spatial_transformer_grid";
  let description = [{
    Takes `[B, 2, H, W]` to `[B, 2, 3]`.

    ```mlir
    func.func @spatial_transformer_grid_adjoint(%dgrid: tensor<4x2x5x5xf32>) -> tensor<4x2x3xf32> {
      %dtheta = nn.spatial_transformer_grid_adjoint %dgrid : (tensor<4x2x5x5xf32>) -> tensor<4x2x3xf32>
      return %dtheta : tensor<4x2x3xf32>
    }
    ```
  }];
  let arguments = (ins NN_FloatTensor:$output_grad);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<"$output_grad">.value;
}

def NN_SpatialTransformerSamplerOp
    : NN_TensorOp<"spatial_transformer_sampler"> {
  let summary = "Samples an image bilinearly at given positions";
  let description = [{
    `result[n, c, i, j]` is `input[n, c]` at `(x, y) = grid[n, :, i, j]`, where
    -1 and 1 are the centres of the corner pixels. Taps outside the image are
    zero, and a NaN coordinate gives NaN.

    - `input` is `[B, C, H, W]` and `grid` is `[B, 2, h, w]`. The result is
      `[B, C, h, w]`.

    ```mlir
    func.func @spatial_transformer_sampler(%x: tensor<4x3x9x9xf32>, %grid: tensor<4x2x5x5xf32>) -> tensor<4x3x5x5xf32> {
      %y = nn.spatial_transformer_sampler %x, %grid : (tensor<4x3x9x9xf32>, tensor<4x2x5x5xf32>) -> tensor<4x3x5x5xf32>
      return %y : tensor<4x3x5x5xf32>
    }
    ```
  }];
  let arguments = (ins NN_FloatTensor:$input, NN_FloatTensor:$grid);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<"$input `,` $grid">.value;
}

def NN_SpatialTransformerSamplerAdjointOp
    : NN_TensorOp<"spatial_transformer_sampler_adjoint"> {
  let summary = "Internal: both gradients of nn.spatial_transformer_sampler";
  let description = [{
    The results are shaped like `input` and `grid`.

    ```mlir
    func.func @spatial_transformer_sampler_adjoint(%x: tensor<4x3x9x9xf32>, %grid: tensor<4x2x5x5xf32>,
                                                   %dy: tensor<4x3x5x5xf32>) -> tensor<4x2x5x5xf32> {
      %dx, %dgrid = nn.spatial_transformer_sampler_adjoint %x, %grid, %dy
          : (tensor<4x3x9x9xf32>, tensor<4x2x5x5xf32>, tensor<4x3x5x5xf32>) -> (tensor<4x3x9x9xf32>, tensor<4x2x5x5xf32>)
      return %dgrid : tensor<4x2x5x5xf32>
    }
    ```
  }];
  let arguments = (ins NN_FloatTensor:$input, NN_FloatTensor:$grid,
                       NN_FloatTensor:$output_grad);
  let results = (outs NN_FloatTensor:$input_grad, NN_FloatTensor:$grid_grad);
  let assemblyFormat = NN_Format<"$input `,` $grid `,` $output_grad">.value;
}

#endif // NN_DIALECT_NN_IR_SAMPLINGOPS_TD
