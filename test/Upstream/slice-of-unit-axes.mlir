// Workaround: extractAllAxes and insertAllAxes in SafeRewriting.cpp.
// RUN: mlir-opt %s --canonicalize | nn-runner - | FileCheck %s --check-prefix=UPSTREAM
// RUN: nn-opt %s --canonicalize | nn-runner - | FileCheck %s
// RUN: nn-opt %s --inline | nn-runner - | FileCheck %s
// RUN: nn-opt %s --linalg-fuse-elementwise-ops --fold-tensor-subset-ops --linalg-fold-unit-extent-dims | nn-runner - | FileCheck %s

// UPSTREAM: 9, 10, 11
// CHECK: 9, 12, 15
func.func @main() -> tensor<1x3xf32> {
  %x = tensor.generate {
  ^bb0(%i: index, %j: index, %k: index):
    %flat = affine.apply affine_map<(i, j, k) -> (9 * i + 3 * j + k)>(%i, %j, %k)
    %integer = arith.index_cast %flat : index to i32
    %element = arith.sitofp %integer : i32 to f32
    tensor.yield %element : f32
  } : tensor<2x3x3xf32>
  %c1 = arith.constant 1 : index
  %column = tensor.extract_slice %x[%c1, 0, 0] [1, 3, 1] [1, 1, 1] : tensor<2x3x3xf32> to tensor<1x3xf32>
  return %column : tensor<1x3xf32>
}
