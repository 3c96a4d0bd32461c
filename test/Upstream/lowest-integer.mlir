// The lowest integer stands for `?` in a static list. Workaround: avoidDynamicMarker in SafeRewriting.cpp.
// It reads past that list, and then either crashes or reports an invalid op.
// RUN: sh -c "! mlir-opt %s --canonicalize"
// RUN: nn-opt %s --canonicalize | FileCheck %s

// CHECK: tensor.extract_slice %arg0[1] [1] [-9223372036854775807]
func.func @main(%x: tensor<4xf32>) -> tensor<1xf32> {
  %lowest = arith.constant -9223372036854775808 : index
  %one = tensor.extract_slice %x[1] [1] [%lowest] : tensor<4xf32> to tensor<1xf32>
  return %one : tensor<1xf32>
}
