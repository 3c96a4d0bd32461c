// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @rank(%x: tensor<3x8xf32>) {
  // expected-error @+1 {{input has rank 2, but needs rank 3 to 5}}
  nn.max_pool %x window = [2] : (tensor<3x8xf32>) -> tensor<3x4xf32>
  return
}

// -----

func.func @window_count(%x: tensor<1x3x8x8xf32>) {
  // expected-error @+1 {{window has 1 entries, but the spatial axes need 2}}
  nn.max_pool %x window = [2] : (tensor<1x3x8x8xf32>) -> tensor<1x3x4x4xf32>
  return
}

// -----

func.func @empty_window(%x: tensor<1x3x8xf32>) {
  // expected-error @+1 {{window[0] is 0, but must be at least 1}}
  nn.avg_pool %x window = [0] : (tensor<1x3x8xf32>) -> tensor<1x3x4xf32>
  return
}

// -----

func.func @negative_stride(%x: tensor<1x3x8xf32>) {
  // expected-error @+1 {{strides[0] is -2, but must be at least 1}}
  nn.avg_pool %x window = [2] strides = [-2] : (tensor<1x3x8xf32>) -> tensor<1x3x4xf32>
  return
}

// -----

func.func @padding_count(%x: tensor<1x3x8xf32>) {
  // expected-error @+1 {{padding has 1 entries, but the spatial axes need 2}}
  nn.avg_pool %x window = [2] padding = [1] : (tensor<1x3x8xf32>) -> tensor<1x3x4xf32>
  return
}

// -----

func.func @window_too_wide(%x: tensor<1x3x8xf32>) {
  // expected-error @+1 {{input has extent 8 on spatial axis 0 with its padding, but the window spans 9}}
  nn.max_pool %x window = [9] : (tensor<1x3x8xf32>) -> tensor<1x3x0xf32>
  return
}

// -----

func.func @only_padding(%x: tensor<1x3x0xf32>) {
  // expected-error @+1 {{input has extent 0 on spatial axis 0, but a padded pool needs at least 1}}
  nn.max_pool %x window = [2] padding = [1, 1] : (tensor<1x3x0xf32>) -> tensor<1x3x1xf32>
  return
}

// -----

func.func @first_in_padding(%x: tensor<1x3x?xf32>) {
  // expected-error @+1 {{first window on spatial axis 0 lies wholly in the padding, which is 2 but may be at most 1}}
  nn.max_pool %x window = [2] padding = [2, 0] : (tensor<1x3x?xf32>) -> tensor<1x3x?xf32>
  return
}

// -----

func.func @last_in_padding(%x: tensor<1x3x8xf32>) {
  // expected-error @+1 {{last window on spatial axis 0 lies wholly in the padding: it starts at 8, but the input ends at 7}}
  nn.avg_pool %x window = [2] padding = [0, 2] : (tensor<1x3x8xf32>) -> tensor<1x3x5xf32>
  return
}

// -----

func.func @result(%x: tensor<1x3x8xf32>) {
  // expected-error @+1 {{result has type 'tensor<1x3x6xf32>', but the operands give 'tensor<1x3x2xf32>'}}
  nn.max_pool %x window = [3] : (tensor<1x3x8xf32>) -> tensor<1x3x6xf32>
  return
}

// -----

func.func @uniform_grows(%x: tensor<1x3x4xf32>) {
  // expected-error @+1 {{input has extent 4 on spatial axis 0, but 6 uniform windows need at least 6; covering ones do not}}
  nn.adaptive_avg_pool %x : (tensor<1x3x4xf32>) -> tensor<1x3x6xf32>
  return
}

// -----

func.func @no_windows(%x: tensor<1x3x4xf32>) {
  // expected-error @+1 {{result has extent 0 on spatial axis 0, but needs at least 1}}
  nn.adaptive_max_pool %x : (tensor<1x3x4xf32>) -> tensor<1x3x0xf32>
  return
}

// -----

func.func @nothing_to_cover(%x: tensor<1x3x0xf32>) {
  // expected-error @+1 {{input has extent 0 on spatial axis 0, but needs at least 1}}
  nn.adaptive_max_pool %x windows = covering : (tensor<1x3x0xf32>) -> tensor<1x3x2xf32>
  return
}

// -----

func.func @adaptive_channels(%x: tensor<1x4x4xf32>) {
  // expected-error @+1 {{result has type 'tensor<1x4x2xf32>', but the operands give 'tensor<1x4x4xf32>'}}
  nn.adaptive_avg_pool %x layout = channels_last : (tensor<1x4x4xf32>) -> tensor<1x4x2xf32>
  return
}

// -----

func.func @adaptive_sizes(%x: tensor<?x3x4xf32>, %n: index) {
  // expected-error @+1 {{has 1 sizes, but the result 'tensor<?x3x2xf32>' needs 0}}
  nn.adaptive_avg_pool %x sizes(%n) : (tensor<?x3x4xf32>, index) -> tensor<?x3x2xf32>
  return
}

// -----

func.func @adjoint(%dy: tensor<1x3x3xf32>) {
  // expected-error @+1 {{output_grad has extent 3 on axis 2, but needs 4 to match the pool}}
  nn.avg_pool_adjoint %dy geometry = <window = [2], strides = [2], padding = [0, 0]> : (tensor<1x3x3xf32>) -> tensor<1x3x8xf32>
  return
}

// -----

func.func @argmax(%x: tensor<1x3x8xf32>) {
  // expected-error @+1 {{result has type 'tensor<1x2x4xi32>', but the operands give 'tensor<1x3x4xi32>'}}
  nn.pool_argmax %x geometry = <uniform> : (tensor<1x3x8xf32>) -> tensor<1x2x4xi32>
  return
}

// -----

func.func @select(%x: tensor<1x3x8xf32>, %taps: tensor<1x3x4x4xi32>) {
  // expected-error @+1 {{taps has rank 4, but needs rank 3}}
  nn.pool_select %x, %taps geometry = <uniform> : (tensor<1x3x8xf32>, tensor<1x3x4x4xi32>) -> tensor<1x3x4xf32>
  return
}

// -----

func.func @scatter(%dy: tensor<1x3x4xf32>, %taps: tensor<1x3x2xi32>) {
  // expected-error @+1 {{taps has extent 2 on axis 2, but needs 4 to match output_grad}}
  nn.pool_scatter %dy, %taps geometry = <uniform> : (tensor<1x3x4xf32>, tensor<1x3x2xi32>) -> tensor<1x3x8xf32>
  return
}
