// A traced line of Python gives all its ops one location. A kernel is named for the costliest.
// RUN: nn-runner %s --input=random --input=random --profile | FileCheck %s

// CHECK-DAG: contract{{.*}} nn.matmul
// CHECK-DAG: map{{[^:]*}} math.exp
func.func @main(%x: tensor<2x8x32xf32>, %w: tensor<32x32xf32>) -> (tensor<16x32xf32>, tensor<32x32xf32>) {
  %rows = nn.reshape %x : (tensor<2x8x32xf32>) -> tensor<16x32xf32> loc("model.py":3:0)
  %y = nn.matmul %rows, %w : (tensor<16x32xf32>, tensor<32x32xf32>) -> tensor<16x32xf32> loc("model.py":3:0)
  %negated = arith.negf %w : tensor<32x32xf32> loc("model.py":4:0)
  %e = math.exp %negated : tensor<32x32xf32> loc("model.py":4:0)
  %turned = nn.transpose %e permutation = [1, 0] : (tensor<32x32xf32>) -> tensor<32x32xf32> loc("model.py":4:0)
  return %y, %turned : tensor<16x32xf32>, tensor<32x32xf32>
}
