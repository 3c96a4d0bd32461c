//===- ReductionOps.td - Reductions along axes -------------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_REDUCTIONOPS_TD
#define NN_DIALECT_NN_IR_REDUCTIONOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

class NN_ReductionOp<string mnemonic, Type type = NN_NumberTensor>
    : NN_TensorOp<mnemonic> {
  let arguments = (ins type:$input, OptionalAttr<DenseI64ArrayAttr>:$axes,
                       UnitAttr:$keep_dims);
  let results = (outs type:$result);
  let assemblyFormat = NN_Format<"$input",
    ["`axes` `=` custom<Axes>($axes)", "`keep_dims` $keep_dims"]>.value;
  let builders = [
    OpBuilder<(ins "Value":$input, "ArrayRef<int64_t>":$axes,
                   CArg<"bool", "false">:$keepDims), [{
      build($_builder, $_state, input.getType(), input,
            $_builder.getDenseI64ArrayAttr(axes), keepDims);
      inferResultTypes($_state);
    }]>
  ];
  let extraClassDeclaration = [{
    /// Returns the axes reduced, counted from the front and in order.
    SmallVector<int64_t> getReducedAxes() {
      return normalizeAxisSet(getAxes(), getInput().getType().getRank());
    }
  }];
  let hasFolder = 1;
}

def NN_SumOp : NN_ReductionOp<"sum"> {
  let summary = "Sum along axes";
  let description = [{
    Adds along `axes`: all of them if the clause is absent, and none for
    `axes = []`. `keep_dims` keeps each with extent 1. An empty sum is 0, and
    integers wrap.

    - No axis is named twice.

    ```mlir
    func.func @sum(%x: tensor<2x3x4xf32>) -> tensor<3xf32> {
      %y = nn.sum %x axes = [0, -1] : (tensor<2x3x4xf32>) -> tensor<3xf32>
      return %y : tensor<3xf32>
    }
    ```
  }];
}

def NN_MeanOp : NN_ReductionOp<"mean", NN_FloatTensor> {
  let summary = "Mean along axes";
  let description = [{
    `nn.sum`, with the same clauses, divided by the number of elements summed.

    ```mlir
    func.func @mean(%x: tensor<?x3xf32>) -> tensor<1x3xf32> {
      %y = nn.mean %x axes = [0] keep_dims : (tensor<?x3xf32>) -> tensor<1x3xf32>
      return %y : tensor<1x3xf32>
    }
    ```
  }];
}

def NN_MaxOp : NN_ReductionOp<"max"> {
  let summary = "Maximum along axes";
  let description = [{
    The clauses are those of `nn.sum`. NaN propagates, integers are signed, and
    ties share the gradient evenly. The maximum of nothing is the type's lowest
    value.

    ```mlir
    func.func @max(%x: tensor<2x3xf32>) -> tensor<f32> {
      %y = nn.max %x : (tensor<2x3xf32>) -> tensor<f32>
      return %y : tensor<f32>
    }
    ```
  }];
}

def NN_MinOp : NN_ReductionOp<"min"> {
  let summary = "Minimum along axes";
  let description = [{
    The mirror image of `nn.max`.

    ```mlir
    func.func @min(%x: tensor<2x3xi32>) -> tensor<2xi32> {
      %y = nn.min %x axes = [1] : (tensor<2x3xi32>) -> tensor<2xi32>
      return %y : tensor<2xi32>
    }
    ```
  }];
}

def NN_ArgmaxOp : NN_TensorOp<"argmax"> {
  let summary = "Position of the maximum along an axis";
  let description = [{
    Gives the first maximum along `axis` (default -1). A NaN counts as largest.

    - That axis is not empty.

    ```mlir
    func.func @argmax(%logits: tensor<4x10xf32>) -> tensor<4xi64> {
      %classes = nn.argmax %logits : (tensor<4x10xf32>) -> tensor<4xi64>
      return %classes : tensor<4xi64>
    }
    ```
  }];
  let arguments = (ins NN_NumberTensor:$input, NN_IntOr<"-1">:$axis);
  let results = (outs NN_I64Tensor:$result);
  let assemblyFormat = NN_Format<"$input", [NN_AxisClause]>.value;
  let extraClassDeclaration = NN_AxisAccessor;
}

