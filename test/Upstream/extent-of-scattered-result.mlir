// A result is taken to end at the last element that its op writes. Workaround: findScatteredResult in SafeRewriting.cpp.
// DEFINE: %{run} = --resolve-shaped-type-result-dims | nn-runner - --input=random:2 --input=random:7
// RUN: mlir-opt %s %{run} | FileCheck %s --check-prefix=UPSTREAM
// RUN: nn-opt %s %{run} | FileCheck %s

// UPSTREAM: = 6
// CHECK: = 7
func.func @main(%x: tensor<?xf32>, %whole: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (3 * i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<?xf32>) outs(%whole : tensor<?xf32>) {
  ^bb0(%new: f32, %old: f32):
    linalg.yield %new : f32
  } -> tensor<?xf32>
  %n = tensor.dim %y, %c0 : tensor<?xf32>
  return %n : index
}
