// RUN: nn-opt %s --nn-inline-calls --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: func @main
// CHECK-NEXT: %[[Y:.*]] = arith.negf %arg0 : f32 loc(callsite("op" at callsite("inner" at "outer")))
// CHECK-NEXT: %[[Z:.*]] = call @kept(%[[Y]])
// CHECK-NEXT: call @recursive(%[[Z]])
func.func @main(%x: f32) -> f32 {
  %y = call @middle(%x) : (f32) -> f32 loc("outer")
  %z = call @kept(%y) : (f32) -> f32
  %r = call @recursive(%z) : (f32) -> f32
  return %r : f32
}

// What has been inlined is left for dead code elimination.
// CHECK-LABEL: func private @middle
// CHECK-NEXT: call @leaf
func.func private @middle(%x: f32) -> f32 {
  %y = call @leaf(%x) : (f32) -> f32 loc("inner")
  return %y : f32
}

func.func private @leaf(%x: f32) -> f32 {
  %y = arith.negf %x : f32 loc("op")
  return %y : f32
}

// CHECK-LABEL: func private @kept
// CHECK-NEXT: arith.negf
func.func private @kept(%x: f32) -> f32 attributes {no_inline} {
  %y = call @leaf(%x) : (f32) -> f32
  return %y : f32
}

func.func private @recursive(%x: f32) -> f32 {
  %y = call @recursive(%x) : (f32) -> f32
  return %y : f32
}
