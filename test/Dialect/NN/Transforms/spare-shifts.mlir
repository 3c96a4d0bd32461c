// RUN: nn-opt %s --nn-expand-composites --nn-choose-layouts=spare-shifts | FileCheck %s

!image = tensor<2x4x8x8xf32>
!filter = tensor<4x4x3x3xf32>

// CHECK-LABEL: func @with_a_shift
// CHECK-NOT: channels_last
func.func @with_a_shift(%x: !image, %w: !filter, %shift: tensor<2x4xf32>) -> !image {
  %y = nn.conv %x, %w padding = [1, 1, 1, 1] : (!image, !filter) -> !image
  %z = nn.active_shift %y, %shift : (!image, tensor<2x4xf32>) -> !image
  return %z : !image
}

// CHECK-LABEL: func @without
// CHECK: nn.conv {{.*}} channels_last
func.func @without(%x: !image, %w: tensor<4x4x1x1xf32>) -> !image {
  %y = nn.conv %x, %w : (!image, tensor<4x4x1x1xf32>) -> !image
  return %y : !image
}
