// RUN: nn-opt %s --nn-lower-to-cpu --mlir-print-ir-after=nn-bufferize -o /dev/null 2>&1 | FileCheck %s

!nodes = tensor<100x16xf32>
!edges = tensor<5000x16xf32>
!ends = tensor<5000xi64>

// Neither the messages nor their cotangents are stored.
// CHECK-LABEL: func @gradient
// CHECK-NOT: memref.alloc{{.*}}memref<5000x16xf32>
// CHECK: nn_kernel.launch @scatter
// CHECK-NOT: memref.alloc{{.*}}memref<5000x16xf32>
// CHECK: nn_kernel.launch @scatter
// CHECK: return
func.func @gradient(%h: !nodes, %filters: !edges, %sources: !ends, %targets: !ends) -> !nodes {
  %0:2 = nn.grad (%x = %h : !nodes) -> (tensor<f32>) {
    %sent = nn.gather %x, %sources : (!nodes, !ends) -> !edges
    %messages = arith.mulf %sent, %filters : !edges
    %sums = nn.scatter_add %messages, %targets : (!edges, !ends) -> !nodes
    %y = math.tanh %sums : !nodes
    %loss = nn.sum %y : (!nodes) -> tensor<f32>
    nn.yield %loss : tensor<f32>
  }
  return %0#1 : !nodes
}

// Scatters by the same indices share one sort.
// CHECK-LABEL: func @shared
// CHECK: nn_kernel.launch @sort
// CHECK-NOT: nn_kernel.launch @sort
// CHECK: return
func.func @shared(%x: !edges, %targets: !ends) -> (!nodes, !nodes) {
  %sums = nn.scatter_add %x, %targets : (!edges, !ends) -> !nodes
  %peaks = nn.scatter_max %x, %targets : (!edges, !ends) -> !nodes
  return %sums, %peaks : !nodes, !nodes
}
