// RUN: nn-opt %s --nn-expand-composites --canonicalize --cse | FileCheck %s

// The maximum has no derivative, and only the sums are divided.
// CHECK-LABEL: @softmax
// CHECK: %[[X:.*]] = nn.stop_gradient %arg0
// CHECK: nn.max %[[X]] axes = [1]
// CHECK: math.exp
// CHECK: arith.divf {{.*}} : tensor<4xf32>
// CHECK: arith.mulf {{.*}} : tensor<4x9xf32>
func.func @softmax(%x: tensor<4x9xf32>) -> tensor<4x9xf32> {
  %y = nn.softmax %x : (tensor<4x9xf32>) -> tensor<4x9xf32>
  return %y : tensor<4x9xf32>
}

// An ignored row is zeroed before anything reads it.
// CHECK-LABEL: @cross_entropy
// CHECK: nn.iota axis = 1 : () -> tensor<4x9xi32>
// CHECK: %[[KEPT:.*]] = arith.select %{{.*}}, %{{.*}}, %arg0
// CHECK: arith.subf %[[KEPT]]
// CHECK-NOT: nn.gather
func.func @cross_entropy(%x: tensor<4x9xf32>, %labels: tensor<4xi64>) -> tensor<4xf32> {
  %y = nn.cross_entropy %x, %labels ignore_index = -1 : (tensor<4x9xf32>, tensor<4xi64>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
