// RUN: nn-opt %s --nn-inline-hints --nn-simplify | FileCheck %s
// RUN: nn-opt %s --convert-nn-to-linalg --nn-erase-barriers | FileCheck %s --check-prefix=LOWERED --implicit-check-not=nn.

!v = tensor<4xf32>

// LOWERED: func @bodies
// CHECK-LABEL: func @bodies(
//  CHECK-NEXT:   %[[Y:.*]] = math.exp %arg0
//  CHECK-NEXT:   return %[[Y]], %arg0
func.func @bodies(%x: !v) -> (!v, !v) {
  %y:2 = nn.checkpoint (%b = %x : !v) -> (!v, !v) {
    %0 = nn.custom_vjp (%a = %b : !v) -> (!v) {
      %1 = math.exp %a : !v
      nn.yield %1 : !v
    } backward (%a : !v, %y : !v, %dy : !v) {
      %2 = math.sin %dy : !v
      nn.yield %2 : !v
    }
    nn.yield %0, %b : !v, !v
  }
  return %y#0, %y#1 : !v, !v
}

// CHECK-LABEL: func @scalars(
//  CHECK-NEXT:   %[[X:.*]] = nn.barrier %arg0 after(%arg1 : tensor<4xf32>)
//  CHECK-NEXT:   return %[[X]], %arg2
func.func @scalars(%x: !v, %dy: !v, %s: f32) -> (!v, f32) {
  %0 = nn.barrier %x after(%s, %dy : f32, !v) : !v
  %1 = nn.barrier %s after(%dy : !v) : f32
  return %0, %1 : !v, f32
}

// CHECK-LABEL: func @repetitions(
//       CHECK:   %[[ONES:.*]] = arith.constant
//       CHECK:   %[[X:.*]] = nn.barrier %arg0
//  CHECK-NEXT:   %[[ROWS:.*]] = nn.broadcast %[[X]]
//  CHECK-NEXT:   return %[[ROWS]], %[[ONES]]
func.func @repetitions(%x: !v) -> (tensor<8x4xf32>, !v) {
  %rows = nn.broadcast %x dimensions = [1] : (!v) -> tensor<8x4xf32>
  %ones = arith.constant dense<1.0> : !v
  %0 = nn.barrier %rows : tensor<8x4xf32>
  %1 = nn.barrier %ones : !v
  return %0, %1 : tensor<8x4xf32>, !v
}

// CHECK-LABEL: func @invariant(
//       CHECK:   %[[W:.*]] = nn.barrier %arg1 :
//  CHECK-NEXT:   math.exp %[[W]]
//  CHECK-NEXT:   scf.for
//  CHECK-NEXT:     nn.barrier
func.func @invariant(%x: !v, %w: !v, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%h = %x) -> !v {
    %0 = nn.barrier %w after(%h : !v) : !v
    %1 = nn.barrier %h : !v
    %2 = math.exp %0 : !v
    %3 = arith.mulf %1, %2 : !v
    scf.yield %3 : !v
  }
  return %y : !v
}
