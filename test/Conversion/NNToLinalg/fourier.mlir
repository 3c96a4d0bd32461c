// RUN: nn-opt %s --convert-nn-to-linalg | FileCheck %s --implicit-check-not=nn.fft
// RUN: nn-opt %s --convert-nn-to-linalg=keep-transforms | FileCheck %s --check-prefixes=CHECK,KEPT --implicit-check-not=nn.fft

// CHECK-LABEL: func @many_lines
// KEPT: nn.fft
func.func @many_lines(%x: tensor<?x64xf32>) -> tensor<?x33x2xf32> {
  %y = nn.fft %x axis = 1 from_real : (tensor<?x64xf32>) -> tensor<?x33x2xf32>
  return %y : tensor<?x33x2xf32>
}

// Three stages, each a contraction.
// CHECK-LABEL: func @one_line
// CHECK-COUNT-3: "reduction", "reduction"]
// CHECK-NOT: "reduction"
func.func @one_line(%x: tensor<4096x2xf32>) -> tensor<4096x2xf32> {
  %y = nn.fft %x axis = 0 : (tensor<4096x2xf32>) -> tensor<4096x2xf32>
  return %y : tensor<4096x2xf32>
}

// CHECK-LABEL: func @few_frequencies
// CHECK: "reduction", "reduction"]
// CHECK-NOT: "reduction"
func.func @few_frequencies(%x: tensor<100x512xf32>) -> tensor<100x12x2xf32> {
  %y = nn.fft %x axis = 1 from_real : (tensor<100x512xf32>) -> tensor<100x12x2xf32>
  return %y : tensor<100x12x2xf32>
}
