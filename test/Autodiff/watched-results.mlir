// RUN: nn-opt %s --nn-pull-back="given=0 wrt=0 watched=1" --canonicalize | FileCheck %s
// RUN: nn-opt %s --nn-pull-back="given=0 wrt=0 watched=1 stops=1" --canonicalize | FileCheck %s --check-prefix=STOPS

// The watched result's gradient comes last, and goes on to the argument.
// CHECK: -> (tensor<2xf32> {nn.kept = 0 : i64}, tensor<2xf32> {nn.kept = 2 : i64})
// CHECK: math.cos

// STOPS: -> (tensor<2xf32> {nn.kept = 2 : i64})
// STOPS-NOT: math.cos
func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %hidden = math.sin %x : tensor<2xf32>
  %y = arith.negf %hidden : tensor<2xf32>
  return %y, %hidden : tensor<2xf32>, tensor<2xf32>
}
