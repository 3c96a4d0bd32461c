// RUN: nn-opt %s --nn-expand-composites --canonicalize --cse | FileCheck %s

// CHECK-LABEL: @active_shift
// CHECK: %[[SHIFT:.*]] = nn.normalize_gradient %arg1
// CHECK: %[[OFFSETS:.*]] = arith.fptosi
// CHECK: arith.subf %[[SHIFT]]
// CHECK: nn.shift_taps %arg0, %{{.*}}, %[[OFFSETS]] strides = [2, 2]
func.func @active_shift(%x: tensor<1x3x4x4xf32>, %shift: tensor<2x3xf32>) -> tensor<1x3x2x2xf32> {
  %y = nn.active_shift %x, %shift strides = [2, 2] normalize_gradient
      : (tensor<1x3x4x4xf32>, tensor<2x3xf32>) -> tensor<1x3x2x2xf32>
  return %y : tensor<1x3x2x2xf32>
}

// One gather reads all four taps, with positions that the channels share.
// CHECK-LABEL: @sampler
// CHECK: nn.gather {{.*}} axis = 2 batch_dims = 1 : (tensor<2x3x81xf32>, tensor<2x4x5x6xi32>)
// CHECK-NOT: nn.gather
// CHECK: nn.sum {{.*}} axes = [2]
func.func @sampler(%x: tensor<2x3x9x9xf32>, %grid: tensor<2x2x5x6xf32>) -> tensor<2x3x5x6xf32> {
  %y = nn.spatial_transformer_sampler %x, %grid : (tensor<2x3x9x9xf32>, tensor<2x2x5x6xf32>) -> tensor<2x3x5x6xf32>
  return %y : tensor<2x3x5x6xf32>
}

// An image of unknown size may be empty, or need 64-bit positions.
// CHECK-LABEL: @sampler_adjoint
// CHECK: %[[PIXELS:.*]] = tensor.concat dim(2)
// CHECK: nn.scatter_add {{.*}} tensor<2x4x5x6xi64>
// CHECK: nn.gather %[[PIXELS]]
!image = tensor<2x3x?x9xf32>
!grid = tensor<2x2x5x6xf32>
func.func @sampler_adjoint(%x: !image, %grid: !grid, %dy: tensor<2x3x5x6xf32>) -> (!image, !grid) {
  %d:2 = nn.spatial_transformer_sampler_adjoint %x, %grid, %dy : (!image, !grid, tensor<2x3x5x6xf32>) -> (!image, !grid)
  return %d#0, %d#1 : !image, !grid
}
