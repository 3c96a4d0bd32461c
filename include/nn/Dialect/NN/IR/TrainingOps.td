//===- TrainingOps.td - Generators and optimizers ----------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_TRAININGOPS_TD
#define NN_DIALECT_NN_IR_TRAININGOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

def NN_IotaOp : NN_TensorOp<"iota"> {
  let summary = "Counts along an axis";
  let description = [{
    Each element is its own position along `axis` (default 0).

    ```mlir
    func.func @iota() -> tensor<2x5xi64> {
      %columns = nn.iota axis = 1 : () -> tensor<2x5xi64>
      return %columns : tensor<2x5xi64>
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$sizes, NN_IntOr<"0">:$axis);
  let results = (outs NN_NumberTensor:$result);
  let assemblyFormat = NN_Format<"", [NN_AxisClause, NN_SizesClause]>.value;
  let extraClassDeclaration = [{
    /// Returns `axis` counted from the front.
    int64_t getNormalizedAxis() {
      return normalizeAxis(getAxis(), getType().getRank());
    }
  }];
}

class NN_RandomFloatOp<string mnemonic> : NN_TensorOp<mnemonic> {
  let arguments = (ins NN_I64ScalarTensor:$seed, NN_I64ScalarTensor:$counter,
                       Variadic<Index>:$sizes);
  let results = (outs NN_FloatTensor:$result);
  let assemblyFormat = NN_Format<"$seed `,` $counter", [NN_SizesClause]>.value;
}

def NN_RandomUniformOp : NN_RandomFloatOp<"random_uniform"> {
  let summary = "Random numbers uniform in [0, 1)";
  let description = [{
    A pure function of `seed` and `counter`, the same on every target. Give each
    draw its own counter, such as the step number.

    ```mlir
    func.func @random_uniform(%seed: tensor<i64>, %step: tensor<i64>) -> tensor<8x8xf32> {
      %u = nn.random_uniform %seed, %step : (tensor<i64>, tensor<i64>) -> tensor<8x8xf32>
      return %u : tensor<8x8xf32>
    }
    ```
  }];
}

def NN_RandomNormalOp : NN_RandomFloatOp<"random_normal"> {
  let summary = "Random numbers with mean 0 and variance 1";
  let description = [{
    Normally distributed, and a pure function of `seed` and `counter`.

    ```mlir
    func.func @random_normal(%seed: tensor<i64>, %step: tensor<i64>, %n: index) -> tensor<?xf32> {
      %z = nn.random_normal %seed, %step sizes(%n) : (tensor<i64>, tensor<i64>, index) -> tensor<?xf32>
      return %z : tensor<?xf32>
    }
    ```
  }];
}

def NN_RandomPermutationOp
    : NN_TensorOp<"random_permutation", [AttrSizedOperandSegments]> {
  let summary = "A stretch of a random permutation";
  let description = [{
    Gives entries `start`, `start + 1`, ... of the permutation of `[0, count)`
    that `seed` and `counter` choose, so a training step computes only its own
    batch. `start` defaults to 0, and `count` to the result's extent.

    - The result has one axis, and its element type holds `count - 1`.
    - The stretch lies within `[0, count)`.

    ```mlir
    func.func @random_permutation(%seed: tensor<i64>, %epoch: tensor<i64>, %seen: tensor<i64>) -> tensor<64xi32> {
      %batch = nn.random_permutation %seed, %epoch start(%seen) count = 60000
          : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<64xi32>
      return %batch : tensor<64xi32>
    }
    ```
  }];
  let arguments = (ins NN_I64ScalarTensor:$seed, NN_I64ScalarTensor:$counter,
                       Optional<NN_I64ScalarTensor>:$start,
                       Variadic<Index>:$sizes, OptionalAttr<NN_IntAttr>:$count);
  let results = (outs NN_IndexTensor:$result);
  let assemblyFormat = NN_Format<"$seed `,` $counter", [
    "`start` `(` $start `)`", "`count` `=` $count", NN_SizesClause]>.value;
}

def NN_SgdOp : NN_TensorOp<"sgd", [AttrSizedOperandSegments]> {
  let summary = "One step of stochastic gradient descent";
  let description = [{
    For each parameter `p`, with its gradient `g` and velocity `v`:

    ```
    g = g + weight_decay * p
    v = momentum * v + g
    p = p - rate * (g + momentum * v if nesterov, else v)
    ```

    Without `velocities` it is `p - rate * g`. `momentum` and `weight_decay`
    default to 0. The results are the parameters, then the velocities.

    - Each group has the types of the parameters, which are written once. The
      velocities may have wider elements, as the moments of `nn.adam` may.
    - `momentum` and `weight_decay` are finite and not negative. Velocities
      and a `momentum` above 0 go together, and `nesterov` needs them.

    ```mlir
    func.func @sgd(%rate: tensor<f32>, %w: tensor<8xf32>, %dw: tensor<8xf32>, %v: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
      %next:2 = nn.sgd %rate parameters(%w) gradients(%dw) velocities(%v) momentum = 0.8 nesterov
          : tensor<f32>, (tensor<8xf32>)
      return %next#0, %next#1 : tensor<8xf32>, tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins
    NN_FloatScalarTensor:$rate, Variadic<NN_FloatTensor>:$parameters,
    Variadic<NN_FloatTensor>:$gradients, Variadic<NN_FloatTensor>:$velocities,
    NN_RealOr<"0.0">:$momentum, NN_RealOr<"0.0">:$weight_decay,
    UnitAttr:$nesterov);
  let results = (outs Variadic<NN_FloatTensor>:$results);
  let assemblyFormat = [{
    $rate `parameters` `(` $parameters `)` `gradients` `(` $gradients `)`
    oilist(`velocities` `(` $velocities `)` | `momentum` `=` $momentum
           | `weight_decay` `=` $weight_decay | `nesterov` $nesterov)
    attr-dict `:` type($rate) `,` ` ` `(` type($parameters) `)`
    `` custom<GroupTypes>(ref(type($parameters)), ref($gradients), type($gradients))
    `` custom<WiderTypes>(ref(type($parameters)), ref($velocities), type($velocities))
    `` custom<StateTypes>(ref(type($parameters)), ref(type($velocities)), type($results))
  }];
}

def NN_AdamOp : NN_TensorOp<"adam", [AttrSizedOperandSegments]> {
  let summary = "One step of Adam, with decoupled weight decay";
  let description = [{
    For each parameter `p`, with its gradient `g` and moments `m` and `v`, where
    `step` counts the updates already made and `t = step + 1`:

    ```
    m = beta1 * m + (1 - beta1) * g
    v = beta2 * v + (1 - beta2) * g * g
    p = p - rate * (m / (1 - beta1^t) / (sqrt(v / (1 - beta2^t)) + epsilon) + weight_decay * p)
    ```

    The defaults are `beta1 = 0.9`, `beta2 = 0.999`, `epsilon = 1.0e-8` and no
    decay. The results are the parameters, the first moments, then the second.

    - Each group has the types of the parameters, which are written once.
    - The moments may have wider elements, and then their types follow as a
      second list. Give f16 and bf16 parameters f32 moments: in 16 bits, `v`
      underflows or stops decaying, so such moments draw a warning.
    - The betas lie in `[0, 1)`. `epsilon` and `weight_decay` are finite and not
      negative.

    ```mlir
    func.func @adam(%rate: tensor<f32>, %step: tensor<i64>, %w: tensor<8xf32>, %dw: tensor<8xf32>,
                    %m: tensor<8xf32>, %v: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
      %next:3 = nn.adam %rate, %step parameters(%w) gradients(%dw) first_moments(%m) second_moments(%v)
          weight_decay = 0.01 : tensor<f32>, (tensor<8xf32>)
      return %next#0, %next#1, %next#2 : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins
    NN_FloatScalarTensor:$rate, NN_I64ScalarTensor:$step,
    Variadic<NN_FloatTensor>:$parameters, Variadic<NN_FloatTensor>:$gradients,
    Variadic<NN_FloatTensor>:$first_moments,
    Variadic<NN_FloatTensor>:$second_moments,
    NN_RealOr<"0.9">:$beta1, NN_RealOr<"0.999">:$beta2,
    NN_RealOr<"1e-8">:$epsilon, NN_RealOr<"0.0">:$weight_decay);
  let results = (outs Variadic<NN_FloatTensor>:$results);
  let assemblyFormat = [{
    $rate `,` $step `parameters` `(` $parameters `)`
    `gradients` `(` $gradients `)` `first_moments` `(` $first_moments `)`
    `second_moments` `(` $second_moments `)`
    oilist(`beta1` `=` $beta1 | `beta2` `=` $beta2 | `epsilon` `=` $epsilon
           | `weight_decay` `=` $weight_decay)
    attr-dict `:` type($rate) `,` ` ` `(` type($parameters) `)`
    `` custom<GroupTypes>(ref(type($parameters)), ref($gradients), type($gradients))
    `` custom<WiderTypes>(ref(type($parameters)), ref($first_moments), type($first_moments))
    `` custom<GroupTypes>(ref(type($first_moments)), ref($second_moments), type($second_moments))
    `` custom<StateTypes>(ref(type($parameters)), ref(type($first_moments)),
                          ref(type($second_moments)), type($results))
  }];
}

#endif // NN_DIALECT_NN_IR_TRAININGOPS_TD
