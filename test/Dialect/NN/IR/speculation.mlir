// RUN: nn-opt %s --nn-insert-checks --transform-preload-library=transform-library-paths=%S/Inputs/hoist.mlir \
// RUN:   --transform-interpreter | FileCheck %s

// To upstream's code motion, an op may leave a loop only if no check in that loop guards it.

// CHECK: nn.softmax
// CHECK: scf.for
// CHECK: nn.assert
// CHECK: nn.matmul
// CHECK: nn.check_range
// CHECK: nn.gather
func.func @loop(%x: tensor<?x?xf32>, %i: tensor<2xi64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %step = %c0 to %n step %c1 {
    nn.matmul %x, %x : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
    nn.gather %x, %i : (tensor<?x?xf32>, tensor<2xi64>) -> tensor<2x?xf32>
    nn.softmax %x : (tensor<?x?xf32>) -> tensor<?x?xf32>
  }
  return
}

// RUN: nn-opt %s --cse --canonicalize | FileCheck %s --check-prefix=CSE
// CSE-LABEL: @each_layer_normalizes_its_own_gradient
// CSE-COUNT-2: nn.normalize_gradient
// CSE-NEXT: return
func.func @each_layer_normalizes_its_own_gradient(%shift: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x3xf32>) {
  %first = nn.normalize_gradient %shift : tensor<2x3xf32>
  %second = nn.normalize_gradient %shift : tensor<2x3xf32>
  %unused = nn.normalize_gradient %shift : tensor<2x3xf32>
  return %first, %second : tensor<2x3xf32>, tensor<2x3xf32>
}
