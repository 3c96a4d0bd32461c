func.func @product(%x: tensor<7x10xbf16>, %w: tensor<10x19xbf16>) -> tensor<7x19xbf16> {
  %y = nn.matmul %x, %w : (tensor<7x10xbf16>, tensor<10x19xbf16>) -> tensor<7x19xbf16>
  return %y : tensor<7x19xbf16>
}
