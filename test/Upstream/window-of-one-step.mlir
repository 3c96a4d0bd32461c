// A window that takes one step loses its loop, though the operand is longer than the window. Workaround:
// SafeUnitDimFolding in SafePasses.cpp.
// RUN: not mlir-opt %s --linalg-fold-unit-extent-dims 2>&1 | FileCheck %s --check-prefix=UPSTREAM
// RUN: nn-opt %s --linalg-fold-unit-extent-dims | nn-runner - | FileCheck %s
// RUN: nn-opt %s --linalg-fold-unit-extent-dims | FileCheck %s --check-prefix=FOLDED

// UPSTREAM: dimension #0 to be 5, but found 3
// CHECK: = [321]
func.func @main() -> tensor<1xf32> {
  %x = arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0]> : tensor<5xf32>
  %w = arith.constant dense<[1.0, 10.0, 100.0]> : tensor<3xf32>
  %zero = arith.constant dense<0.0> : tensor<1xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, k) -> (3 * i + k)>, affine_map<(i, k) -> (k)>,
                                        affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%x, %w : tensor<5xf32>, tensor<3xf32>) outs(%zero : tensor<1xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<1xf32>
  return %y : tensor<1xf32>
}

// FOLDED-LABEL: @exact
// FOLDED: iterator_types = ["reduction"]
func.func @exact(%x: tensor<3xf32>, %w: tensor<3xf32>, %start: tensor<1xf32>) -> tensor<1xf32> {
  %y = linalg.generic {indexing_maps = [affine_map<(i, k) -> (3 * i + k)>, affine_map<(i, k) -> (k)>,
                                        affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%x, %w : tensor<3xf32>, tensor<3xf32>) outs(%start : tensor<1xf32>) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<1xf32>
  return %y : tensor<1xf32>
}
