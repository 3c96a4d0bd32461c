// RUN: nn-opt %s --nn-lower-to-cpu=cpu=x86-64-v3 --mlir-print-ir-after=nn-outline-kernels -o /dev/null 2>&1 \
// RUN:   | FileCheck %s

// The product is an f32 contraction, and the weights are converted once.
// CHECK-LABEL: func.func @main
// CHECK: launch @map{{.*}}tensor<48x48xbf16>{{.*}}tensor<48x48xf32>
// CHECK: scf.for
// CHECK: launch @map{{.*}}tensor<32x48xbf16>{{.*}}tensor<32x48xf32>
// CHECK: launch @contract{{.*}}tensor<32x48xf32>, tensor<48x48xf32>{{.*}}tensor<32x48xbf16>
func.func @main(%x: tensor<32x48xbf16>, %w: tensor<48x48xbf16>, %n: index) -> tensor<32x48xbf16> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%h = %x) -> tensor<32x48xbf16> {
    %next = nn.matmul %h, %w : (tensor<32x48xbf16>, tensor<48x48xbf16>) -> tensor<32x48xbf16>
    scf.yield %next : tensor<32x48xbf16>
  }
  return %y : tensor<32x48xbf16>
}
