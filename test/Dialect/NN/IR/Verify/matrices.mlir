// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @square(%a: tensor<2x3x4xf32>) {
  // expected-error @+1 {{matrix has 4 columns and 3 rows, but must be square}}
  nn.det %a : (tensor<2x3x4xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @vector(%a: tensor<3xf32>) {
  // expected-error @+1 {{matrix has rank 1, but needs rank 2 or more}}
  nn.cholesky %a : (tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @half(%a: tensor<3x3xf16>) {
  // expected-error @+1 {{operand #0 must be ranked tensor of f32 or f64, but got 'tensor<3x3xf16>'}}
  nn.cholesky %a : (tensor<3x3xf16>) -> tensor<3x3xf16>
  return
}

// -----

func.func @rows(%a: tensor<3x3xf32>, %b: tensor<4x1xf32>) {
  // expected-error @+1 {{rhs has extent 4 on axis 0, but needs 3 to match matrix}}
  nn.solve %a, %b : (tensor<3x3xf32>, tensor<4x1xf32>) -> tensor<4x1xf32>
  return
}

// -----

func.func @batch(%a: tensor<2x3x3xf32>, %b: tensor<5x3x1xf32>) {
  // expected-error @+1 {{rhs has extent 5 on axis 0, but needs 2 to match matrix}}
  nn.solve_triangular %a, %b : (tensor<2x3x3xf32>, tensor<5x3x1xf32>) -> tensor<5x3x1xf32>
  return
}
