// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @shift_rank(%x: tensor<1x3x8xf32>, %shift: tensor<2x3xf32>) {
  // expected-error @+1 {{input has rank 3, but needs rank 4}}
  nn.active_shift %x, %shift : (tensor<1x3x8xf32>, tensor<2x3xf32>) -> tensor<1x3x8xf32>
  return
}

// -----

func.func @shift_shape(%x: tensor<1x3x8x8xf32>, %shift: tensor<3x2xf32>) {
  // expected-error @+1 {{shift has extent 3 on axis 0, but needs 2 to match [2, channels]}}
  nn.active_shift %x, %shift : (tensor<1x3x8x8xf32>, tensor<3x2xf32>) -> tensor<1x3x8x8xf32>
  return
}

// -----

func.func @shift_type(%x: tensor<1x3x8x8xf32>, %shift: tensor<2x3xf64>) {
  // expected-error @+1 {{shift has elements of type 'f64', but needs 'f32'}}
  nn.active_shift %x, %shift : (tensor<1x3x8x8xf32>, tensor<2x3xf64>) -> tensor<1x3x8x8xf32>
  return
}

// -----

func.func @shift_stride(%x: tensor<1x3x8x8xf32>, %shift: tensor<2x3xf32>) {
  // expected-error @+1 {{strides[1] is 0, but must be at least 1}}
  nn.active_shift %x, %shift strides = [1, 0] : (tensor<1x3x8x8xf32>, tensor<2x3xf32>) -> tensor<1x3x8x8xf32>
  return
}

// -----

func.func @shift_result(%x: tensor<1x3x8x9xf32>, %shift: tensor<2x3xf32>) {
  // expected-error @+1 {{result has type 'tensor<1x3x4x4xf32>', but the operands give 'tensor<1x3x4x5xf32>'}}
  nn.active_shift %x, %shift strides = [2, 2] : (tensor<1x3x8x9xf32>, tensor<2x3xf32>) -> tensor<1x3x4x4xf32>
  return
}

// -----

func.func @weights(%x: tensor<1x3x8x8xf32>, %w: tensor<2x2x4xf32>, %o: tensor<2x3xi64>) {
  // expected-error @+1 {{weights has extent 4 on axis 2, but needs 3 to match [2, 2, channels]}}
  nn.shift_taps %x, %w, %o : (tensor<1x3x8x8xf32>, tensor<2x2x4xf32>, tensor<2x3xi64>) -> tensor<1x3x8x8xf32>
  return
}

// -----

func.func @input_grad(%dy: tensor<1x3x4x8xf32>, %w: tensor<2x2x3xf32>, %o: tensor<2x3xi64>) {
  // expected-error @+1 {{output_grad has extent 4 on axis 2, but needs 8 to match the shifted result}}
  nn.shift_taps_input_grad %dy, %w, %o : (tensor<1x3x4x8xf32>, tensor<2x2x3xf32>, tensor<2x3xi64>) -> tensor<1x3x8x8xf32>
  return
}

// -----

func.func @offsets(%x: tensor<1x3x8x8xf32>, %dy: tensor<1x3x8x8xf32>, %o: tensor<3xi64>) {
  // expected-error @+1 {{offsets has rank 1, but needs rank 2}}
  nn.shift_taps_weight_grad %x, %dy, %o : (tensor<1x3x8x8xf32>, tensor<1x3x8x8xf32>, tensor<3xi64>) -> tensor<2x2x3xf32>
  return
}

// -----

func.func @weight_grad(%x: tensor<1x3x8x8xf32>, %dy: tensor<2x3x8x8xf32>, %o: tensor<2x3xi64>) {
  // expected-error @+1 {{output_grad has extent 2 on axis 0, but needs 1 to match the shifted input}}
  nn.shift_taps_weight_grad %x, %dy, %o : (tensor<1x3x8x8xf32>, tensor<2x3x8x8xf32>, tensor<2x3xi64>) -> tensor<2x2x3xf32>
  return
}

// -----

func.func @normalize(%shift: tensor<3x4xf32>) {
  // expected-error @+1 {{input has extent 3 on axis 0, but needs 2 to match [2, channels]}}
  nn.normalize_gradient %shift : tensor<3x4xf32>
  return
}

// -----

func.func @theta(%theta: tensor<1x3x2xf32>) {
  // expected-error @+1 {{theta has extent 3 on axis 1, but needs 2 to match [batch, 2, 3]}}
  nn.spatial_transformer_grid %theta : (tensor<1x3x2xf32>) -> tensor<1x2x4x4xf32>
  return
}

// -----

func.func @grid_result(%theta: tensor<1x2x3xf32>) {
  // expected-error @+1 {{result has type 'tensor<1x4x4x2xf32>', but the operands give 'tensor<1x2x4x2xf32>'}}
  nn.spatial_transformer_grid %theta : (tensor<1x2x3xf32>) -> tensor<1x4x4x2xf32>
  return
}

// -----

func.func @grid_adjoint(%dgrid: tensor<1x2x4xf32>) {
  // expected-error @+1 {{output_grad has rank 3, but needs rank 4}}
  nn.spatial_transformer_grid_adjoint %dgrid : (tensor<1x2x4xf32>) -> tensor<1x2x3xf32>
  return
}

// -----

func.func @coordinates_last(%x: tensor<1x3x8x8xf32>, %grid: tensor<1x4x4x2xf32>) {
  // expected-error @+1 {{grid has extent 4 on axis 1, but needs 2: x and y}}
  nn.spatial_transformer_sampler %x, %grid : (tensor<1x3x8x8xf32>, tensor<1x4x4x2xf32>) -> tensor<1x3x4x4xf32>
  return
}

// -----

func.func @grid_batch(%x: tensor<5x3x8x8xf32>, %grid: tensor<1x2x4x4xf32>) {
  // expected-error @+1 {{grid has a batch of 1, but input has 5}}
  nn.spatial_transformer_sampler %x, %grid : (tensor<5x3x8x8xf32>, tensor<1x2x4x4xf32>) -> tensor<5x3x4x4xf32>
  return
}

// -----

func.func @grid_type(%x: tensor<1x3x8x8xf32>, %grid: tensor<1x2x4x4xf64>) {
  // expected-error @+1 {{grid has elements of type 'f64', but needs 'f32'}}
  nn.spatial_transformer_sampler %x, %grid : (tensor<1x3x8x8xf32>, tensor<1x2x4x4xf64>) -> tensor<1x3x4x4xf32>
  return
}

// -----

func.func @sampler_adjoint(%x: tensor<1x3x8x8xf32>, %grid: tensor<1x2x4x4xf32>, %dy: tensor<1x3x8x8xf32>) {
  // expected-error @+1 {{output_grad has extent 8 on axis 2, but needs 4 to match the sampled input}}
  nn.spatial_transformer_sampler_adjoint %x, %grid, %dy : (tensor<1x3x8x8xf32>, tensor<1x2x4x4xf32>, tensor<1x3x8x8xf32>) -> (tensor<1x3x8x8xf32>, tensor<1x2x4x4xf32>)
  return
}
