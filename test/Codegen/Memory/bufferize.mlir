// RUN: nn-opt %s --nn-lower-to-cpu --mlir-print-ir-after=nn-bufferize -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=memref.copy --implicit-check-not=memref.alloc

!matrix = tensor<8x8xf32>

// CHECK-LABEL: func @state_in_place
// CHECK: %[[OLD:.*]] = nn_kernel.argument 0
// CHECK: %[[NEW:.*]] = nn_kernel.result 0
// CHECK: nn_kernel.launch {{.*}} ins(%[[OLD]] : {{.*}} outs(%[[NEW]] :
func.func @state_in_place(%w: !matrix {nn.name = "w"}) -> (!matrix {nn.name = "w"}) {
  %new = math.exp %w : !matrix
  return %new : !matrix
}

// The result may be the argument's own buffer, which a transpose would trample.
// CHECK-LABEL: func @state_read_out_of_step
// CHECK: %[[TEMPORARY:.*]] = memref.alloc
// CHECK: %[[NEW:.*]] = nn_kernel.result 0
// CHECK: memref.copy %[[TEMPORARY]], %[[NEW]]
func.func @state_read_out_of_step(%w: !matrix {nn.name = "w"}) -> (!matrix {nn.name = "w"}) {
  %new = nn.transpose %w permutation = [1, 0] : (!matrix) -> !matrix
  return %new : !matrix
}

// CHECK-LABEL: func @carry_in_place
// CHECK: %[[CARRY:.*]] = nn_kernel.result 0
// CHECK: scf.for
// CHECK-NOT: iter_args
// CHECK-NEXT: nn_kernel.launch {{.*}} ins(%[[CARRY]] : {{.*}} outs(%[[CARRY]] :
func.func @carry_in_place(%x: !matrix, %count: index) -> !matrix {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %start = math.exp %x : !matrix
  %y = scf.for %i = %zero to %count step %one iter_args(%h = %start) -> !matrix {
    %next = math.tanh %h : !matrix
    scf.yield %next : !matrix
  }
  return %y : !matrix
}

// The product is last read by the kernel that scales it, but the sums are not.
// CHECK-LABEL: func @overwrites_a_dying_input
// CHECK: %[[PRODUCT:.*]] = memref.alloc() {{.*}} memref<8x8xf32>
// CHECK: memref.alloc() {{.*}} memref<8xf32>
// CHECK: nn_kernel.launch @map{{.*}} ins(%[[PRODUCT]], {{.*}} outs(%[[PRODUCT]] :
func.func @overwrites_a_dying_input(%x: !matrix) -> !matrix {
  %product = nn.matmul %x, %x : (!matrix, !matrix) -> !matrix
  %sums = nn.sum %product axes = [1] : (!matrix) -> tensor<8xf32>
  %spread = nn.expand_like %sums, %x axes = [1] : (tensor<8xf32>, !matrix) -> !matrix
  %scaled = arith.divf %product, %spread : !matrix
  %y = nn.matmul %scaled, %x : (!matrix, !matrix) -> !matrix
  return %y : !matrix
}
