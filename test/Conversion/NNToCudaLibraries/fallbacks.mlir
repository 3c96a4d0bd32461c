// REQUIRES: cuda-libraries
// RUN: nn-opt %s --remarks --nn-select-library-samplers="cudnn=always" --nn-select-library-contractions \
// RUN:   --verify-diagnostics | FileCheck %s --implicit-check-not=nn_library --implicit-check-not=tensor.empty

// CHECK-LABEL: @bias
func.func @bias(%a: tensor<2x2xf32>, %b: tensor<2xf32>) -> tensor<2x2xf32> {
  // expected-remark @below {{nn.matmul is generated: its bias is not yet split off}}
  %c = nn.matmul %a, %a bias(%b) : (tensor<2x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  return %c : tensor<2x2xf32>
}

func.func @empty(%x: tensor<0x2x4xf32>, %dy: tensor<0x3x2xf32>) -> tensor<3x2x3xf32> {
  // expected-remark @below {{nn.conv_filter_grad is generated: an operand is empty}}
  %dw = nn.conv_filter_grad %x, %dy : (tensor<0x2x4xf32>, tensor<0x3x2xf32>) -> tensor<3x2x3xf32>
  return %dw : tensor<3x2x3xf32>
}

func.func @huge_image(%x: tensor<1x1x8589934592xf32>, %w: tensor<1x1x1xf32>) -> tensor<1x1x8xf32> {
  // expected-remark @below {{nn.conv is generated: an image or the filter has 2^31 elements or more}}
  %y = nn.conv %x, %w strides = [1073741824] : (tensor<1x1x8589934592xf32>, tensor<1x1x1xf32>) -> tensor<1x1x8xf32>
  return %y : tensor<1x1x8xf32>
}

func.func @grids(%theta: tensor<2x2x3xf32>, %n: index) -> (tensor<2x2x1x4xf32>, tensor<2x2x?x4xf32>, tensor<2x2x32768x16384xf32>) {
  // expected-remark @below {{is generated: cuDNN does not define a height or width of 1}}
  %line = nn.spatial_transformer_grid %theta : (tensor<2x2x3xf32>) -> tensor<2x2x1x4xf32>
  // expected-remark @below {{is generated: an extent other than the batch is dynamic}}
  %any = nn.spatial_transformer_grid %theta sizes(%n) : (tensor<2x2x3xf32>, index) -> tensor<2x2x?x4xf32>
  // expected-remark @below {{is generated: an operand has 2^31 elements or more}}
  %huge = nn.spatial_transformer_grid %theta : (tensor<2x2x3xf32>) -> tensor<2x2x32768x16384xf32>
  return %line, %any, %huge : tensor<2x2x1x4xf32>, tensor<2x2x?x4xf32>, tensor<2x2x32768x16384xf32>
}

func.func @samplers(%deep: tensor<1x1025x2x2xf32>, %thin: tensor<1x3x4x1xf32>, %grid: tensor<1x2x2x2xf32>)
    -> (tensor<1x1025x2x2xf32>, tensor<1x3x2x2xf32>) {
  // expected-remark @below {{is generated: there are more than 1024 channels}}
  %a = nn.spatial_transformer_sampler %deep, %grid : (tensor<1x1025x2x2xf32>, tensor<1x2x2x2xf32>) -> tensor<1x1025x2x2xf32>
  // expected-remark @below {{is generated: cuDNN does not define a height or width of 1}}
  %b = nn.spatial_transformer_sampler %thin, %grid : (tensor<1x3x4x1xf32>, tensor<1x2x2x2xf32>) -> tensor<1x3x2x2xf32>
  return %a, %b : tensor<1x1025x2x2xf32>, tensor<1x3x2x2xf32>
}
