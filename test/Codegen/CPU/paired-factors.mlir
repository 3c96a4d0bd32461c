// REQUIRES: x86-64
// RUN: nn-opt %s --split-input-file --nn-lower-to-cpu=cpu=znver4 \
// RUN:   --mlir-print-ir-after=nn-schedule-cpu-kernels -o /dev/null 2>&1 | FileCheck %s
// RUN: nn-opt %s --split-input-file --nn-lower-to-cpu=cpu=sapphirerapids \
// RUN:   | FileCheck %s --check-prefix=WIDE --implicit-check-not=dpbf16ps --implicit-check-not=bf16

// WIDE: llvm.intr.fma

// The rows are read as words where they lie.
// CHECK-LABEL: func.func @rows_in_place
// CHECK: nn_kernel.storage %{{.*}} : memref<32x48xbf16> to memref<?xf32>
// CHECK-NOT: math.fma
// CHECK: x86vector.avx512.dot {{.*}} : vector<32xbf16> -> vector<16xf32>
// CHECK-NOT: math.fma
func.func @rows_in_place(%x: tensor<32x48xbf16>, %w: tensor<48x64xbf16>) -> tensor<32x64xbf16> {
  %y = nn.matmul %x, %w : (tensor<32x48xbf16>, tensor<48x64xbf16>) -> tensor<32x64xbf16>
  return %y : tensor<32x64xbf16>
}

// -----

// Factors that were extended, and then moved, are multiplied as they were.
// CHECK-LABEL: func.func @extended
// CHECK-NOT: math.fma
// CHECK: x86vector.avx512.dot
// CHECK-NOT: math.fma
func.func @extended(%x: tensor<2x8x8x32xbf16>, %w: tensor<32x32x3x3xbf16>) -> tensor<2x8x8x32xf32> {
  %image = arith.extf %x : tensor<2x8x8x32xbf16> to tensor<2x8x8x32xf32>
  %filter = arith.extf %w : tensor<32x32x3x3xbf16> to tensor<32x32x3x3xf32>
  %y = nn.conv %image, %filter padding = [1, 1, 1, 1] layout = channels_last
    : (tensor<2x8x8x32xf32>, tensor<32x32x3x3xf32>) -> tensor<2x8x8x32xf32>
  return %y : tensor<2x8x8x32xf32>
}

// -----

// A factor that is truly f32 is never narrowed.
// CHECK-LABEL: func.func @mixed
// CHECK-NOT: x86vector
// CHECK: math.fma
// CHECK-NOT: x86vector
func.func @mixed(%x: tensor<32x48xbf16>, %w: tensor<48x64xf32>) -> tensor<32x64xf32> {
  %wide = arith.extf %x : tensor<32x48xbf16> to tensor<32x48xf32>
  %y = nn.matmul %wide, %w : (tensor<32x48xf32>, tensor<48x64xf32>) -> tensor<32x64xf32>
  return %y : tensor<32x64xf32>
}
