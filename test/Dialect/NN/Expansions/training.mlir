// RUN: nn-opt %s --nn-expand-composites --canonicalize --cse | FileCheck %s

!i = tensor<i64>

// CHECK-LABEL: @uniform
// CHECK: %[[POSITIONS:.*]] = nn.iota
// CHECK: linalg.generic {{.*}} ins(%arg0, %[[POSITIONS]], %arg1
// CHECK-NOT: linalg.generic
func.func @uniform(%seed: !i, %counter: !i) -> tensor<8xf32> {
  %u = nn.random_uniform %seed, %counter : (!i, !i) -> tensor<8xf32>
  return %u : tensor<8xf32>
}

// No tensor is as long as the whole permutation.
// CHECK-LABEL: @window
// CHECK-NOT: tensor<60000x
// CHECK: scf.for {{.*}} -> (tensor<16xi64>)
// CHECK-NOT: tensor<60000x
func.func @window(%seed: !i, %counter: !i, %start: !i) -> tensor<16xi32> {
  %batch = nn.random_permutation %seed, %counter start(%start) count = 60000 : (!i, !i, !i) -> tensor<16xi32>
  return %batch : tensor<16xi32>
}

// The bias corrections are computed once, in f64.
// CHECK-LABEL: @adam
// CHECK-COUNT-2: math.powf {{.*}} : tensor<f64>
// CHECK-NOT: math.powf
!a = tensor<8xf32>
!b = tensor<2x2xf32>
func.func @adam(%rate: tensor<f32>, %step: !i, %a: !a, %b: !b) -> (!a, !b) {
  %next:6 = nn.adam %rate, %step parameters(%a, %b) gradients(%a, %b) first_moments(%a, %b) second_moments(%a, %b)
      : tensor<f32>, (!a, !b)
  return %next#0, %next#1 : !a, !b
}
