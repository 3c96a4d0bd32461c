!image = tensor<?x3x8x8xf32>
!filter = tensor<4x3x3x3xf32>
!features = tensor<?x4x8x8xf32>
func.func @main(%x: !image, %w: !filter) -> (tensor<f32>, !filter) {
  %loss, %dw = nn.grad (%filter = %w : !filter) -> (tensor<f32>) {
    %y = nn.conv %x, %filter padding = [1, 1, 1, 1] : (!image, !filter) -> !features
    %z = nn.relu %y : !features
    %e = math.exp %z : !features
    %mean = nn.mean %e : (!features) -> tensor<f32>
    nn.yield %mean : tensor<f32>
  }
  return %loss, %dw : tensor<f32>, !filter
}
