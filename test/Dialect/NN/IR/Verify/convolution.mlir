// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @image_rank(%x: tensor<2x3xf32>, %w: tensor<4x3xf32>) {
  // expected-error @+1 {{input has rank 2, but needs rank 3 to 5}}
  nn.conv %x, %w : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<2x4xf32>
  return
}

// -----

func.func @filter_rank(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3x3xf32>) {
  // expected-error @+1 {{filter has rank 4, but needs rank 3}}
  nn.conv %x, %w : (tensor<1x3x8xf32>, tensor<4x3x3x3xf32>) -> tensor<1x4x6xf32>
  return
}

// -----

func.func @filter_type(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3xf64>) {
  // expected-error @+1 {{filter has elements of type 'f64', but needs 'f32'}}
  nn.conv %x, %w : (tensor<1x3x8xf32>, tensor<4x3x3xf64>) -> tensor<1x4x6xf32>
  return
}

// -----

func.func @dynamic_filter(%x: tensor<1x3x8xf32>, %w: tensor<4x3x?xf32>) {
  // expected-error @+1 {{filter has type 'tensor<4x3x?xf32>', but needs a static shape}}
  nn.conv %x, %w : (tensor<1x3x8xf32>, tensor<4x3x?xf32>) -> tensor<1x4x?xf32>
  return
}

// -----

func.func @no_taps(%x: tensor<1x3x8xf32>, %w: tensor<4x3x0xf32>) {
  // expected-error @+1 {{filter's taps[0] is 0, but must be at least 1}}
  nn.conv %x, %w : (tensor<1x3x8xf32>, tensor<4x3x0xf32>) -> tensor<1x4x9xf32>
  return
}

// -----

func.func @stride_count(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{strides has 2 entries, but the spatial axes need 1}}
  nn.conv %x, %w strides = [1, 1] : (tensor<1x3x8xf32>, tensor<4x3x3xf32>) -> tensor<1x4x6xf32>
  return
}

// -----

func.func @zero_stride(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{strides[0] is 0, but must be at least 1}}
  nn.conv %x, %w strides = [0] : (tensor<1x3x8xf32>, tensor<4x3x3xf32>) -> tensor<1x4x6xf32>
  return
}

// -----

func.func @padding_count(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{padding has 1 entries, but the spatial axes need 2}}
  nn.conv %x, %w padding = [1] : (tensor<1x3x8xf32>, tensor<4x3x3xf32>) -> tensor<1x4x8xf32>
  return
}

// -----

func.func @negative_padding(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{padding[1] is -1, but must be at least 0}}
  nn.conv %x, %w padding = [0, -1] : (tensor<1x3x8xf32>, tensor<4x3x3xf32>) -> tensor<1x4x5xf32>
  return
}

// -----

func.func @huge_dilation(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{dilations[0] is 9223372036854775807, but must be at most 2147483647}}
  nn.conv %x, %w dilations = [9223372036854775807] : (tensor<1x3x8xf32>, tensor<4x3x3xf32>) -> tensor<1x4x6xf32>
  return
}

// -----

func.func @zero_groups(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{groups is 0, but must be from 1 to the filter's 4 output channels}}
  nn.conv %x, %w groups = 0 : (tensor<1x3x8xf32>, tensor<4x3x3xf32>) -> tensor<1x4x6xf32>
  return
}

// -----

func.func @groups_split_outputs(%x: tensor<1x3x8xf32>, %w: tensor<4x1x3xf32>) {
  // expected-error @+1 {{filter has 4 output channels, but 3 groups need a multiple of 3}}
  nn.conv %x, %w groups = 3 : (tensor<1x3x8xf32>, tensor<4x1x3xf32>) -> tensor<1x4x6xf32>
  return
}

// -----

func.func @groups_split_inputs(%x: tensor<1x3x8xf32>, %w: tensor<4x1x3xf32>) {
  // expected-error @+1 {{input has 3 channels, but 2 groups need a multiple of 2}}
  nn.conv %x, %w groups = 2 : (tensor<1x3x8xf32>, tensor<4x1x3xf32>) -> tensor<1x4x6xf32>
  return
}

// -----

func.func @grouped_channels(%x: tensor<1x8x8xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{filter has 3 input channels, but 8 channels in 2 groups need 4}}
  nn.conv %x, %w groups = 2 : (tensor<1x8x8xf32>, tensor<4x3x3xf32>) -> tensor<1x4x6xf32>
  return
}

// -----

func.func @channels(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{filter has 3 input channels, but the input has 8}}
  nn.conv %x, %w layout = channels_last : (tensor<1x3x8xf32>, tensor<4x3x3xf32>) -> tensor<1x1x4xf32>
  return
}

// -----

func.func @window_too_wide(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{input has extent 9 on spatial axis 0 with its padding, but the window spans 11}}
  nn.conv %x, %w padding = [1, 0] dilations = [5] : (tensor<1x3x8xf32>, tensor<4x3x3xf32>) -> tensor<1x4x0xf32>
  return
}

