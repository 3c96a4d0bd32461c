// RUN: nn-opt %s --convert-nn-to-linalg --nn-normalize-linalg --nn-fuse-producers \
// RUN:   | FileCheck %s --implicit-check-not=linalg.generic

!matrix = tensor<8x8xf32>
!row = tensor<8xf32>

// CHECK-LABEL: func @chain_into_sum
// CHECK: linalg.generic {{.*}} ins(%arg0 :
// CHECK: math.exp
// CHECK-NEXT: math.tanh
// CHECK-NEXT: arith.addf
func.func @chain_into_sum(%x: !matrix) -> !row {
  %e = math.exp %x : !matrix
  %t = math.tanh %e : !matrix
  %y = nn.sum %t axes = [1] : (!matrix) -> !row
  return %y : !row
}

// CHECK-LABEL: func @cheap_is_recomputed
// CHECK: linalg.generic {{.*}} ins(%arg0 :
// CHECK: arith.mulf
// CHECK: linalg.generic {{.*}} ins(%arg0 :
// CHECK: arith.mulf
func.func @cheap_is_recomputed(%x: !matrix) -> (!row, !row) {
  %square = arith.mulf %x, %x : !matrix
  %a = nn.sum %square axes = [0] : (!matrix) -> !row
  %b = nn.sum %square axes = [1] : (!matrix) -> !row
  return %a, %b : !row, !row
}

// CHECK-LABEL: func @slow_is_stored
// CHECK: %[[E:.*]] = linalg.generic {{.*}} ins(%arg0 :
// CHECK: math.exp
// CHECK-COUNT-2: linalg.generic {{.*}} ins(%[[E]] :
func.func @slow_is_stored(%x: !matrix) -> (!row, !row) {
  %e = math.exp %x : !matrix
  %a = nn.sum %e axes = [0] : (!matrix) -> !row
  %b = nn.sum %e axes = [1] : (!matrix) -> !row
  return %a, %b : !row, !row
}

// A product would compute each element of its operand many times.
// CHECK-LABEL: func @operand_of_product_is_stored
// CHECK: %[[N:.*]] = linalg.generic {{.*}} ins(%arg0 :
// CHECK: linalg.generic {{.*}} ins(%[[N]], %arg0 :
func.func @operand_of_product_is_stored(%x: !matrix) -> !matrix {
  %n = arith.negf %x : !matrix
  %y = nn.matmul %n, %x : (!matrix, !matrix) -> !matrix
  return %y : !matrix
}
