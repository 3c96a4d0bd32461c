//===- ActivationOps.td - Elementwise functions ------------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_ACTIVATIONOPS_TD
#define NN_DIALECT_NN_IR_ACTIVATIONOPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

class NN_ActivationOp<string mnemonic, list<Trait> traits = []>
    : NN_ShapedOp<mnemonic, traits # [Pure, SameOperandsAndResultType]
                            # ElementwiseMappable.traits> {
  let arguments = (ins NN_FloatLike:$input);
  let results = (outs NN_FloatLike:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

def NN_ReluOp : NN_ActivationOp<"relu", [Idempotent]> {
  let summary = "Rectified linear unit";
  let description = [{
    `max(x, 0)`. NaN stays NaN, and the slope at 0 is 0.

    ```mlir
    func.func @relu(%x: tensor<?x8xf32>) -> tensor<?x8xf32> {
      %y = nn.relu %x : tensor<?x8xf32>
      return %y : tensor<?x8xf32>
    }
    ```
  }];
}

def NN_SigmoidOp : NN_ActivationOp<"sigmoid"> {
  let summary = "Logistic function";
  let description = [{
    `1 / (1 + exp(-x))`. Like every activation it also takes a scalar, so it may
    stand in the body of a `linalg.generic`.

    ```mlir
    func.func @sigmoid(%x: f32) -> f32 {
      %y = nn.sigmoid %x : f32
      return %y : f32
    }
    ```
  }];
}

def NN_GeluOp : NN_ActivationOp<"gelu"> {
  let summary = "Gaussian error linear unit";
  let description = [{
    `x * (1 + erf(x / sqrt(2))) / 2`: the exact form, not the one with tanh.

    ```mlir
    func.func @gelu(%x: tensor<8xf32>) -> tensor<8xf32> {
      %y = nn.gelu %x : tensor<8xf32>
      return %y : tensor<8xf32>
    }
    ```
  }];
}

def NN_SoftplusOp : NN_ActivationOp<"softplus"> {
  let summary = "Smooth rectifier";
  let description = [{
    `log(1 + exp(x))`, computed so that a large `x` does not overflow.

    ```mlir
    func.func @softplus(%x: tensor<8xf64>) -> tensor<8xf64> {
      %y = nn.softplus %x : tensor<8xf64>
      return %y : tensor<8xf64>
    }
    ```
  }];
}

#endif // NN_DIALECT_NN_IR_ACTIVATIONOPS_TD