// -----

func.func @bias(%x: tensor<1x3x8xf32>, %w: tensor<4x3x3xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{bias has extent 3 on axis 0, but needs 4 to match the result's channels}}
  nn.conv %x, %w bias(%b) : (tensor<1x3x8xf32>, tensor<4x3x3xf32>, tensor<3xf32>) -> tensor<1x4x6xf32>
  return
}

// -----

func.func @result(%x: tensor<?x3x8xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{result has type 'tensor<?x4x4xf32>', but the operands give 'tensor<?x4x3xf32>'}}
  nn.conv %x, %w strides = [2] : (tensor<?x3x8xf32>, tensor<4x3x3xf32>) -> tensor<?x4x4xf32>
  return
}

// -----

func.func @transpose_extent(%y: tensor<1x4x3xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{input has extent 3 on axis 2, but needs 4 to match the convolution of the result}}
  nn.conv_transpose %y, %w strides = [2] : (tensor<1x4x3xf32>, tensor<4x3x3xf32>) -> tensor<1x3x9xf32>
  return
}

// -----

func.func @transpose_channels(%y: tensor<1x3x6xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{input has extent 3 on axis 1, but needs 4 to match the convolution of the result}}
  nn.conv_transpose %y, %w : (tensor<1x3x6xf32>, tensor<4x3x3xf32>) -> tensor<1x3x8xf32>
  return
}

// -----

func.func @transpose_rank(%y: tensor<1x4x6xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{result has rank 2, but needs rank 3}}
  nn.conv_transpose %y, %w : (tensor<1x4x6xf32>, tensor<4x3x3xf32>) -> tensor<3x8xf32>
  return
}

// -----

func.func @transpose_sizes(%y: tensor<?x4x?xf32>, %w: tensor<4x3x3xf32>) {
  // expected-error @+1 {{has 0 sizes, but the result 'tensor<?x3x?xf32>' needs 1}}
  nn.conv_transpose %y, %w : (tensor<?x4x?xf32>, tensor<4x3x3xf32>) -> tensor<?x3x?xf32>
  return
}

// -----

func.func @transpose_bias(%y: tensor<1x4x6xf32>, %w: tensor<4x3x3xf32>, %b: tensor<4xf32>) {
  // expected-error @+1 {{bias has extent 4 on axis 0, but needs 3 to match the result's channels}}
  nn.conv_transpose %y, %w bias(%b) : (tensor<1x4x6xf32>, tensor<4x3x3xf32>, tensor<4xf32>) -> tensor<1x3x8xf32>
  return
}

// -----

func.func @filter_grad(%x: tensor<2x3x8xf32>, %dy: tensor<1x4x6xf32>) {
  // expected-error @+1 {{output_grad has extent 1 on axis 0, but needs 2 to match the convolution}}
  nn.conv_filter_grad %x, %dy : (tensor<2x3x8xf32>, tensor<1x4x6xf32>) -> tensor<4x3x3xf32>
  return
}

// -----

func.func @lstm_rank(%x: tensor<2x4x4x1xf32>, %w: tensor<8x3x3x3xf32>, %b: tensor<8xf32>) {
  // expected-error @+1 {{input has rank 4, but needs rank 5}}
  nn.conv_lstm %x, %w, %b : (tensor<2x4x4x1xf32>, tensor<8x3x3x3xf32>, tensor<8xf32>) -> (tensor<f32>, tensor<f32>, tensor<f32>)
  return
}

// -----

func.func @lstm_gates(%x: tensor<2x3x4x4x1xf32>, %w: tensor<6x3x3x3xf32>, %b: tensor<6xf32>) {
  // expected-error @+1 {{filter has 6 output channels, but four gates need a multiple of 4}}
  nn.conv_lstm %x, %w, %b : (tensor<2x3x4x4x1xf32>, tensor<6x3x3x3xf32>, tensor<6xf32>) -> (tensor<2x3x4x4x2xf32>, tensor<2x4x4x2xf32>, tensor<2x4x4x2xf32>)
  return
}

// -----

func.func @lstm_channels(%x: tensor<2x3x4x4x1xf32>, %w: tensor<8x1x3x3xf32>, %b: tensor<8xf32>) {
  // expected-error @+1 {{filter has 1 input channels, but 1 channels of input and 2 of state need 3}}
  nn.conv_lstm %x, %w, %b : (tensor<2x3x4x4x1xf32>, tensor<8x1x3x3xf32>, tensor<8xf32>) -> (tensor<2x3x4x4x2xf32>, tensor<2x4x4x2xf32>, tensor<2x4x4x2xf32>)
  return
}

// -----

