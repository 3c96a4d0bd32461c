// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @axis(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{axes[1] is -9223372036854775808, but rank 2 has axes -2 to 1}}
  nn.sum %x axes = [0, -9223372036854775808] : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @repeated_axis(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{axes names axis 1 twice, but may name it only once}}
  nn.mean %x axes = [1, -1] : (tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @kept_axes(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{result has type 'tensor<2xf32>', but the operands give 'tensor<2x1xf32>'}}
  nn.max %x axes = [1] keep_dims : (tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @no_axes(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{result has type 'tensor<f32>', but the operands give 'tensor<2x3xf32>'}}
  nn.min %x axes = [] : (tensor<2x3xf32>) -> tensor<f32>
  return
}

// -----

func.func @argmax_axis(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{axis is 2, but rank 2 has axes -2 to 1}}
  nn.argmax %x axis = 2 : (tensor<2x3xf32>) -> tensor<2xi64>
  return
}

// -----

func.func @argmax_of_nothing(%x: tensor<2x0xf32>) {
  // expected-error @+1 {{input has extent 0 on axis 1, but needs at least 1 to have a maximum}}
  nn.argmax %x : (tensor<2x0xf32>) -> tensor<2xi64>
  return
}

// -----

func.func @cumsum_factors(%x: tensor<2x3xf32>, %factors: tensor<2x4xf32>) {
  // expected-error @+1 {{factors}}
  nn.cumsum %x factors(%factors) : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @cumsum_axis(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{axis is -3, but rank 2 has axes -2 to 1}}
  nn.cumsum %x axis = -3 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @sort_of_a_scalar(%x: tensor<i64>) {
  // expected-error @+1 {{rank 0 has no axes}}
  nn.sort %x : (tensor<i64>) -> tensor<i64>
  return
}

// -----

func.func @too_many_positions(%a: tensor<8xf32>) {
  // expected-error @+1 {{input has 8 elements in a line, but the result takes 9}}
  nn.argsort %a : (tensor<8xf32>) -> tensor<9xi64>
  return
}

// -----

func.func @sorted_bits(%a: tensor<8xi32>) {
  // expected-error @+1 {{sorted_bits is 32, but must lie in [0, 32)}}
  nn.sort %a sorted_bits = 32 : (tensor<8xi32>) -> tensor<8xi32>
  return
}
