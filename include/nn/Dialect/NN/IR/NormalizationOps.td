//===- NormalizationOps.td - Norms, softmax and loss -------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_NORMALIZATIONOPS_TD
#define NN_DIALECT_NN_IR_NORMALIZATIONOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

class NN_SoftmaxLikeOp<string mnemonic> : NN_TensorOp<mnemonic> {
  let arguments = (ins NN_FloatTensor:$input, NN_IntOr<"-1">:$axis);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<"$input", [NN_AxisClause]>.value;
  let builders = [
    OpBuilder<(ins "Value":$input, CArg<"int64_t", "-1">:$axis), [{
      build($_builder, $_state, input.getType(), input, axis);
    }]>
  ];
  let extraClassDeclaration = NN_AxisAccessor;
}

def NN_SoftmaxOp : NN_SoftmaxLikeOp<"softmax"> {
  let summary = "Turns scores into probabilities";
  let description = [{
    `exp(x) / sum(exp(x))` along `axis` (default -1). The maximum is subtracted
    first, so large scores do not overflow.

    ```mlir
    func.func @softmax(%x: tensor<4x10xf32>) -> tensor<4x10xf32> {
      %y = nn.softmax %x : (tensor<4x10xf32>) -> tensor<4x10xf32>
      return %y : tensor<4x10xf32>
    }
    ```
  }];
}

def NN_LogSoftmaxOp : NN_SoftmaxLikeOp<"log_softmax"> {
  let summary = "Logarithm of the softmax";
  let description = [{
    `x - log(sum(exp(x)))` along `axis` (default -1), without overflow.

    ```mlir
    func.func @log_softmax(%x: tensor<10x4xf32>) -> tensor<10x4xf32> {
      %y = nn.log_softmax %x axis = 0 : (tensor<10x4xf32>) -> tensor<10x4xf32>
      return %y : tensor<10x4xf32>
    }
    ```
  }];
}

def NN_CrossEntropyOp : NN_TensorOp<"cross_entropy"> {
  let summary = "Classification loss for each label";
  let description = [{
    `result[i...] = -log_softmax(logits)[i..., labels[i...]]`. A row whose label
    is `ignore_index` gives zero loss and zero gradient, whatever it holds.

    - The classes are on the last axis of `logits`; `labels` has the others.
    - Each label lies in `[0, classes)` or is `ignore_index`.

    ```mlir
    func.func @cross_entropy(%logits: tensor<4x10xf32>, %labels: tensor<4xi64>) -> tensor<4xf32> {
      %loss = nn.cross_entropy %logits, %labels ignore_index = -100 : (tensor<4x10xf32>, tensor<4xi64>) -> tensor<4xf32>
      return %loss : tensor<4xf32>
    }
    ```
  }];
  let arguments = (ins NN_FloatTensor:$logits, NN_IndexTensor:$labels,
                       OptionalAttr<NN_IntAttr>:$ignore_index);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<"$logits `,` $labels",
                                 ["`ignore_index` `=` $ignore_index"]>.value;
}

def NN_LayerNormOp : NN_TensorOp<"layer_norm"> {
  let summary = "Normalizes each sample over its trailing axes";
  let description = [{
    `(x - mean) / sqrt(variance + epsilon) * scale + bias`, with the mean and
    the biased variance taken over the axes from `begin_norm_axis` on.

    - `scale` and `bias` have the shape of those axes.
    - `epsilon` (default 1e-5) is finite and not negative.

    ```mlir
    func.func @layer_norm(%x: tensor<4x5x8xf32>, %scale: tensor<8xf32>, %bias: tensor<8xf32>) -> tensor<4x5x8xf32> {
      %y = nn.layer_norm %x, %scale, %bias begin_norm_axis = -1 epsilon = 1.0e-6
          : (tensor<4x5x8xf32>, tensor<8xf32>, tensor<8xf32>) -> tensor<4x5x8xf32>
      return %y : tensor<4x5x8xf32>
    }
    ```
  }];
  let arguments = (ins NN_FloatTensor:$input, NN_FloatTensor:$scale,
                       NN_FloatTensor:$bias, NN_IntAttr:$begin_norm_axis,
                       NN_RealOr<"1e-5">:$epsilon);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<
    "$input `,` $scale `,` $bias `begin_norm_axis` `=` $begin_norm_axis",
    [NN_EpsilonClause]>.value;
  let extraClassDeclaration = [{
    /// Returns `begin_norm_axis` counted from the front.
    int64_t getNormalizedAxis() {
      return normalizeAxis(getBeginNormAxis(), getInput().getType().getRank());
    }
  }];
}

def NN_BatchNormOp : NN_TensorOp<"batch_norm"> {
  let summary = "Normalizes each channel over the batch";
  let description = [{
    `(x - mean) / sqrt(variance + epsilon) * scale + bias`, with the mean and
    the biased variance taken over every axis but the channels. The results
    are the output, that mean and that variance; all are differentiable. With
    `statistics(%mean, %variance)` it uses those and gives the output alone.

    - `input` has at least two axes. Every other operand is `[C]`.
    - `epsilon` (default 1e-5) is finite and not negative.

    ```mlir
    func.func @batch_norm(%x: tensor<4x3x8xf32>, %scale: tensor<3xf32>, %bias: tensor<3xf32>) -> tensor<4x3x8xf32> {
      %y, %mean, %variance = nn.batch_norm %x, %scale, %bias
          : (tensor<4x3x8xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<4x3x8xf32>, tensor<3xf32>, tensor<3xf32>)
      %same = nn.batch_norm %x, %scale, %bias statistics(%mean, %variance)
          : (tensor<4x3x8xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<4x3x8xf32>
      return %same : tensor<4x3x8xf32>
    }
    ```
  }];
  let arguments = (ins NN_FloatTensor:$input, NN_FloatTensor:$scale,
                       NN_FloatTensor:$bias,
                       Variadic<NN_FloatTensor>:$statistics,
                       NN_RealOr<"1e-5">:$epsilon, NN_LayoutOrDefault:$layout);
  let results = (outs NN_FloatTensor:$output,
                      Variadic<NN_FloatTensor>:$batch_statistics);
  let assemblyFormat = NN_Format<"$input `,` $scale `,` $bias", [
    "`statistics` `(` $statistics `)`", NN_EpsilonClause,
    NN_LayoutClause]>.value;
}

#endif // NN_DIALECT_NN_IR_NORMALIZATIONOPS_TD
