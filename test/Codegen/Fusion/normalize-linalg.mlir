// RUN: nn-opt %s --convert-nn-to-linalg --nn-normalize-linalg --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func @moves_become_maps
// CHECK: linalg.generic
// CHECK-SAME: (d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d1)>
// CHECK-SAME: ins(%arg0, %arg1 :
// CHECK-NOT: linalg.generic
func.func @moves_become_maps(%x: tensor<5x4xf32>, %bias: tensor<5xf32>) -> tensor<4x5xf32> {
  %t = nn.transpose %x permutation = [1, 0] : (tensor<5x4xf32>) -> tensor<4x5xf32>
  %b = nn.broadcast %bias dimensions = [1] : (tensor<5xf32>) -> tensor<4x5xf32>
  %y = arith.addf %t, %b : tensor<4x5xf32>
  return %y : tensor<4x5xf32>
}

// CHECK-LABEL: func @unit_axes
// CHECK-NOT: expand_shape
// CHECK: (d0) -> (d0)>, affine_map<(d0) -> (0, d0)>], iterator_types = ["parallel"]
func.func @unit_axes(%x: tensor<5xf32>) -> tensor<1x5xf32> {
  %row = nn.reshape %x : (tensor<5xf32>) -> tensor<1x5xf32>
  %y = math.exp %row : tensor<1x5xf32>
  return %y : tensor<1x5xf32>
}
