// The ops and attributes that are new in release 0.2. Frozen: see ../../README.md.

func.func @lines(%x: tensor<3x4xf32> {nn.name = "lines.x"}, %keys: tensor<2x5xi64> {nn.name = "lines.keys"})
    -> (tensor<3x4xf32> {nn.name = "sums"}, tensor<3x4xf32> {nn.name = "sums_from_the_end"},
        tensor<2x5xi64> {nn.name = "sorted"}) {
  %sums = nn.cumsum %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %from_the_end = nn.cumsum %x axis = 0 reverse : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %sorted = nn.sort %keys : (tensor<2x5xi64>) -> tensor<2x5xi64>
  return %sums, %from_the_end, %sorted : tensor<3x4xf32>, tensor<3x4xf32>, tensor<2x5xi64>
}
