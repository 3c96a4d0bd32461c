// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @heads(%a: tensor<1x4x5x8xf32>, %b: tensor<1x3x5x8xf32>, %c: tensor<1x3x5x8xf32>) {
  // expected-error @+1 {{key has 3 heads, which does not divide the query's 4}}
  nn.attention %a, %b, %b : (tensor<1x4x5x8xf32>, tensor<1x3x5x8xf32>, tensor<1x3x5x8xf32>) -> (tensor<1x4x5x8xf32>, tensor<1x4x5xf32>, tensor<1x4x5xf32>)
  return
}

// -----

func.func @width(%a: tensor<1x4x5x8xf32>, %b: tensor<1x4x5x7xf32>, %c: tensor<1x4x5x8xf32>) {
  // expected-error @+1 {{key has extent 7 on axis 3, but needs 8 to match query}}
  nn.attention %a, %b, %c : (tensor<1x4x5x8xf32>, tensor<1x4x5x7xf32>, tensor<1x4x5x8xf32>) -> (tensor<1x4x5x8xf32>, tensor<1x4x5xf32>, tensor<1x4x5xf32>)
  return
}

// -----

func.func @tokens(%a: tensor<1x4x5x8xf32>, %b: tensor<1x4x5x8xf32>, %c: tensor<1x4x6x8xf32>) {
  // expected-error @+1 {{value has extent 6 on axis 2, but needs 5 to match key}}
  nn.attention %a, %b, %c : (tensor<1x4x5x8xf32>, tensor<1x4x5x8xf32>, tensor<1x4x6x8xf32>) -> (tensor<1x4x5x8xf32>, tensor<1x4x5xf32>, tensor<1x4x5xf32>)
  return
}

// -----

func.func @mask(%a: tensor<1x4x5x8xf32>, %b: tensor<1x4x5x8xf32>, %c: tensor<1x4x5x8xf32>, %d: tensor<1x2x5x5xi1>) {
  // expected-error @+1 {{mask has extent 2 on axis 1, but needs 4 to match the scores}}
  nn.attention %a, %b, %c mask(%d) : (tensor<1x4x5x8xf32>, tensor<1x4x5x8xf32>, tensor<1x4x5x8xf32>, tensor<1x2x5x5xi1>) -> (tensor<1x4x5x8xf32>, tensor<1x4x5xf32>, tensor<1x4x5xf32>)
  return
}

// -----

func.func @rate(%a: tensor<1x4x5x8xf32>, %b: tensor<1x4x5x8xf32>, %c: tensor<1x4x5x8xf32>) {
  // expected-error @+1 {{has a rate, but no dropout(%seed, %counter)}}
  nn.attention %a, %b, %c rate = 0.5 : (tensor<1x4x5x8xf32>, tensor<1x4x5x8xf32>, tensor<1x4x5x8xf32>) -> (tensor<1x4x5x8xf32>, tensor<1x4x5xf32>, tensor<1x4x5xf32>)
  return
}

// -----

func.func @block_size(%a: tensor<1x4x5x8xf32>, %b: tensor<1x4x5x8xf32>, %c: tensor<1x4x5x8xf32>) {
  // expected-error @+1 {{block_size is 0, but must lie in [1, 65536]}}
  nn.attention %a, %b, %c block_size = 0 : (tensor<1x4x5x8xf32>, tensor<1x4x5x8xf32>, tensor<1x4x5x8xf32>) -> (tensor<1x4x5x8xf32>, tensor<1x4x5xf32>, tensor<1x4x5xf32>)
  return
}

// -----

func.func @rank(%a: tensor<4x5x8xf32>, %b: tensor<1x4x5x8xf32>, %c: tensor<1x4x5x8xf32>) {
  // expected-error @+1 {{query has rank 3, but needs rank 4}}
  nn.attention %a, %b, %c : (tensor<4x5x8xf32>, tensor<1x4x5x8xf32>, tensor<1x4x5x8xf32>) -> (tensor<1x4x5x8xf32>, tensor<1x4x5xf32>, tensor<1x4x5xf32>)
  return
}
