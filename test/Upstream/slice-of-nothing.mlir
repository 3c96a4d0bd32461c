// The verifier refuses this slice once its source has a static shape, as may happen in any pass.
// Workaround: extractNothing and insertNothing in SafeRewriting.cpp.
// RUN: sed 's/?x?/2x0/' %s | not mlir-opt 2>&1 | FileCheck %s --check-prefix=UPSTREAM
// RUN: nn-opt %s --canonicalize | FileCheck %s

// UPSTREAM: out-of-bounds
// CHECK: tensor.empty() : tensor<0xf32>
func.func @main(%stack: tensor<?x?xf32>) -> tensor<0xf32> {
  %entry = tensor.extract_slice %stack[1, 0] [1, 0] [1, 1] : tensor<?x?xf32> to tensor<0xf32>
  return %entry : tensor<0xf32>
}
