// RUN: nn-opt %s --nn-split="func=layers late-arguments=3 late-results=1,2" | FileCheck %s

// The one residual is channels last, and the activation is recomputed from it.
// CHECK-LABEL: func.func @layers_early(
// CHECK-SAME: -> (tensor<2x4x5x5xf32>, tensor<2x7x7x4xf32>)
// CHECK-COUNT-2: nn.conv %
// CHECK-NOT: nn.conv
// CHECK-LABEL: func.func @layers_late(%arg0: tensor<2x7x7x4xf32>,
// CHECK-SAME: %arg1: tensor<2x3x9x9xf32> {nn.kept = 0 : i64, nn.name = "x"},
// CHECK-SAME: %arg2: tensor<4x4x3x3xf32> {nn.kept = 2 : i64},
// CHECK-SAME: %arg3: tensor<2x4x5x5xf32>)
// CHECK-SAME: -> (tensor<4x3x3x3xf32> {nn.name = "du"}, tensor<4x4x3x3xf32>)
// CHECK-NOT: nn.conv %
// CHECK: return
func.func @layers(%x: tensor<2x3x9x9xf32> {nn.name = "x"}, %u: tensor<4x3x3x3xf32>, %v: tensor<4x4x3x3xf32>,
                  %dy: tensor<2x4x5x5xf32>)
    -> (tensor<2x4x5x5xf32>, tensor<4x3x3x3xf32> {nn.name = "du"}, tensor<4x4x3x3xf32>) {
  %y, %du, %dv = nn.vjp (%a = %u : tensor<4x3x3x3xf32>, %b = %v : tensor<4x4x3x3xf32>) cotangents(%dy)
      -> (tensor<2x4x5x5xf32>) {
    %0 = nn.conv %x, %a : (tensor<2x3x9x9xf32>, tensor<4x3x3x3xf32>) -> tensor<2x4x7x7xf32>
    %1 = math.sin %0 : tensor<2x4x7x7xf32>
    %2 = nn.conv %1, %b : (tensor<2x4x7x7xf32>, tensor<4x4x3x3xf32>) -> tensor<2x4x5x5xf32>
    nn.yield %2 : tensor<2x4x5x5xf32>
  }
  return %y, %du, %dv : tensor<2x4x5x5xf32>, tensor<4x3x3x3xf32>, tensor<4x4x3x3xf32>
}

// RUN: nn-opt %s --nn-split-function="func=checked late-arguments=1 late-results=0" | FileCheck %s --check-prefix=CHECKS
// A function that has a caller stays.
// CHECKS: func.func @checked(
// CHECKS-LABEL: func.func @checked_early(%arg0: i1) {
// CHECKS-NEXT: nn.assert %arg0, "first"
// CHECKS-NEXT: return
// CHECKS-LABEL: func.func @checked_late(%arg0: i1 {nn.kept = 0 : i64}, %arg1: i1) -> i1
// CHECKS-NEXT: nn.assert %arg1, "second"
// CHECKS-NEXT: return %arg0
func.func @checked(%early: i1, %late: i1) -> i1 {
  nn.assert %late, "second"
  nn.assert %early, "first"
  return %early : i1
}

func.func @caller(%flag: i1) -> i1 {
  %0 = call @checked(%flag, %flag) : (i1, i1) -> i1
  return %0 : i1
}

// RUN: not nn-opt %s --nn-split="func=layers late-arguments=3 late-results=1" 2>&1 | FileCheck %s --check-prefix=DEPENDS
// DEPENDS: cannot split @layers: result 2 is early, but depends on the late argument 3
// RUN: not nn-opt %s --nn-split-function 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: cannot split @main: no such function
// RUN: not nn-opt %s --nn-split-function="func=checked late-arguments=2" 2>&1 | FileCheck %s --check-prefix=BEYOND
// BEYOND: there is no argument 2, as it has 2
// RUN: not nn-opt %s --nn-split-function="func=checked late-results=0,0" 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: result 0 is listed more than once
// RUN: not nn-opt %s --nn-split-function="func=taken" 2>&1 | FileCheck %s --check-prefix=TAKEN
// TAKEN: @taken_late already exists
// RUN: not nn-opt %s --nn-split-function="func=taken_late" 2>&1 | FileCheck %s --check-prefix=EMPTY
// EMPTY: its body must be one block
func.func @taken() { return }
func.func private @taken_late()
