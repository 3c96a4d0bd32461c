//===- AttentionOps.td - Attention -------------------------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_ATTENTIONOPS_TD
#define NN_DIALECT_NN_IR_ATTENTIONOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

class NN_AttentionLikeOp<string mnemonic, dag more, string head>
    : NN_TensorOp<mnemonic, [AttrSizedOperandSegments]> {
  let arguments = !con(
      (ins NN_FloatTensor:$query, NN_FloatTensor:$key, NN_FloatTensor:$value),
      more,
      (ins Optional<NN_TensorOf<[I1], "i1">>:$mask,
           Optional<NN_FloatTensor>:$bias, Variadic<NN_I64ScalarTensor>:$dropout,
           UnitAttr:$causal, OptionalAttr<NN_RealAttr>:$scale,
           NN_RealOr<"0.0">:$rate, OptionalAttr<NN_IntAttr>:$block_size));
  let assemblyFormat = NN_Format<"$query `,` $key `,` $value" # head, [
    "`mask` `(` $mask `)`", NN_BiasClause, "`dropout` `(` $dropout `)`",
    "`causal` $causal", "`scale` `=` $scale", "`rate` `=` $rate",
    "`block_size` `=` $block_size"]>.value;
}

def NN_AttentionOp : NN_AttentionLikeOp<"attention", (ins), ""> {
  let summary = "Scaled dot-product attention, in blocks";
  let description = [{
    `softmax(scale * query key' + bias) value`, over the keys that a query sees.
    It sees those where `mask` is true and, with `causal`, those at or before
    its own position. A query that sees none, or whose scores are all minus
    infinity, gives zeros. Unless there are few keys, neither the op nor any
    derivative of it holds more than a block of queries' scores at once.

    The further results are each query's `maximum` score, which has no
    derivative, and its `total` of `exp(score - maximum)`. They are f32 or f64.

    - `query` is `[B, H, T, D]`, `key` is `[B, K, S, D]` and `value` is
      `[B, K, S, E]`. `K` divides `H`, and neighbouring heads share a key. If
      either is `?`, they are equal.
    - `mask` and `bias` are `[B, H, T, S]`, where any extent may be a static 1.
    - `scale` defaults to `1 / sqrt(D)`.
    - `dropout(%seed, %counter)` drops the weights at which `nn.random_uniform`
      of that shape, in f32, is below `rate`. It scales up the others.
    - `block_size` is the most queries and keys in a block. By default the CPU
      takes 64 to 256, and a GPU 1,024.

    ```mlir
    func.func @attention(%q: tensor<2x8x?x64xf32>, %kv: tensor<2x2x?x64xf32>) -> tensor<2x8x?x64xf32> {
      %y, %maximum, %total = nn.attention %q, %kv, %kv causal
          : (tensor<2x8x?x64xf32>, tensor<2x2x?x64xf32>, tensor<2x2x?x64xf32>)
          -> (tensor<2x8x?x64xf32>, tensor<2x8x?xf32>, tensor<2x8x?xf32>)
      return %y : tensor<2x8x?x64xf32>
    }
    ```
  }];
  let results = (outs NN_FloatTensor:$output, NN_FloatTensor:$maximum,
                      NN_FloatTensor:$total);
}

def NN_AttentionAdjointOp : NN_AttentionLikeOp<"attention_adjoint",
    (ins NN_FloatTensor:$output_grad, NN_FloatTensor:$maximum,
         NN_FloatTensor:$total, NN_FloatTensor:$offset),
    "`,` $output_grad `,` $maximum `,` $total `,` $offset"> {
  let summary = "Internal: the gradients of nn.attention";
  let description = [{
    Computes the weights again from `maximum` and `total`. The gradient of a
    score is its weight times the weight's gradient less `offset`. The results
    are shaped like `query`, `key`, `value` and, if there is one, `bias`.

    ```mlir
    func.func @adjoint(%x: tensor<1x2x8x4xf32>, %row: tensor<1x2x8xf32>) -> tensor<1x2x8x4xf32> {
      %0:3 = nn.attention_adjoint %x, %x, %x, %x, %row, %row, %row causal
          : (tensor<1x2x8x4xf32>, tensor<1x2x8x4xf32>, tensor<1x2x8x4xf32>, tensor<1x2x8x4xf32>,
             tensor<1x2x8xf32>, tensor<1x2x8xf32>, tensor<1x2x8xf32>)
          -> (tensor<1x2x8x4xf32>, tensor<1x2x8x4xf32>, tensor<1x2x8x4xf32>)
      return %0#0 : tensor<1x2x8x4xf32>
    }
    ```
  }];
  let results = (outs Variadic<NN_FloatTensor>:$gradients);
}

#endif // NN_DIALECT_NN_IR_ATTENTIONOPS_TD
