// special-opt lanes.mlir --nn-autodiff --convert-nn-to-linalg | nn-runner -

// For each row, the logarithm of the sum of exp(W(x)).
func.func @main() -> tensor<2xf64> {
  %rows = arith.constant dense<[[0.0, 0.0], [0.0, 2.718281828459045]]> : tensor<2x2xf64>
  %results = nn.vmap (%row = %rows : tensor<2x2xf64>) -> (tensor<2xf64>) {
    %w = special.lambert_w %row : tensor<2xf64>
    %y = special.log_sum_exp %w : tensor<2xf64> -> tensor<f64>
    nn.yield %y : tensor<f64>
  }
  return %results : tensor<2xf64>
}
