// A read leaves a loop that may not run. Workaround: SafeCodeMotion in SafePasses.cpp.
// RUN: mlir-opt %s --loop-invariant-code-motion | not nn-runner - --input=random:0 2>&1 | FileCheck %s --check-prefix=UPSTREAM
// RUN: nn-opt %s --loop-invariant-code-motion | nn-runner - --input=random:0 | FileCheck %s
// RUN: nn-opt %s --loop-invariant-code-motion | FileCheck %s --check-prefix=MOVED

// UPSTREAM: index 0 is out of range
// CHECK: = 1
// MOVED: math.exp
// MOVED: scf.for
func.func @main(%x: tensor<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %power = scf.for %i = %c0 to %n step %c1 iter_args(%product = %one) -> f32 {
    %first = tensor.extract %x[%c0] : tensor<?xf32>
    %e = math.exp %one : f32
    %factor = arith.mulf %first, %e : f32
    %next = arith.mulf %product, %factor : f32
    scf.yield %next : f32
  }
  return %power : f32
}
