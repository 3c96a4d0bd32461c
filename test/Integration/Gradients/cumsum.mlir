// RUN: nn-runner %s --entry=all --check-gradients=2 --check-forward

func.func @both_ways(%x: tensor<3x5xf64>) -> tensor<3x5xf64> {
  %rows = nn.cumsum %x : (tensor<3x5xf64>) -> tensor<3x5xf64>
  %bent = math.sin %rows : tensor<3x5xf64>
  %columns = nn.cumsum %bent axis = 0 reverse : (tensor<3x5xf64>) -> tensor<3x5xf64>
  return %columns : tensor<3x5xf64>
}

func.func @with_factors(%x: tensor<3x5xf64>, %factors: tensor<3x5xf64>) -> tensor<3x5xf64> {
  %rows = nn.cumsum %x factors(%factors) : (tensor<3x5xf64>, tensor<3x5xf64>) -> tensor<3x5xf64>
  %columns = nn.cumsum %rows factors(%x) axis = 0 reverse
      : (tensor<3x5xf64>, tensor<3x5xf64>) -> tensor<3x5xf64>
  return %columns : tensor<3x5xf64>
}
