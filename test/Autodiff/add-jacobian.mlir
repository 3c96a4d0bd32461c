// DEFINE: %{run} = nn-runner - --input=random:2:3..3 --input=random:5..5

// RUN: nn-opt %s --nn-add-jacobian=func=f | %{run} --entry=f_jacobian | FileCheck %s
// RUN: nn-opt %s --nn-add-jacobian="func=f forward" | %{run} --entry=f_jacobian | FileCheck %s
// RUN: nn-opt %s --nn-add-hessian=func=f | %{run} --entry=f_hessian | FileCheck %s --check-prefixes=CHECK,SECOND

// CHECK: result 0: tensor<2xf64> = [45, 90]
// CHECK-NEXT: result 1: tensor<2x2xf64> =
// CHECK-NEXT: 0: [30, 0]
// CHECK-NEXT: 1: [30, 30]
// CHECK-NEXT: result 2: tensor<2xf64> = [9, 18]

// SECOND-NEXT: result 3: tensor<2x2x2xf64> =
// SECOND-NEXT: 0,0: [10, 0]
// SECOND-NEXT: 0,1: [0, 0]
// SECOND-NEXT: 1,0: [10, 0]
// SECOND-NEXT: 1,1: [0, 10]
// SECOND-NEXT: result 4: tensor<2x2xf64> =
// SECOND-NEXT: 0: [6, 0]
// SECOND-NEXT: 1: [6, 6]
// SECOND-NEXT: result 5: tensor<2x2xf64> =
// SECOND-NEXT: 0: [6, 0]
// SECOND-NEXT: 1: [6, 6]
// SECOND-NEXT: result 6: tensor<2xf64> = [0, 0]
func.func @f(%x: tensor<?xf64>, %scale: f64) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf64>
  %scales = tensor.splat %scale[%n] : tensor<?xf64>
  %squares = arith.mulf %x, %x : tensor<?xf64>
  %terms = arith.mulf %squares, %scales : tensor<?xf64>
  %y = nn.cumsum %terms : (tensor<?xf64>) -> tensor<?xf64>
  return %y : tensor<?xf64>
}

// RUN: not nn-opt %s --nn-add-hessian=func=count 2>&1 | FileCheck %s --check-prefix=INTEGER
// INTEGER: cannot add a Hessian of @count: its first result is 'i32', but must be a float
func.func @count(%x: f32) -> i32 {
  %0 = arith.fptosi %x : f32 to i32
  return %0 : i32
}
