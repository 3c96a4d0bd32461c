//===- FourierOps.td - The discrete Fourier transform ------*- tablegen -*-===//

#ifndef NN_DIALECT_NN_IR_FOURIEROPS_TD
#define NN_DIALECT_NN_IR_FOURIEROPS_TD

include "nn/Dialect/NN/IR/NNAttributes.td"

def NN_FftOp : NN_TensorOp<"fft", [AttrSizedOperandSegments]> {
  let summary = "Discrete Fourier transform along an axis";
  let description = [{
    `result[k] = sum over j of input[j] * exp(-2 pi i j k / N)` along `axis`, in
    O(N log N) for any `N`. `inverse` flips the sign of the exponent, and does
    not divide by `N`.

    A complex tensor has a last axis of 2 for the real and imaginary parts, as C
    and NumPy store it. With `from_real` the input has no such axis, and with
    `to_real` the result is only the real part.

    - `axis` counts from the front, and is not that last one.
    - `length` gives `N`, which defaults to the input's extent. A shorter input
      is padded with zeros.
    - The result type chooses how many frequencies to give, at most `N`.

    ```mlir
    func.func @half_spectrum(%x: tensor<?x85xf32>) -> tensor<?x43x2xf32> {
      %y = nn.fft %x axis = 1 from_real : (tensor<?x85xf32>) -> tensor<?x43x2xf32>
      return %y : tensor<?x43x2xf32>
    }
    ```
  }];
  let arguments = (ins NN_WideFloatTensor:$input, Optional<Index>:$length,
                       Variadic<Index>:$sizes, NN_IntAttr:$axis,
                       UnitAttr:$inverse, UnitAttr:$from_real, UnitAttr:$to_real);
  let results = (outs NN_WideFloatTensor:$result);
  let assemblyFormat = NN_Format<"$input `axis` `=` $axis", [
    "`length` `(` $length `)`", NN_SizesClause, "`inverse` $inverse",
    "`from_real` $from_real", "`to_real` $to_real"]>.value;
}

#endif // NN_DIALECT_NN_IR_FOURIEROPS_TD
