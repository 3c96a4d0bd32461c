func.func @main() -> tensor<2xf32> {
  %x = arith.constant dense<[-3.0, 5.0]> : tensor<2xf32>
  %sum, %slopes = nn.grad (%a = %x : tensor<2xf32>) -> (tensor<f32>) {
    %y = nn.relu %a : tensor<2xf32>
    %total = nn.sum %y : (tensor<2xf32>) -> tensor<f32>
    nn.yield %total : tensor<f32>
  }
  return %slopes : tensor<2xf32>
}
