// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @integers(%x: tensor<4xi32>) {
  // expected-error @+1 {{operand #0 must be ranked tensor of f16, bf16, f32 or f64, but got 'tensor<4xi32>'}}
  nn.softmax %x : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @unranked(%x: tensor<*xf32>) {
  // expected-error @+1 {{operand #0 must be ranked tensor of floats, i8, i16, i32 or i64, but got 'tensor<*xf32>'}}
  nn.sum %x : (tensor<*xf32>) -> tensor<f32>
  return
}

// -----

func.func @unranked_identity(%x: tensor<*xf32>) {
  // expected-error @+1 {{operand #0 has type 'tensor<*xf32>', but needs a ranked tensor with no encoding}}
  nn.stop_gradient %x : tensor<*xf32>
  return
}

// -----

func.func @encoding(%x: tensor<4xf32, "sparse">) {
  // expected-error @+1 {{but needs a ranked tensor with no encoding}}
  nn.relu %x : tensor<4xf32, "sparse">
  return
}

// -----

func.func @integer_activation(%x: tensor<4xi64>) {
  // expected-error @+1 {{operand #0 must be f16, bf16, f32 or f64, or a ranked tensor or vector of them}}
  nn.gelu %x : tensor<4xi64>
  return
}

// -----

func.func @too_many_axes(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) {
  // expected-error @+1 {{operand #0 has rank 17, but the limit is 16}}
  nn.sigmoid %x : tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>
  return
}

// -----

func.func @too_many_elements(%x: tensor<0xf32>) {
  // expected-error @+1 {{result #0 has type 'tensor<4294967296x4294967296xf32>', but the limit is 2^60 elements}}
  nn.reshape %x : (tensor<0xf32>) -> tensor<4294967296x4294967296xf32>
  return
}

// -----

func.func @converting(%x: tensor<4xf32>) {
  // expected-error @+1 {{result has type 'tensor<4xf64>', but the operands give 'tensor<4xf32>'}}
  nn.softmax %x : (tensor<4xf32>) -> tensor<4xf64>
  return
}
