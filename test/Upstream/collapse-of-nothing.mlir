// Bufferization gives this collapse a static extent, which the verifier refuses.
// Workaround: replaceIfEmpty in Bufferize.cpp.
// RUN: not mlir-opt %s --one-shot-bufferize 2>&1 | FileCheck %s --check-prefix=UPSTREAM
// RUN: nn-opt %s --nn-bufferize | FileCheck %s

// UPSTREAM: must be dynamic if and only if reassociation group is dynamic
// CHECK-LABEL: func.func @main
// CHECK-NOT: collapse_shape
func.func @main(%x: tensor<?x0x3xf32>) -> tensor<?xf32> {
  %flat = tensor.collapse_shape %x [[0, 1, 2]] : tensor<?x0x3xf32> into tensor<?xf32>
  return %flat : tensor<?xf32>
}
