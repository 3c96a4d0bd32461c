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

// An embedding that is also the last layer's weight: the product writes the result, and the scatter adds to it.
// CHECK-LABEL: func @tied_weight
// CHECK-NOT: memref.alloc() {{.*}}1000x8xf32
// CHECK: nn_kernel.launch @contract{{.*}} outs(%[[TIED:.*]] : memref<1000x8xf32>)
// CHECK-NOT: memref<1000x8xf32>
// CHECK: nn_kernel.launch @scatter{{.*}} outs(%[[TIED]] : memref<1000x8xf32>)
// CHECK-NEXT: return
func.func @tied_weight(%table: !table, %words: tensor<2xi64>, %g: tensor<2x1000xf32>) -> !table {
  %0:2 = nn.vjp (%a = %table : !table) cotangents(%g) -> (tensor<2x1000xf32>) {
    %e = nn.gather %a, %words : (!table, tensor<2xi64>) -> !h
    %turned = nn.transpose %a permutation = [1, 0] : (!table) -> tensor<8x1000xf32>
    %y = nn.matmul %e, %turned : (!h, tensor<8x1000xf32>) -> tensor<2x1000xf32>
    nn.yield %y : tensor<2x1000xf32>
  }
  return %0#1 : !table
}
