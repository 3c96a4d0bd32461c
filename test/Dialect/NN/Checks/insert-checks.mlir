// RUN: nn-opt %s --nn-insert-checks | FileCheck %s

// CHECK-LABEL: @nothing_to_check
// CHECK-NEXT: arith.constant
// CHECK-NEXT: nn.conv
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: nn.reshape
// CHECK-NEXT: nn.gather
// CHECK-NEXT: return
func.func @nothing_to_check(%x: tensor<?x3x8xf32>, %w: tensor<4x3x2xf32>) {
  %known = arith.constant dense<[0, 27]> : tensor<2xi64>
  %0 = nn.conv %x, %w : (tensor<?x3x8xf32>, tensor<4x3x2xf32>) -> tensor<?x4x7xf32>
  %1 = arith.mulf %0, %0 : tensor<?x4x7xf32>
  %2 = nn.reshape %1 : (tensor<?x4x7xf32>) -> tensor<?x28xf32>
  nn.gather %2, %known axis = 1 : (tensor<?x28xf32>, tensor<2xi64>) -> tensor<?x2xf32>
  return
}

// CHECK-LABEL: @extents_agree
// CHECK: %[[ROWS:.*]] = tensor.dim %arg1
// CHECK: %[[COLUMNS:.*]] = tensor.dim %arg0
// CHECK: %[[SAME:.*]] = arith.cmpi eq, %[[ROWS]], %[[COLUMNS]]
// CHECK: nn.assert %[[SAME]], "'nn.matmul' op rhs has {0} rows, but lhs has {1} columns"(%[[ROWS]], %[[COLUMNS]])
// CHECK: nn.assert {{.*}} result has extent {0} on axis 0, but the operands give {1}
// CHECK-NEXT: nn.matmul
func.func @extents_agree(%a: tensor<?x?xf32>, %b: tensor<?x4xf32>) {
  nn.matmul %a, %b : (tensor<?x?xf32>, tensor<?x4xf32>) -> tensor<2x4xf32>
  return
}

// CHECK-LABEL: @extents_suffice
// CHECK: arith.cmpi sle
// CHECK: nn.assert {{.*}} but the window spans {1}
// CHECK: nn.assert {{.*}} sizes[0] is {0}, but must not be negative
func.func @extents_suffice(%x: tensor<1x3x?xf32>, %n: index) {
  nn.max_pool %x window = [3] : (tensor<1x3x?xf32>) -> tensor<1x3x?xf32>
  nn.iota sizes(%n) : (index) -> tensor<?xi64>
  return
}

// CHECK-LABEL: @labels
// CHECK: %[[CLASSES:.*]] = arith.constant 10 : index
// CHECK: %[[SAFE:.*]] = nn.check_range %arg1, %[[CLASSES]], "{{.*}} label {0} {{.*}}" ignore = -100
// CHECK: nn.cross_entropy %arg0, %[[SAFE]]
func.func @labels(%logits: tensor<4x10xf32>, %labels: tensor<4xi32>) {
  nn.cross_entropy %logits, %labels ignore_index = -100 : (tensor<4x10xf32>, tensor<4xi32>) -> tensor<4xf32>
  return
}

// A length may equal the number of frames.
// CHECK-LABEL: @lengths
// CHECK: %[[LIMIT:.*]] = arith.constant 4 : index
// CHECK: %[[SAFE:.*]] = nn.check_range %arg3, %[[LIMIT]]
// CHECK: lengths(%[[SAFE]])
func.func @lengths(%x: tensor<2x3x4x4x1xf32>, %w: tensor<4x2x3x3xf32>, %b: tensor<4xf32>, %n: tensor<2xi64>) {
  nn.conv_lstm %x, %w, %b lengths(%n)
      : (tensor<2x3x4x4x1xf32>, tensor<4x2x3x3xf32>, tensor<4xf32>, tensor<2xi64>)
      -> (tensor<2x3x4x4x1xf32>, tensor<2x4x4x1xf32>, tensor<2x4x4x1xf32>)
  return
}

