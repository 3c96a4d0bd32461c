// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @short_permutation(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{permutation has 1 entries, but input has rank 2}}
  nn.transpose %x permutation = [0] : (tensor<2x3xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @not_a_permutation(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{permutation names axis 0 twice, but may name it only once}}
  nn.transpose %x permutation = [0, 0] : (tensor<2x3xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @elements(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{result has 7 elements, but input has 6}}
  nn.reshape %x : (tensor<2x3xf32>) -> tensor<7xf32>
  return
}

// -----

func.func @remainder(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{input has 6 elements, but the result needs a multiple of 4}}
  nn.reshape %x : (tensor<2x3xf32>) -> tensor<?x4xf32>
  return
}

// -----

func.func @ambiguous(%x: tensor<0xf32>) {
  // expected-error @+1 {{has 0 sizes, but the result 'tensor<?x0xf32>' needs 1: any extent would leave it empty}}
  nn.reshape %x : (tensor<0xf32>) -> tensor<?x0xf32>
  return
}

// -----

func.func @two_open(%x: tensor<6xf32>) {
  // expected-error @+1 {{has 0 sizes, but the result 'tensor<?x?xf32>' needs 2}}
  nn.reshape %x : (tensor<6xf32>) -> tensor<?x?xf32>
  return
}

// -----

func.func @expand_axis(%x: tensor<2xf32>, %like: tensor<2x3xf32>) {
  // expected-error @+1 {{axes[0] is 2, but rank 2 has axes -2 to 1}}
  nn.expand_like %x, %like axes = [2] : (tensor<2xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @expand_shrinks(%x: tensor<2x3xf32>, %like: tensor<3xf32>) {
  // expected-error @+1 {{input has rank 2, but like has only rank 1}}
  nn.expand_like %x, %like : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @expand_rank(%x: tensor<3xf32>, %like: tensor<2x3x4xf32>) {
  // expected-error @+1 {{input has rank 1, but 2 axes of like are not repeated}}
  nn.expand_like %x, %like axes = [0] : (tensor<3xf32>, tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @expand_trailing(%x: tensor<2xf32>, %like: tensor<2x3xf32>) {
  // expected-error @+1 {{input has extent 2 on axis 0, but like has 3 on axis 1}}
  nn.expand_like %x, %like : (tensor<2xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @expand_excluded(%x: tensor<4xf32>, %like: tensor<2x3x4xf32>) {
  // expected-error @+1 {{input has extent 4 on axis 0, but like has 3 on axis 1}}
  nn.expand_like %x, %like axes = [1] exclude : (tensor<4xf32>, tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @broadcast_order(%x: tensor<3x2xf32>) {
  // expected-error @+1 {{dimensions is [1, 0], but must increase within [0, 3)}}
  nn.broadcast %x dimensions = [1, 0] : (tensor<3x2xf32>) -> tensor<2x3x4xf32>
  return
}

// -----

func.func @broadcast_stretches(%x: tensor<1xf32>) {
  // expected-error @+1 {{input has extent 1 on axis 0, but needs 2 to match the result}}
  nn.broadcast %x dimensions = [0] : (tensor<1xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @gather_axis(%x: tensor<2x3xf32>, %i: tensor<4xi64>) {
  // expected-error @+1 {{axis is 2, but rank 2 has axes -2 to 1}}
  nn.gather %x, %i axis = 2 : (tensor<2x3xf32>, tensor<4xi64>) -> tensor<2x4xf32>
  return
}

// -----

func.func @gather_batch_dims(%x: tensor<2x3xf32>, %i: tensor<2xi64>) {
  // expected-error @+1 {{batch_dims is 1, but axis 0 and indices of rank 1 allow 0 to 0}}
  nn.gather %x, %i batch_dims = 1 : (tensor<2x3xf32>, tensor<2xi64>) -> tensor<2x3xf32>
  return
}

// -----

func.func @gather_batch(%x: tensor<2x3xf32>, %i: tensor<4xi64>) {
  // expected-error @+1 {{indices has extent 4 on batch axis 0, but input has 2}}
  nn.gather %x, %i axis = 1 batch_dims = 1 : (tensor<2x3xf32>, tensor<4xi64>) -> tensor<4xf32>
  return
}

// -----

func.func @scatter_updates(%dy: tensor<5x3xf32>, %i: tensor<4xi64>) {
  // expected-error @+1 {{updates has extent 5 on axis 0, but needs 4 to match indices and the result}}
  nn.scatter_add %dy, %i : (tensor<5x3xf32>, tensor<4xi64>) -> tensor<2x3xf32>
  return
}
