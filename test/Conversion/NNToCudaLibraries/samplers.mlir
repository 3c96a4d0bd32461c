// REQUIRES: cuda-libraries
// RUN: nn-opt %s --nn-select-library-samplers=cudnn=always | FileCheck %s
// RUN: nn-opt %s --remarks --nn-select-library-samplers 2>&1 | FileCheck %s --check-prefix=AUTO --implicit-check-not=nn_library

// AUTO: remark: nn.spatial_transformer_grid is generated: only cudnn=always sends it to cuDNN

// CHECK-LABEL: @grid
//       CHECK: %[[GRID:.*]] = scf.if
//       CHECK: %[[PAIRS:.*]] = nn_library.call grid ins(%arg0 : {{.*}} -> tensor<?x4x5x2xf32>
//       CHECK: nn.transpose %[[PAIRS]] permutation = [0, 3, 1, 2]
//       CHECK: %[[BACK:.*]] = nn.transpose %[[GRID]] permutation = [0, 2, 3, 1]
//       CHECK: nn_library.call grid_adjoint ins(%[[BACK]] :
func.func @grid(%theta: tensor<?x2x3xf32>) -> tensor<?x2x3xf32> {
  %grid = nn.spatial_transformer_grid %theta : (tensor<?x2x3xf32>) -> tensor<?x2x4x5xf32>
  %back = nn.spatial_transformer_grid_adjoint %grid : (tensor<?x2x4x5xf32>) -> tensor<?x2x3xf32>
  return %back : tensor<?x2x3xf32>
}

// CHECK-LABEL: @sampler_sees_clamped_coordinates
//       CHECK: arith.select
//       CHECK: %[[CLAMPED:.*]] = arith.select
//       CHECK: %[[PAIRS:.*]] = nn.transpose %[[CLAMPED]]
//       CHECK: nn_library.call sampler ins(%arg0, %[[PAIRS]] :
//       CHECK: nn_library.call sampler_adjoint {{.*}} -> tensor<2x3x6x7xf32>, tensor<2x4x5x2xf32>
func.func @sampler_sees_clamped_coordinates(%x: tensor<2x3x6x7xf32>, %grid: tensor<2x2x4x5xf32>) -> tensor<2x2x4x5xf32> {
  %y = nn.spatial_transformer_sampler %x, %grid : (tensor<2x3x6x7xf32>, tensor<2x2x4x5xf32>) -> tensor<2x3x4x5xf32>
  %dx, %dgrid = nn.spatial_transformer_sampler_adjoint %x, %grid, %y
      : (tensor<2x3x6x7xf32>, tensor<2x2x4x5xf32>, tensor<2x3x4x5xf32>) -> (tensor<2x3x6x7xf32>, tensor<2x2x4x5xf32>)
  return %dgrid : tensor<2x2x4x5xf32>
}
