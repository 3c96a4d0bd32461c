// RUN: nn-opt %s --convert-nn-to-linalg --nn-rematerialize | FileCheck %s

!t = tensor<512x512xf32>

// CHECK-LABEL: func @cheap
// CHECK: arith.negf
// CHECK: math.exp
// CHECK: arith.divf
// CHECK: %[[AGAIN:.*]] = linalg.generic {{.*}} ins(%arg0 :
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.negf
// CHECK: ins(%{{.*}}, %[[AGAIN]] :
func.func @cheap(%x: !t) -> !t {
  %waiting = arith.negf %x : !t
  %a = math.exp %waiting : !t
  %b = math.sin %a : !t
  %peak = arith.divf %a, %b : !t
  %c = math.cos %peak : !t
  %y = arith.addf %c, %waiting : !t
  return %y : !t
}

// CHECK-LABEL: func @slow
// CHECK: math.tanh
// CHECK-NOT: math.tanh
func.func @slow(%x: !t) -> !t {
  %waiting = math.tanh %x : !t
  %a = math.exp %waiting : !t
  %b = math.sin %a : !t
  %peak = arith.divf %a, %b : !t
  %c = math.cos %peak : !t
  %y = arith.addf %c, %waiting : !t
  return %y : !t
}

// Keeping its source instead would save nothing.
// CHECK-LABEL: func @source_is_gone
// CHECK: arith.negf
// CHECK-NOT: arith.negf
func.func @source_is_gone(%x: !t) -> !t {
  %source = math.tanh %x : !t
  %waiting = arith.negf %source : !t
  %a = math.exp %waiting : !t
  %b = math.sin %a : !t
  %peak = arith.divf %a, %b : !t
  %c = math.cos %peak : !t
  %y = arith.addf %c, %waiting : !t
  return %y : !t
}
