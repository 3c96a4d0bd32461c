// RUN: nn-opt %s --nn-widen-radial-bases=cpu=icelake-server | FileCheck %s
// RUN: nn-opt %s --nn-widen-radial-bases=cpu=znver3 | FileCheck %s --check-prefix=AMD

// AMD-NOT: f64

// CHECK-LABEL: func @basis
// CHECK: %[[WIDE:.*]] = nn.matmul {{.*}} -> tensor<5x2xf64>
// CHECK: arith.truncf %[[WIDE]]
func.func @basis(%distances: tensor<5xf32>, %centres: tensor<3xf32>, %w: tensor<3x2xf32>) -> tensor<5x2xf32> {
  %d = nn.broadcast %distances dimensions = [0] : (tensor<5xf32>) -> tensor<5x3xf32>
  %c = nn.broadcast %centres dimensions = [1] : (tensor<3xf32>) -> tensor<5x3xf32>
  %offset = arith.subf %d, %c : tensor<5x3xf32>
  %square = arith.mulf %offset, %offset : tensor<5x3xf32>
  %exponent = arith.negf %square : tensor<5x3xf32>
  %basis = math.exp %exponent : tensor<5x3xf32>
  %y = nn.matmul %basis, %w : (tensor<5x3xf32>, tensor<3x2xf32>) -> tensor<5x2xf32>
  return %y : tensor<5x2xf32>
}

// CHECK-LABEL: func @other_exponential
// CHECK-NOT: f64
func.func @other_exponential(%a: tensor<5x3xf32>, %b: tensor<5x3xf32>, %w: tensor<3x2xf32>) -> tensor<5x2xf32> {
  %difference = arith.subf %a, %b : tensor<5x3xf32>
  %weights = math.exp %difference : tensor<5x3xf32>
  %y = nn.matmul %weights, %w : (tensor<5x3xf32>, tensor<3x2xf32>) -> tensor<5x2xf32>
  return %y : tensor<5x2xf32>
}
