// RUN: nn-opt %s --convert-nn-to-linalg --nn-normalize-linalg --nn-merge-siblings \
// RUN:   | FileCheck %s --implicit-check-not=linalg.generic

!matrix = tensor<8x8xf32>
!row = tensor<8xf32>

// CHECK-LABEL: func @same_axis
// CHECK: :2 = linalg.generic {{.*}} ins(%arg0 : tensor<8x8xf32>)
// CHECK-DAG: arith.addf
// CHECK-DAG: arith.maximumf
func.func @same_axis(%x: !matrix) -> (!row, !row) {
  %a = nn.sum %x axes = [1] : (!matrix) -> !row
  %b = nn.max %x axes = [1] : (!matrix) -> !row
  return %a, %b : !row, !row
}

// CHECK-LABEL: func @stored_while_summed
// CHECK: :2 = linalg.generic {{.*}} ins(%arg0 : tensor<8x8xf32>)
// CHECK: %[[E:.*]] = math.exp
// CHECK: linalg.yield %[[E]],
func.func @stored_while_summed(%x: !matrix) -> (!matrix, !row) {
  %e = math.exp %x : !matrix
  %s = nn.sum %e axes = [1] : (!matrix) -> !row
  return %e, %s : !matrix, !row
}

// CHECK-LABEL: func @other_axis
// CHECK-COUNT-2: linalg.generic
func.func @other_axis(%x: !matrix) -> (!row, !row) {
  %a = nn.sum %x axes = [0] : (!matrix) -> !row
  %b = nn.sum %x axes = [1] : (!matrix) -> !row
  return %a, %b : !row, !row
}

// CHECK-LABEL: func @needs_the_total
// CHECK-COUNT-2: linalg.generic
func.func @needs_the_total(%x: !matrix) -> !matrix {
  %s = nn.sum %x axes = [1] : (!matrix) -> !row
  %b = nn.broadcast %s dimensions = [0] : (!row) -> !matrix
  %y = arith.divf %x, %b : !matrix
  return %y : !matrix
}
