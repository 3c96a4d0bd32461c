//===- SpecialOps.td - Special functions -------------------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_SPECIALOPS_TD
#define NN_DIALECT_NN_IR_SPECIALOPS_TD

include "nn/Dialect/NN/IR/ActivationOps.td"
include "nn/Dialect/NN/IR/NNAttributes.td"

def NN_LgammaOp : NN_ActivationOp<"lgamma"> {
  let summary = "Logarithm of the gamma function";
  let description = [{
    `log |gamma(x)|`, which is infinite at 0 and the negative integers.

    ```mlir
    func.func @lgamma(%x: tensor<8xf32>) -> tensor<8xf32> {
      %y = nn.lgamma %x : tensor<8xf32>
      return %y : tensor<8xf32>
    }
    ```
  }];
}

def NN_PolygammaOp : NN_ActivationOp<"polygamma"> {
  let summary = "Derivatives of nn.lgamma";
  let description = [{
    The digamma function, or its derivative of this `order`.

    - `order` lies in `[0, 100]`, and defaults to 0.

    ```mlir
    func.func @polygamma(%x: tensor<8xf32>) -> tensor<8xf32> {
      %y = nn.polygamma %x order = 1 : tensor<8xf32>
      return %y : tensor<8xf32>
    }
    ```
  }];
  let arguments = (ins NN_FloatLike:$input, NN_IntOr<"0">:$order);
  let assemblyFormat = "$input (`order` `=` $order^)? attr-dict `:` type($result)";
}

def NN_ErfinvOp : NN_ActivationOp<"erfinv"> {
  let summary = "Inverse of the error function";
  let description = [{
    It is infinite at -1 and 1, and NaN beyond them.

    ```mlir
    func.func @erfinv(%x: tensor<8xf32>) -> tensor<8xf32> {
      %y = nn.erfinv %x : tensor<8xf32>
      return %y : tensor<8xf32>
    }
    ```
  }];
}

#endif // NN_DIALECT_NN_IR_SPECIALOPS_TD
