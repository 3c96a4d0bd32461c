// RUN: nn-opt %s --nn-emulate-bf16 | FileCheck %s --implicit-check-not=bf16

// CHECK: memref.global {{.*}} memref<2xi16> = dense<[16256, -16384]>
memref.global "private" constant @table : memref<2xbf16> = dense<[1.0, -2.0]>

// Each op rounds its own result.
// CHECK-LABEL: func.func @chain(%{{.*}}: vector<3xi16>) -> vector<3xi16>
// CHECK: arith.constant dense<16384> : vector<3xi16>
// CHECK: arith.mulf {{.*}} : vector<3xf32>
// CHECK: arith.trunci {{.*}} to vector<3xi16>
// CHECK: math.sqrt {{.*}} : vector<3xf32>
// CHECK: arith.trunci {{.*}} to vector<3xi16>
func.func @chain(%x: vector<3xbf16>) -> vector<3xbf16> {
  %two = arith.constant dense<2.0> : vector<3xbf16>
  %product = arith.mulf %x, %two : vector<3xbf16>
  %root = math.sqrt %product : vector<3xbf16>
  return %root : vector<3xbf16>
}
