// RUN: nn-opt %s --nn-unify-extents | FileCheck %s

// The check moves above the kernel, its repetition goes, and what follows has
// one name for the extent.
// CHECK-LABEL: @checked
// CHECK-SAME:  (%[[X:.*]]: tensor<?xf32>, %[[Y:.*]]: tensor<?xf32>)
// CHECK:       %[[N:.*]] = tensor.dim %[[X]]
// CHECK:       %[[M:.*]] = tensor.dim %[[Y]]
// CHECK:       nn.assert %{{.*}}, "first"(%[[M]])
// CHECK-NEXT:  %[[E:.*]] = math.exp
// CHECK-NEXT:  return %[[E]], %[[N]]
func.func @checked(%x: tensor<?xf32>, %y: tensor<?xf32>) -> (tensor<?xf32>, index) {
  %c0 = arith.constant 0 : index
  %e = math.exp %x : tensor<?xf32>
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %m = tensor.dim %y, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %m, %n : index
  nn.assert %same, "first"(%m)
  nn.assert %same, "again"
  return %e, %m : tensor<?xf32>, index
}

// A check that may not run says nothing about what follows its branch.
// CHECK-LABEL: @branch
// CHECK-SAME:  (%{{.*}}: index, %[[M:.*]]: index, %{{.*}}: i1)
// CHECK:       scf.if
// CHECK-NEXT:  nn.assert
// CHECK:       return %[[M]]
func.func @branch(%n: index, %m: index, %taken: i1) -> index {
  %same = arith.cmpi eq, %n, %m : index
  scf.if %taken {
    nn.assert %same, "differ"
  }
  return %m : index
}

// A division stays behind the check of its divisor.
// CHECK-LABEL: @order
// CHECK:       nn.assert %{{.*}}, "divisor"
// CHECK-NEXT:  arith.divsi
func.func @order(%flags: tensor<i1>, %n: index, %m: index) -> index {
  %ok = tensor.extract %flags[] : tensor<i1>
  nn.assert %ok, "divisor"
  %quotient = arith.divsi %n, %m : index
  return %quotient : index
}

// CHECK-LABEL: @views
// CHECK-SAME:  (%[[N:.*]]: index)
// CHECK:       %[[C4:.*]] = arith.constant 4
// CHECK-NEXT:  %[[ROWS:.*]] = arith.muli %[[N]], %[[C4]]
// CHECK-NEXT:  return %[[ROWS]]
func.func @views(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = tensor.empty(%n) : tensor<?x4xf32>
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%x = %start) -> tensor<?x4xf32> {
    %next = math.exp %x : tensor<?x4xf32>
    scf.yield %next : tensor<?x4xf32>
  }
  %flat = tensor.collapse_shape %end [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  %rows = tensor.dim %flat, %c0 : tensor<?xf32>
  return %rows : index
}