// CHECK-LABEL: @cotangent
// CHECK: nn.vjp
// CHECK: nn.assert {{.*}} cotangent #0 has extent {0} on axis 0, but needs {1} to match its yielded value
// CHECK-NEXT: nn.yield
func.func @cotangent(%x: tensor<?xf32>, %dy: tensor<?xf32>) {
  nn.vjp (%a = %x : tensor<?xf32>) cotangents(%dy) -> (tensor<?xf32>) {
    nn.yield %a : tensor<?xf32>
  }
  return
}

// CHECK-LABEL: @control_flow
// CHECK: nn.assert {{.*}} "'scf.for' op step is {0}, but must be positive"(%arg0)
// CHECK: nn.assert %arg1, "not in { 0}"
// CHECK-NOT: cf.assert
func.func @control_flow(%n: index, %ok: i1) {
  scf.for %i = %n to %n step %n {
    cf.assert %ok, "not in {0}"
  }
  return
}

// CHECK-LABEL: @bounded_by_the_loop
// CHECK-NOT: nn.assert
// CHECK: tensor.extract_slice
// CHECK: nn.assert {{.*}} index {0} is out of range for axis 0 of extent {1}
func.func @bounded_by_the_loop(%x: tensor<8xf32>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  scf.for %i = %c0 to %c8 step %c2 {
    tensor.extract_slice %x[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
    %next = arith.addi %i, %c2 : index
    tensor.extract %x[%next] : tensor<8xf32>
  }
  return
}

// CHECK-LABEL: @parallel_insertion
// CHECK: nn.assert {{.*}} slice of {1} from offset {0}
// CHECK-NEXT: scf.forall.in_parallel
func.func @parallel_insertion(%x: tensor<8xf32>, %part: tensor<2xf32>, %n: index) {
  scf.forall (%i) in (%n) shared_outs(%out = %x) -> tensor<8xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
    }
  }
  return
}

// CHECK-LABEL: @structured_operands
// CHECK: nn.assert {{.*}} operand #1 has extent {0} on axis 0, but loop 2 has {1}
// CHECK-NEXT: linalg.matmul
// CHECK: nn.assert {{.*}} operand #0 has extent {0} on axis 0, but is indexed from {1} to {2}
// CHECK-NEXT: linalg.conv_1d
func.func @structured_operands(%a: tensor<2x?xf32>, %b: tensor<?x2xf32>, %c: tensor<2x2xf32>,
                               %x: tensor<?xf32>, %w: tensor<3xf32>) {
  linalg.matmul ins(%a, %b : tensor<2x?xf32>, tensor<?x2xf32>) outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
  linalg.conv_1d ins(%x, %w : tensor<?xf32>, tensor<3xf32>) outs(%w : tensor<3xf32>) -> tensor<3xf32>
  return
}

// CHECK-LABEL: @reads_in_a_body
// CHECK: linalg.generic {{.*}} iterator_types = ["reduction"]
// CHECK: linalg.yield {{.*}} : i32
// CHECK: nn.assert {{.*}} "'tensor.extract' op index is out of range for axis 1 of tensor<{{.*}}>"
// CHECK-NEXT: linalg.map
// CHECK: %[[ROW:.*]] = linalg.index 0
// CHECK: %[[CLAMPED:.*]] = arith.select
// CHECK: tensor.extract %arg0[%[[ROW]], %[[CLAMPED]]]
func.func @reads_in_a_body(%table: tensor<4x9xf32>, %columns: tensor<4xi64>, %out: tensor<4xf32>) {
  linalg.map ins(%columns : tensor<4xi64>) outs(%out : tensor<4xf32>) (%at: i64, %unused: f32) {
    %row = linalg.index 0 : index
    %column = arith.index_cast %at : i64 to index
    %value = tensor.extract %table[%row, %column] : tensor<4x9xf32>
    linalg.yield %value : f32
  }
  return
}

// CHECK-LABEL: @divisions
// CHECK-NEXT: arith.constant
// CHECK-NEXT: arith.remsi
// CHECK: %[[DIVISOR:.*]] = arith.select
// CHECK: nn.check_range {{.*}} "'arith.divui' op divides by zero, or overflows"
// CHECK-NEXT: arith.divui %arg0, %[[DIVISOR]]
func.func @divisions(%a: tensor<4xi32>, %b: tensor<4xi32>) {
  %seven = arith.constant dense<7> : tensor<4xi32>
  arith.remsi %a, %seven : tensor<4xi32>
  arith.divui %a, %b : tensor<4xi32>
  return
}
