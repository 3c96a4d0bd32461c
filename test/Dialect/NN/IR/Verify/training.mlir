// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @iota_axis() {
  // expected-error @+1 {{axis is 1, but rank 1 has axes -1 to 0}}
  nn.iota axis = 1 : () -> tensor<4xf32>
  return
}

// -----

func.func @uniform_sizes(%seed: tensor<i64>, %counter: tensor<i64>) {
  // expected-error @+1 {{has 0 sizes, but the result 'tensor<?xf32>' needs 1}}
  nn.random_uniform %seed, %counter : (tensor<i64>, tensor<i64>) -> tensor<?xf32>
  return
}

// -----

func.func @seed(%seed: tensor<2xi64>, %counter: tensor<i64>) {
  // expected-error @+1 {{operand #0 must be rank-0 tensor of i64}}
  nn.random_normal %seed, %counter : (tensor<2xi64>, tensor<i64>) -> tensor<4xf32>
  return
}

// -----

func.func @permutation_rank(%seed: tensor<i64>, %counter: tensor<i64>) {
  // expected-error @+1 {{result has rank 2, but needs rank 1}}
  nn.random_permutation %seed, %counter : (tensor<i64>, tensor<i64>) -> tensor<2x2xi64>
  return
}

// -----

func.func @negative_count(%seed: tensor<i64>, %counter: tensor<i64>) {
  // expected-error @+1 {{count is -1, but must not be negative}}
  nn.random_permutation %seed, %counter count = -1 : (tensor<i64>, tensor<i64>) -> tensor<0xi64>
  return
}

// -----

func.func @small_count(%seed: tensor<i64>, %counter: tensor<i64>) {
  // expected-error @+1 {{result has 4 entries, but count is only 3}}
  nn.random_permutation %seed, %counter count = 3 : (tensor<i64>, tensor<i64>) -> tensor<4xi64>
  return
}

// -----

func.func @wide_count(%seed: tensor<i64>, %counter: tensor<i64>) {
  // expected-error @+1 {{count is 2147483649, but the result's element type allows at most 2147483648}}
  nn.random_permutation %seed, %counter count = 2147483649 : (tensor<i64>, tensor<i64>) -> tensor<4xi32>
  return
}

// -----

func.func @too_many_gradients(%rate: tensor<f32>, %w: tensor<4xf32>) {
  // expected-error @+1 {{has a group of 2 values, but 1 parameter types}}
  nn.sgd %rate parameters(%w) gradients(%w, %w) : tensor<f32>, (tensor<4xf32>)
  return
}

// -----

func.func @no_gradients(%rate: tensor<f32>, %w: tensor<4xf32>) {
  // expected-error @+1 {{has 0 gradients, but 1 parameters}}
  nn.sgd %rate parameters(%w) gradients() : tensor<f32>, (tensor<4xf32>)
  return
}

// -----

func.func @no_parameters(%rate: tensor<f32>) {
  // expected-error @+1 {{has 0 parameters, but needs at least 1}}
  "nn.sgd"(%rate) <{operandSegmentSizes = array<i32: 1, 0, 0, 0>}> : (tensor<f32>) -> ()
  return
}

// -----

func.func @gradient_type(%rate: tensor<f32>, %w: tensor<4xf32>) {
  // expected-error @+1 {{gradients[0] has type 'tensor<f32>', but its parameter has type 'tensor<4xf32>'}}
  "nn.sgd"(%rate, %w, %rate) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> : (tensor<f32>, tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @result_type(%rate: tensor<f32>, %w: tensor<4xf32>) {
  // expected-error @+1 {{result #0 has type 'tensor<?xf32>', but what it updates has type 'tensor<4xf32>'}}
  "nn.sgd"(%rate, %w, %w) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> : (tensor<f32>, tensor<4xf32>, tensor<4xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @momentum_alone(%rate: tensor<f32>, %w: tensor<4xf32>) {
  // expected-error @+1 {{has momentum, but no velocities}}
  nn.sgd %rate parameters(%w) gradients(%w) momentum = 0.9 : tensor<f32>, (tensor<4xf32>)
  return
}

// -----

func.func @nesterov_alone(%rate: tensor<f32>, %w: tensor<4xf32>) {
  // expected-error @+1 {{has nesterov, but no velocities}}
  nn.sgd %rate parameters(%w) gradients(%w) nesterov : tensor<f32>, (tensor<4xf32>)
  return
}

// -----

func.func @velocities_alone(%rate: tensor<f32>, %w: tensor<4xf32>) {
  // expected-error @+1 {{has velocities, but no momentum above 0}}
  nn.sgd %rate parameters(%w) gradients(%w) velocities(%w) : tensor<f32>, (tensor<4xf32>)
  return
}

// -----

func.func @negative_momentum(%rate: tensor<f32>, %w: tensor<4xf32>) {
  // expected-error @+1 {{momentum is -5.000000e-01, but must be finite and not negative}}
  nn.sgd %rate parameters(%w) gradients(%w) velocities(%w) momentum = -0.5 : tensor<f32>, (tensor<4xf32>)
  return
}

// -----

func.func @nan_decay(%rate: tensor<f32>, %w: tensor<4xf32>) {
  // expected-error @+1 {{weight_decay is nan, but must be finite and not negative}}
  nn.sgd %rate parameters(%w) gradients(%w) weight_decay = 0x7FF8000000000000 : tensor<f32>, (tensor<4xf32>)
  return
}

// -----

func.func @beta1(%rate: tensor<f32>, %step: tensor<i64>, %w: tensor<4xf32>) {
  // expected-error @+1 {{beta1 is 1.000000e+00, but must lie in [0, 1)}}
  nn.adam %rate, %step parameters(%w) gradients(%w) first_moments(%w) second_moments(%w) beta1 = 1.0 : tensor<f32>, (tensor<4xf32>)
  return
}

// -----

func.func @beta2(%rate: tensor<f32>, %step: tensor<i64>, %w: tensor<4xf32>) {
  // expected-error @+1 {{beta2 is -5.000000e-01, but must lie in [0, 1)}}
  nn.adam %rate, %step parameters(%w) gradients(%w) first_moments(%w) second_moments(%w) beta2 = -0.5 : tensor<f32>, (tensor<4xf32>)
  return
}

// -----

func.func @epsilon(%rate: tensor<f32>, %step: tensor<i64>, %w: tensor<4xf32>) {
  // expected-error @+1 {{epsilon is -1.000000e+00, but must be finite and not negative}}
  nn.adam %rate, %step parameters(%w) gradients(%w) first_moments(%w) second_moments(%w) epsilon = -1.0 : tensor<f32>, (tensor<4xf32>)
  return
}
