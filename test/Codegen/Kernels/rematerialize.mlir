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

// The source will be read from within its pad, so a second pad would only add memory.
// CHECK-LABEL: func @pad_of_a_live_result
// CHECK: tensor.pad
// CHECK-NOT: tensor.pad
func.func @pad_of_a_live_result(%x: !t) -> (!t, tensor<514x512xf32>) {
  %filler = arith.constant 0.0 : f32
  %kept = math.tanh %x : !t
  %padded = tensor.pad %kept low[1, 0] high[1, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %filler : f32
  } : !t to tensor<514x512xf32>
  %a = math.exp %kept : !t
  %b = math.sin %a : !t
  %c = math.cos %a : !t
  %d = arith.addf %b, %c : !t
  %peak = arith.divf %a, %d : !t
  %late = math.exp %padded : tensor<514x512xf32>
  %y = arith.addf %peak, %kept : !t
  return %y, %late : !t, tensor<514x512xf32>
}