func.func @lstm_bias(%x: tensor<2x3x4x4x1xf32>, %w: tensor<8x3x3x3xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{bias has extent 2 on axis 0, but needs 8 to match the filter's output channels}}
  nn.conv_lstm %x, %w, %b : (tensor<2x3x4x4x1xf32>, tensor<8x3x3x3xf32>, tensor<2xf32>) -> (tensor<2x3x4x4x2xf32>, tensor<2x4x4x2xf32>, tensor<2x4x4x2xf32>)
  return
}

// -----

func.func @lstm_lengths(%x: tensor<2x3x4x4x1xf32>, %w: tensor<8x3x3x3xf32>, %b: tensor<8xf32>, %n: tensor<3xi64>) {
  // expected-error @+1 {{lengths has extent 3 on axis 0, but needs 2 to match the batch}}
  nn.conv_lstm %x, %w, %b lengths(%n) : (tensor<2x3x4x4x1xf32>, tensor<8x3x3x3xf32>, tensor<8xf32>, tensor<3xi64>) -> (tensor<2x3x4x4x2xf32>, tensor<2x4x4x2xf32>, tensor<2x4x4x2xf32>)
  return
}

// -----

func.func @lstm_one_state(%x: tensor<2x3x4x4x1xf32>, %w: tensor<8x3x3x3xf32>, %b: tensor<8xf32>, %h: tensor<2x4x4x2xf32>) {
  // expected-error @+1 {{initial has 1 values, but needs 2: h and c}}
  nn.conv_lstm %x, %w, %b initial(%h) : (tensor<2x3x4x4x1xf32>, tensor<8x3x3x3xf32>, tensor<8xf32>, tensor<2x4x4x2xf32>) -> (tensor<2x3x4x4x2xf32>, tensor<2x4x4x2xf32>, tensor<2x4x4x2xf32>)
  return
}

// -----

func.func @lstm_state(%x: tensor<2x3x4x4x1xf32>, %w: tensor<8x3x3x3xf32>, %b: tensor<8xf32>, %h: tensor<2x4x4x2xf32>, %c: tensor<2x4x4x1xf32>) {
  // expected-error @+1 {{initial c has extent 1 on axis 3, but needs 2 to match the input and the filter}}
  nn.conv_lstm %x, %w, %b initial(%h, %c) : (tensor<2x3x4x4x1xf32>, tensor<8x3x3x3xf32>, tensor<8xf32>, tensor<2x4x4x2xf32>, tensor<2x4x4x1xf32>) -> (tensor<2x3x4x4x2xf32>, tensor<2x4x4x2xf32>, tensor<2x4x4x2xf32>)
  return
}

// -----

func.func @lstm_result(%x: tensor<2x3x4x4x1xf32>, %w: tensor<8x3x3x3xf32>, %b: tensor<8xf32>) {
  // expected-error @+1 {{result #2 has type 'tensor<2x4x4x8xf32>', but the operands give 'tensor<2x4x4x2xf32>'}}
  nn.conv_lstm %x, %w, %b : (tensor<2x3x4x4x1xf32>, tensor<8x3x3x3xf32>, tensor<8xf32>) -> (tensor<2x3x4x4x2xf32>, tensor<2x4x4x2xf32>, tensor<2x4x4x8xf32>)
  return
}

// -----

func.func @matmul_vector(%a: tensor<3xf32>, %b: tensor<3x4xf32>) {
  // expected-error @+1 {{lhs has rank 1, but needs rank 2 or more}}
  nn.matmul %a, %b : (tensor<3xf32>, tensor<3x4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @matmul_ranks(%a: tensor<5x2x3xf32>, %b: tensor<3x4xf32>) {
  // expected-error @+1 {{rhs has rank 2, but needs rank 3}}
  nn.matmul %a, %b : (tensor<5x2x3xf32>, tensor<3x4xf32>) -> tensor<5x2x4xf32>
  return
}

// -----

func.func @matmul_types(%a: tensor<2x3xf32>, %b: tensor<3x4xf16>) {
  // expected-error @+1 {{rhs has elements of type 'f16', but needs 'f32'}}
  nn.matmul %a, %b : (tensor<2x3xf32>, tensor<3x4xf16>) -> tensor<2x4xf32>
  return
}

// -----

func.func @matmul_batch(%a: tensor<5x2x3xf32>, %b: tensor<1x3x4xf32>) {
  // expected-error @+1 {{rhs has extent 1 on batch axis 0, but lhs has 5}}
  nn.matmul %a, %b : (tensor<5x2x3xf32>, tensor<1x3x4xf32>) -> tensor<5x2x4xf32>
  return
}

// -----

func.func @matmul_inner(%a: tensor<2x3xf32>, %b: tensor<4x3xf32>) {
  // expected-error @+1 {{rhs has 4 rows, but lhs has 3 columns}}
  nn.matmul %a, %b : (tensor<2x3xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @matmul_bias(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>, %c: tensor<2x4xf32>) {
  // expected-error @+1 {{bias has rank 2, but needs rank 1}}
  nn.matmul %a, %b bias(%c) : (tensor<2x3xf32>, tensor<3x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return
}
