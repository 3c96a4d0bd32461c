// RUN: nn-opt %s --nn-approximate-math | FileCheck %s \
// RUN:   --implicit-check-not='math.{{exp|log|tanh|erf|rsqrt}}' \
// RUN:   --implicit-check-not=arith.divf

// CHECK-LABEL: @exp_does_not_divide
// CHECK: math.fma {{.*}} : vector<5xf32>
// CHECK: arith.shli {{.*}} : vector<5xi32>
func.func @exp_does_not_divide(%x: vector<5xf32>) -> vector<5xf32> {
  %y = math.exp %x : vector<5xf32>
  return %y : vector<5xf32>
}

// CHECK-LABEL: @error_functions_divide_once
// CHECK: math.copysign
// CHECK: arith.divf {{.*}} : f64
func.func @error_functions_divide_once(%x: f64) -> f64 {
  %y = math.erf %x : f64
  %z = math.erfc %y : f64
  return %z : f64
}

// CHECK-LABEL: @storage_types_compute_in_f32
// CHECK: arith.extf {{.*}} : vector<8xbf16> to vector<8xf32>
// CHECK: arith.divf {{.*}} : vector<8xf32>
// CHECK: arith.truncf {{.*}} : vector<8xf32> to vector<8xbf16>
func.func @storage_types_compute_in_f32(%x: vector<8xbf16>) -> vector<8xbf16> {
  %y = math.tanh %x : vector<8xbf16>
  return %y : vector<8xbf16>
}

// CHECK-LABEL: @others_stay
// CHECK: math.atan %{{.*}} : f32
// CHECK: math.exp %{{.*}} : tensor<4xf32>
func.func @others_stay(%x: f32, %t: tensor<4xf32>) -> (f32, tensor<4xf32>) {
  %y = math.atan %x : f32
  %z = math.exp %t : tensor<4xf32>
  return %y, %z : f32, tensor<4xf32>
}

// CHECK-LABEL: @only_huge_angles_call_libm
// CHECK-NOT: math.sin
// CHECK: %[[ANY:.*]] = vector.reduction <or>
// CHECK: scf.if %[[ANY]]
// CHECK-NEXT: math.sin
// CHECK-NEXT: arith.select
func.func @only_huge_angles_call_libm(%x: vector<8xf32>) -> vector<8xf32> {
  %y = math.sin %x : vector<8xf32>
  return %y : vector<8xf32>
}
