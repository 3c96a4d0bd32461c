// A select is elementwise, but a branch may choose between extents. Workaround: getUnsafeBranchPatterns in Branches.h.
// RUN: mlir-opt %s --canonicalize | FileCheck %s --check-prefix=UPSTREAM
// RUN: nn-opt %s --canonicalize | FileCheck %s

// What upstream made of it still runs.
// RUN: mlir-opt %s --canonicalize | nn-runner - --input=random:2 --input=random:3 | FileCheck %s --check-prefix=RUNS
// RUNS: tensor<3xf32>

// UPSTREAM: arith.select
// CHECK: scf.if
func.func @main(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : tensor<?xf32>
  %n = tensor.dim %b, %c0 : tensor<?xf32>
  %is_longer = arith.cmpi sgt, %m, %n : index
  %longest = scf.if %is_longer -> tensor<?xf32> {
    scf.yield %a : tensor<?xf32>
  } else {
    scf.yield %b : tensor<?xf32>
  }
  return %longest : tensor<?xf32>
}
