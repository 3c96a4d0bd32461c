// RUN: nn-opt %s --nn-decompose-pads | FileCheck %s --implicit-check-not=insert_slice

// CHECK-LABEL: func @borders_then_interior
// CHECK: insert_slice {{.*}}[0, 0] [1, 6] [1, 1]
// CHECK: insert_slice {{.*}}[1, 4] [3, 2] [1, 1]
// CHECK: insert_slice %arg0 into {{.*}}[1, 0] [3, 4] [1, 1]
func.func @borders_then_interior(%x: tensor<3x4xf32>, %filler: f32) -> tensor<4x6xf32> {
  %y = tensor.pad %x low[1, 0] high[0, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %filler : f32
  } : tensor<3x4xf32> to tensor<4x6xf32>
  return %y : tensor<4x6xf32>
}

// CHECK-LABEL: func @parts_in_order_of_making
// CHECK: %[[E:.*]] = math.exp
// CHECK: insert_slice %arg0 into {{.*}}[2] [2] [1]
// CHECK: insert_slice %[[E]] into {{.*}}[0] [2] [1]
func.func @parts_in_order_of_making(%x: tensor<2xf32>, %nothing: tensor<0xf32>) -> tensor<4xf32> {
  %e = math.exp %x : tensor<2xf32>
  %y = tensor.concat dim(0) %e, %x, %nothing : (tensor<2xf32>, tensor<2xf32>, tensor<0xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// CHECK-LABEL: func @parts_go_straight_into_a_pad
// CHECK: insert_slice {{.*}}[0] [1] [1]
// CHECK: insert_slice %arg0 into {{.*}}[1] [2] [1] : tensor<2xf32> into tensor<6xf32>
// CHECK: insert_slice %arg1 into {{.*}}[3] [3] [1] : tensor<3xf32> into tensor<6xf32>
func.func @parts_go_straight_into_a_pad(%x: tensor<2xf32>, %y: tensor<3xf32>, %filler: f32) -> tensor<6xf32> {
  %both = tensor.concat dim(0) %x, %y : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  %padded = tensor.pad %both low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %filler : f32
  } : tensor<5xf32> to tensor<6xf32>
  return %padded : tensor<6xf32>
}
