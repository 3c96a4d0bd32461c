// RUN: nn-opt %s --remarks --nn-lower-to-cpu=cpu=x86-64-v3 -o /dev/null 2>&1 | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: nn-opt %s --nn-lower-to-nvvm='remarks cudnn=never' -o /dev/null 2>&1 | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: nn-opt %s --nn-lower-to-cpu -o /dev/null 2>&1 | count 0

// They change no code.
// RUN: nn-opt %s --nn-lower-to-cpu -o %t.quiet
// RUN: nn-opt %s --nn-lower-to-cpu --remarks 2>/dev/null | diff %t.quiet -

// Upstream's flags choose among them.
// RUN: nn-opt %s --nn-lower-to-cpu --remarks-filter=layout -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FILTERED --implicit-check-not=fusion
// FILTERED: Category:layout{{.*}}nn.conv runs channels last

// REQUIRES: x86-64
!image = tensor<8x16x32x32xf32>
!filter = tensor<16x16x3x3xf32>
func.func @layer(%x: !image, %w: !filter) -> tensor<8x16x30x30xf32> {
  // CHECK-DAG: mlir:[[@LINE+1]]:8: remark: math.sin is stored, since nn.conv does not read each element exactly once
  %s = math.sin %x : !image
  // CHECK-DAG: mlir:[[@LINE+4]]:8: remark: nn.conv runs channels last
  // CPU-DAG: mlir:[[@LINE+3]]:8: remark: nn.conv runs in register tiles of {{[0-9]+}} x 16 sums
  // GPU-DAG: mlir:[[@LINE+2]]:8: remark: nn.conv runs in tiles of {{.*}} for a block
  // GPU-DAG: mlir:[[@LINE+1]]:8: remark: nn.conv is generated: cudnn=never
  %y = nn.conv %s, %w : (!image, !filter) -> tensor<8x16x30x30xf32>
  // CHECK-DAG: mlir:[[@LINE+1]]:8: remark: nn.relu is fused into
  %z = nn.relu %y : tensor<8x16x30x30xf32>
  return %z : tensor<8x16x30x30xf32>
}

!state = tensor<64x64xf32>
func.func @steps(%x: !state, %n: index) -> !state {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y:2 = nn.vjp (%start = %x : !state) cotangents(%x) -> (!state) {
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%state = %start) -> !state {
      // CHECK-DAG: mlir:[[@LINE+1]]:18: remark: nn.matmul is saved for the backward pass, since it is costly to compute again
      %product = nn.matmul %state, %x : (!state, !state) -> !state
      // CHECK-DAG: mlir:[[@LINE+1]]:15: remark: math.tanh is computed again in the backward pass
      %gate = math.tanh %product : !state
      %next = arith.mulf %gate, %product : !state
      scf.yield %next : !state
    }
    nn.yield %last : !state
  }
  return %y#1 : !state
}
