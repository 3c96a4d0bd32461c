// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @parts(%a: tensor<8x3xf32>) {
  // expected-error @+1 {{input has type 'tensor<8x3xf32>', but needs a last axis of 2, or from_real}}
  nn.fft %a axis = 0 : (tensor<8x3xf32>) -> tensor<8x2xf32>
  return
}

// -----

func.func @axis(%a: tensor<8x2xf32>) {
  // expected-error @+1 {{axis is 1, but must lie in [0, 1)}}
  nn.fft %a axis = 1 : (tensor<8x2xf32>) -> tensor<8x2xf32>
  return
}

// -----

func.func @frequencies(%a: tensor<8xf32>) {
  // expected-error @+1 {{length is 8, but the result takes 9 frequencies}}
  nn.fft %a axis = 0 from_real : (tensor<8xf32>) -> tensor<9x2xf32>
  return
}
