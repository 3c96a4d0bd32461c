//===- MovementOps.td - Ops that only move data ------------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_MOVEMENTOPS_TD
#define NN_DIALECT_NN_IR_MOVEMENTOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

def NN_TransposeOp : NN_TensorOp<"transpose"> {
  let summary = "Permutes axes";
  let description = [{
    Axis `i` of the result is axis `permutation[i]` of `input`.

    - `permutation` names each axis once.

    ```mlir
    func.func @transpose(%x: tensor<2x3x4xf32>) -> tensor<4x2x3xf32> {
      %y = nn.transpose %x permutation = [2, 0, 1] : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
      return %y : tensor<4x2x3xf32>
    }
    ```
  }];
  let arguments = (ins NN_Tensor:$input, DenseI64ArrayAttr:$permutation);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = NN_Format<"$input `permutation` `=` $permutation">.value;
  let builders = [
    OpBuilder<(ins "Value":$input, "ArrayRef<int64_t>":$permutation), [{
      build($_builder, $_state, input.getType(), input, permutation);
      inferResultTypes($_state);
    }]>
  ];
  let extraClassDeclaration = [{
    /// Returns `permutation` with every axis counted from the front.
    SmallVector<int64_t> getNormalizedPermutation() {
      return normalizeAxes(getPermutation(), getInput().getType().getRank());
    }
  }];
  let hasCanonicalizer = 1;
  let hasFolder = 1;
}

def NN_ReshapeOp : NN_TensorOp<"reshape"> {
  let summary = "Gives the same elements another shape";
  let description = [{
    Keeps the elements in row-major order.

    - The result has as many elements as `input`.
    - `sizes` gives each `?` of the result. It may be left out if there is only
      one and no other extent is 0.

    ```mlir
    func.func @reshape(%x: tensor<?x4x7xf32>) -> tensor<?x28xf32> {
      %y = nn.reshape %x : (tensor<?x4x7xf32>) -> tensor<?x28xf32>
      return %y : tensor<?x28xf32>
    }
    ```
  }];
  let arguments = (ins NN_Tensor:$input, Variadic<Index>:$sizes);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = NN_Format<"$input", [NN_SizesClause]>.value;
  let builders = [
    OpBuilder<(ins "Value":$input, "ArrayRef<OpFoldResult>":$shape)>
  ];
  let hasCanonicalizer = 1;
  let hasFolder = 1;
}

def NN_ExpandLikeOp : NN_TensorOp<"expand_like"> {
  let summary = "Repeats a tensor to the shape of another";
  let description = [{
    Repeats `input` along the result's `axes` or, with `exclude`, along all the
    others: a channel bias is `axes = [1] exclude`. With equal ranks, or with
    no clause, it broadcasts as NumPy does. Only the shape of `like` is used,
    and its gradient is zero.

    - The axes that are not repeated have the extents of `input`, in order.
      Shape `[1]` may stand for a scalar.
    - In NumPy's broadcasting only a static 1 stretches; a `?` must match.

    ```mlir
    func.func @expand_like(%b: tensor<3xf32>, %x: tensor<?x3x8xf32>) -> tensor<?x3x8xf32> {
      %y = nn.expand_like %b, %x axes = [1] exclude : (tensor<3xf32>, tensor<?x3x8xf32>) -> tensor<?x3x8xf32>
      return %y : tensor<?x3x8xf32>
    }
    ```
  }];
  let arguments = (ins NN_Tensor:$input, NN_Tensor:$like, NN_IntsOrEmpty:$axes,
                       UnitAttr:$exclude);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = NN_Format<"$input `,` $like",
    ["`axes` `=` $axes", "`exclude` $exclude"]>.value;
  let extraClassDeclaration = [{
    /// Returns the result axis that each axis of the input becomes, or nothing
    /// for an axis of extent 1 that is stretched or dropped.
    SmallVector<std::optional<int64_t>> getResultAxes();
  }];
}

def NN_BroadcastOp : NN_TensorOp<"broadcast"> {
  let summary = "Internal: repeats a tensor along new axes";
  let description = [{
    Axis `i` of `input` becomes axis `dimensions[i]` of the result, and all
    other axes repeat. It is the transpose of `nn.sum`.

    - `dimensions` increases, and extents match: a 1 does not stretch.

    ```mlir
    func.func @broadcast(%b: tensor<3xf32>, %n: index) -> tensor<?x3xf32> {
      %y = nn.broadcast %b dimensions = [1] sizes(%n) : (tensor<3xf32>, index) -> tensor<?x3xf32>
      return %y : tensor<?x3xf32>
    }
    ```
  }];
  let arguments = (ins NN_Tensor:$input, Variadic<Index>:$sizes,
                       DenseI64ArrayAttr:$dimensions);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = NN_Format<"$input `dimensions` `=` $dimensions",
                                 [NN_SizesClause]>.value;
  let builders = [
    OpBuilder<(ins "Value":$input, "ArrayRef<OpFoldResult>":$shape,
                   "ArrayRef<int64_t>":$dimensions)>
  ];
  let hasCanonicalizer = 1;
  let hasFolder = 1;
}

