// RUN: nn-opt %s --nn-widen-sums | FileCheck %s

// Only the carry that is just added to becomes f32. The other is read as it grows, and rounding it
// later would change what the loop sees.
// CHECK-LABEL: @carries
// CHECK: scf.for {{.*}} -> (f32, f16)
// CHECK: arith.truncf %{{.*}}#0 : f32 to f16
func.func @carries(%n: index, %x: f16) -> (f16, f16) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y:2 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x, %state = %x) -> (f16, f16) {
    %term = math.tanh %state : f16
    %total = arith.addf %sum, %term : f16
    %next = arith.addf %state, %term : f16
    scf.yield %total, %next : f16, f16
  }
  return %y#0, %y#1 : f16, f16
}

// A maximum is exact as it is.
// CHECK-LABEL: @maximum
// CHECK-NOT: f32
func.func @maximum(%x: tensor<8xf16>, %start: tensor<f16>) -> tensor<f16> {
  %y = linalg.reduce { arith.maximumf } ins(%x : tensor<8xf16>) outs(%start : tensor<f16>) dimensions = [0]
  return %y : tensor<f16>
}

// A carry that is added to another, and then replaced, is no running sum.
// CHECK-LABEL: @handed_on
// CHECK-NOT: f32
func.func @handed_on(%n: index, %x: f16, %y: f16) -> (f16, f16) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %z:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (f16, f16) {
    %next = arith.addf %a, %y : f16
    scf.yield %y, %next : f16, f16
  }
  return %z#0, %z#1 : f16, f16
}