def NN_CumsumOp : NN_TensorOp<"cumsum"> {
  let summary = "Running sums along an axis";
  let description = [{
    Each element becomes the sum of itself and those before it along `axis`
    (default -1), or with `reverse` those after it. Integers wrap. Sums of
    terms that are not negative never fall.

    With `factors`, of the input's type, the sum so far is scaled at each step:
    `y[i] = factors[i] * y[i - 1] + x[i]`, in that order. That also gives running
    products, whose derivatives then need no division.

    ```mlir
    func.func @cumsum(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
      %y = nn.cumsum %x axis = 0 reverse : (tensor<?x8xf32>) -> tensor<?x8xf32>
      return %y : tensor<?x8xf32>
    }
    ```
  }];
  let arguments = (ins NN_NumberTensor:$input, Optional<NN_NumberTensor>:$factors,
                       NN_IntOr<"-1">:$axis, UnitAttr:$reverse);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat =
      NN_Format<"$input", ["`factors` `(` $factors `)`", NN_AxisClause,
                           "`reverse` $reverse"]>.value;
  let extraClassDeclaration = NN_AxisAccessor;
}

def NN_CummaxOp : NN_TensorOp<"cummax"> {
  let summary = "Running maxima along an axis";
  let description = [{
    The clauses are those of `nn.cumsum`. NaN propagates, and integers are
    signed. Of equal elements, the latest gets the gradient.

    ```mlir
    func.func @cummax(%x: tensor<8xf32>) -> tensor<8xf32> {
      %y = nn.cummax %x reverse : (tensor<8xf32>) -> tensor<8xf32>
      return %y : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins NN_NumberTensor:$input, NN_IntOr<"-1">:$axis,
                       UnitAttr:$reverse);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = NN_Format<"$input",
    [NN_AxisClause, "`reverse` $reverse"]>.value;
  let extraClassDeclaration = NN_AxisAccessor;
}

def NN_ArgsortOp : NN_TensorOp<"argsort"> {
  let summary = "Positions of the elements in sorted order";
  let description = [{
    Along `axis` (default -1), from the least up or, with `descending`, from the
    greatest down. Equal elements keep their order, the two zeros are equal, and
    NaN is greatest. `nn.gather` then gives the sorted values.

    - The result type chooses how many positions to give. A few of many take
      time linear in the input.
    - A line has fewer than 2^32 elements.

    ```mlir
    func.func @top_5(%x: tensor<?x1000xf32>) -> tensor<?x5xi64> {
      %best = nn.argsort %x descending : (tensor<?x1000xf32>) -> tensor<?x5xi64>
      return %best : tensor<?x5xi64>
    }
    ```
  }];
  let arguments = (ins NN_NumberTensor:$input, Variadic<Index>:$sizes,
                       NN_IntOr<"-1">:$axis, UnitAttr:$descending);
  let results = (outs NN_I64Tensor:$result);
  let assemblyFormat = NN_Format<"$input",
    [NN_AxisClause, "`descending` $descending", NN_SizesClause]>.value;
  let extraClassDeclaration = NN_AxisAccessor;
}

def NN_SortOp : NN_TensorOp<"sort"> {
  let summary = "Sorts integers along the last axis";
  let description = [{
    From the least up.

    - The input has at least one axis.
    - `sorted_bits` promises that each line is already in order by that many of
      its low bits, as when those hold a key's position. They are then skipped.

    ```mlir
    func.func @sort(%keys: tensor<4x?xi64>) -> tensor<4x?xi64> {
      %sorted = nn.sort %keys : (tensor<4x?xi64>) -> tensor<4x?xi64>
      return %sorted : tensor<4x?xi64>
    }
    ```
  }];
  let arguments = (ins NN_IndexTensor:$input, NN_IntOr<"0">:$sorted_bits);
  let results = (outs NN_IndexTensor:$result);
  let assemblyFormat = NN_Format<"$input",
    ["`sorted_bits` `=` $sorted_bits"]>.value;
}

#endif // NN_DIALECT_NN_IR_REDUCTIONOPS_TD