defvar NN_BatchDimsClause = "`batch_dims` `=` $batch_dims";

def NN_GatherOp : NN_TensorOp<"gather"> {
  let summary = "Takes slices at given indices";
  let description = [{
    `result[a..., j..., c...] = input[a..., indices[j...], c...]`, where
    `indices` stands at `axis` (default 0), as in NumPy's `take`. The first
    `batch_dims` axes (default 0) are shared by `input` and `indices`, so that
    each batch has its own indices.

    - `axis` is not among the batch axes.
    - Each index lies in `[0, extent)`: a negative one is an error.

    ```mlir
    func.func @gather(%table: tensor<100x8xf32>, %words: tensor<2x5xi32>) -> tensor<2x5x8xf32> {
      %y = nn.gather %table, %words : (tensor<100x8xf32>, tensor<2x5xi32>) -> tensor<2x5x8xf32>
      return %y : tensor<2x5x8xf32>
    }
    ```
  }];
  let arguments = (ins NN_Tensor:$input, NN_IndexTensor:$indices,
                       NN_IntOr<"0">:$axis, NN_IntOr<"0">:$batch_dims);
  let results = (outs NN_Tensor:$result);
  let assemblyFormat = NN_Format<"$input `,` $indices",
                                 [NN_AxisClause, NN_BatchDimsClause]>.value;
  let builders = [
    OpBuilder<(ins "Value":$input, "Value":$indices, CArg<"int64_t", "0">:$axis,
                   CArg<"int64_t", "0">:$batchDims), [{
      build($_builder, $_state, input.getType(), input, indices, axis,
            batchDims);
      inferResultTypes($_state);
    }]>
  ];
  let extraClassDeclaration = NN_AxisAccessor;
}

class NN_ScatterOp<string mnemonic>
    : NN_TensorOp<mnemonic, [NN_ScatterOpInterface]> {
  let arguments = (ins NN_NumberTensor:$updates, NN_IndexTensor:$indices,
                       Variadic<Index>:$sizes, NN_IntOr<"0">:$axis,
                       NN_IntOr<"0">:$batch_dims);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = NN_Format<"$updates `,` $indices",
    [NN_AxisClause, NN_BatchDimsClause, NN_SizesClause]>.value;
  let extraClassDeclaration = [{
    /// Returns `axis` counted from the front of the result.
    int64_t getNormalizedAxis() {
      return normalizeAxis(getAxis(), getType().getRank());
    }
  }];
}

def NN_ScatterAddOp : NN_ScatterOp<"scatter_add"> {
  let summary = "Adds slices into zeros at given indices";
  let description = [{
    The transpose of `nn.gather`, whose clauses it has and whose input type it
    gives. Updates with the same index add up. `sizes` gives every `?` of the
    result.

    ```mlir
    func.func @scatter_add(%dy: tensor<2x5xf32>, %i: tensor<2x5xi64>) -> tensor<2x9xf32> {
      %dx = nn.scatter_add %dy, %i axis = 1 batch_dims = 1 : (tensor<2x5xf32>, tensor<2x5xi64>) -> tensor<2x9xf32>
      return %dx : tensor<2x9xf32>
    }
    ```
  }];
}

def NN_ScatterMaxOp : NN_ScatterOp<"scatter_max"> {
  let summary = "Maxima of the slices at each index";
  let description = [{
    Like `nn.scatter_add`, with `nn.max` in place of the sum. An index without
    updates gets the type's lowest value.

    ```mlir
    func.func @scatter_max(%x: tensor<5x4xf32>, %i: tensor<5xi64>) -> tensor<3x4xf32> {
      %y = nn.scatter_max %x, %i : (tensor<5x4xf32>, tensor<5xi64>) -> tensor<3x4xf32>
      return %y : tensor<3x4xf32>
    }
    ```
  }];
}

def NN_ScatterMinOp : NN_ScatterOp<"scatter_min"> {
  let summary = "Minima of the slices at each index";
  let description = [{
    The mirror image of `nn.scatter_max`.

    ```mlir
    func.func @scatter_min(%x: tensor<5x4xf32>, %i: tensor<5xi64>) -> tensor<3x4xf32> {
      %y = nn.scatter_min %x, %i : (tensor<5x4xf32>, tensor<5xi64>) -> tensor<3x4xf32>
      return %y : tensor<3x4xf32>
    }
    ```
  }];
}

#endif // NN_DIALECT_NN_IR_MOVEMENTOPS_TD
