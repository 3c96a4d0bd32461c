// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @softmax_axis(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{axis is 2, but rank 2 has axes -2 to 1}}
  nn.softmax %x axis = 2 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @scalar_softmax(%x: tensor<f32>) {
  // expected-error @+1 {{axis is -1, but rank 0 has no axes}}
  nn.log_softmax %x : (tensor<f32>) -> tensor<f32>
  return
}

// -----

func.func @no_classes(%logits: tensor<f32>, %labels: tensor<i64>) {
  // expected-error @+1 {{logits has rank 0, but needs rank 1 or more}}
  nn.cross_entropy %logits, %labels : (tensor<f32>, tensor<i64>) -> tensor<f32>
  return
}

// -----

func.func @labels(%logits: tensor<4x10xf32>, %labels: tensor<5xi64>) {
  // expected-error @+1 {{labels has extent 5 on axis 0, but needs 4 to match logits}}
  nn.cross_entropy %logits, %labels : (tensor<4x10xf32>, tensor<5xi64>) -> tensor<4xf32>
  return
}

// -----

func.func @norm_axis(%x: tensor<2x3xf32>, %scale: tensor<3xf32>, %bias: tensor<3xf32>) {
  // expected-error @+1 {{begin_norm_axis is -3, but rank 2 has axes -2 to 1}}
  nn.layer_norm %x, %scale, %bias begin_norm_axis = -3 : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @scale(%x: tensor<2x3x4xf32>, %scale: tensor<12xf32>, %bias: tensor<3x4xf32>) {
  // expected-error @+1 {{scale has rank 1, but needs rank 2}}
  nn.layer_norm %x, %scale, %bias begin_norm_axis = 1 : (tensor<2x3x4xf32>, tensor<12xf32>, tensor<3x4xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @bias(%x: tensor<2x3xf32>, %scale: tensor<3xf32>, %bias: tensor<2xf32>) {
  // expected-error @+1 {{bias has extent 2 on axis 0, but needs 3 to match the normalized axes}}
  nn.layer_norm %x, %scale, %bias begin_norm_axis = 1 : (tensor<2x3xf32>, tensor<3xf32>, tensor<2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @epsilon(%x: tensor<2x3xf32>, %scale: tensor<3xf32>, %bias: tensor<3xf32>) {
  // expected-error @+1 {{epsilon is -1.000000e+00, but must be finite and not negative}}
  nn.layer_norm %x, %scale, %bias begin_norm_axis = 1 epsilon = -1.0 : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @no_channels(%x: tensor<3xf32>, %scale: tensor<3xf32>, %bias: tensor<3xf32>) {
  // expected-error @+1 {{input has rank 1, but needs rank 2 or more}}
  nn.batch_norm %x, %scale, %bias : (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>)
  return
}

// -----

func.func @one_statistic(%x: tensor<2x3xf32>, %scale: tensor<3xf32>, %bias: tensor<3xf32>, %mean: tensor<3xf32>) {
  // expected-error @+1 {{statistics has 1 values, but needs 2: mean and variance}}
  nn.batch_norm %x, %scale, %bias statistics(%mean) : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @variance(%x: tensor<2x3xf32>, %scale: tensor<3xf32>, %bias: tensor<3xf32>, %mean: tensor<3xf32>, %variance: tensor<2xf32>) {
  // expected-error @+1 {{variance has extent 2 on axis 0, but needs 3 to match the input's channels}}
  nn.batch_norm %x, %scale, %bias statistics(%mean, %variance) : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<2xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @missing_results(%x: tensor<2x3xf32>, %scale: tensor<3xf32>, %bias: tensor<3xf32>) {
  // expected-error @+1 {{has 1 results, but needs 3}}
  nn.batch_norm %x, %scale, %bias : (tensor<2x3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}
