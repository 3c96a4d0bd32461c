// RUN: nn-opt %s --nn-lower-to-cpu --mlir-print-ir-after=nn-bufferize -o /dev/null 2>&1 | FileCheck %s

!table = tensor<1000x8xf32>
!h = tensor<2x8xf32>

// Within the loop, only the scatter touches the table's gradient.
// CHECK-LABEL: func @gradient_of_lookups
// CHECK: %[[TOTAL:.*]] = nn_kernel.result 0 : memref<1000x8xf32>
// CHECK: scf.for
// CHECK-NOT: memref<1000x8xf32>
// CHECK: nn_kernel.launch @scatter{{.*}} outs(%[[TOTAL]] : memref<1000x8xf32>)
// CHECK-NOT: memref<1000x8xf32>
// CHECK: return
func.func @gradient_of_lookups(%table: !table, %all: tensor<50x2xi64>, %g: !h) -> !table {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c50 = arith.constant 50 : index
  %0:2 = nn.vjp (%a = %table : !table) cotangents(%g) -> (!h) {
    %y = scf.for %t = %c0 to %c50 step %c1 iter_args(%h = %g) -> !h {
      %rows = tensor.extract_slice %all[%t, 0] [1, 2] [1, 1] : tensor<50x2xi64> to tensor<2xi64>
      %e = nn.gather %a, %rows : (!table, tensor<2xi64>) -> !h
      %next = arith.subf %e, %h : !h
      scf.yield %next : !h
    }
    nn.yield %y : !h
  }
  return %0#1 : !table
}
