// RUN: nn-opt %s --nn-autodiff | FileCheck %s

!h = tensor<2x8xf32>
!w = tensor<8x8xf32>
!hs = tensor<100x2x8xf32>

// The invariant product leaves the loop. Of the rest, the state is saved, and
// the activation: that takes no more room than the product before it.
// CHECK-LABEL: func @saves_what_varies_and_is_costly
// CHECK: nn.matmul %arg1, %arg1
// CHECK: %[[FORWARD:.*]]:3 = scf.for {{.*}} -> (tensor<2x8xf32>, tensor<100x2x8xf32>, tensor<100x2x8xf32>)
// CHECK: nn.transpose
// CHECK: scf.for {{.*}} -> (tensor<2x8xf32>, tensor<8x8xf32>)
// CHECK-DAG: tensor.extract_slice %[[FORWARD]]#1
// CHECK-DAG: tensor.extract_slice %[[FORWARD]]#2
// CHECK-NOT: math.tanh
// CHECK-COUNT-2: nn.matmul
// CHECK-NOT: nn.matmul
// CHECK: scf.yield
func.func @saves_what_varies_and_is_costly(%x: !h, %w: !w, %g: !h) -> !w {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %0:2 = nn.vjp (%a = %w : !w) cotangents(%g) -> (!h) {
    %y = scf.for %t = %c0 to %c100 step %c1 iter_args(%h = %x) -> !h {
      %squared = nn.matmul %a, %a : (!w, !w) -> !w
      %1 = nn.matmul %h, %squared : (!h, !w) -> !h
      %2 = math.tanh %1 : !h
      scf.yield %2 : !h
    }
    nn.yield %y : !h
  }
  return %0#1 : !w
}

// Saving the sum takes half the room of saving its terms.
// CHECK-LABEL: func @saves_the_narrowest_point
// CHECK: scf.for {{.*}} -> (tensor<2x8xf32>, tensor<100x2x8xf32>)
// CHECK: %[[SUM:.*]] = arith.addf
// CHECK: tensor.insert_slice %[[SUM]]
func.func @saves_the_narrowest_point(%x: !h, %u: !w, %w: !w, %g: !h) -> !h {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %0:2 = nn.vjp (%a = %x : !h) cotangents(%g) -> (!h) {
    %y = scf.for %t = %c0 to %c100 step %c1 iter_args(%h = %a) -> !h {
      %1 = nn.matmul %h, %u : (!h, !w) -> !h
      %2 = nn.matmul %h, %w : (!h, !w) -> !h
      %3 = arith.addf %1, %2 : !h
      %4 = math.sin %3 : !h
      scf.yield %4 : !h
    }
    nn.yield %y : !h
  }
  return %0#1 : !h
}

// Nothing is saved, so the forward loop is dead. The cotangent of the output is
// only read, and that of the input is only written.
// CHECK-LABEL: func @slices
// CHECK: scf.for {{.*}} iter_args(%[[TOTAL:[a-z0-9]*]] = %{{[a-z_0-9]*}}) -> (tensor<100x2x8xf32>)
// CHECK-DAG: tensor.extract_slice %arg0[%[[T:[0-9]*]], 0, 0]
// CHECK-DAG: tensor.extract_slice %arg1[%[[T]], 0, 0]
// CHECK-NOT: tensor.extract_slice %[[TOTAL]]
// CHECK: tensor.insert_slice %{{.*}} into %[[TOTAL]][%[[T]], 0, 0]
// CHECK-NOT: scf.for
func.func @slices(%x: !hs, %g: !hs) -> !hs {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %empty = tensor.empty() : !hs
  %0:2 = nn.vjp (%a = %x : !hs) cotangents(%g) -> (!hs) {
    %y = scf.for %t = %c0 to %c100 step %c1 iter_args(%all = %empty) -> !hs {
      %1 = tensor.extract_slice %a[%t, 0, 0] [1, 2, 8] [1, 1, 1] : !hs to !h
      %2 = math.sin %1 : !h
      %3 = tensor.insert_slice %2 into %all[%t, 0, 0] [1, 2, 8] [1, 1, 1] : !h into !hs
      scf.yield %3 : !hs
    }
    nn.yield %y : !hs
  }
  return %0#1 : !hs
}

// The batch is the same on each iteration, so it sizes the stack directly.
// CHECK-LABEL: func @dynamic_extents
// CHECK: %[[BATCH:.*]] = tensor.dim %arg0
// CHECK: tensor.empty(%{{.*}}, %[[BATCH]]) : tensor<?x?x8xf32>
// CHECK: scf.for {{.*}} -> (tensor<?x8xf32>, tensor<?x?x8xf32>)
// CHECK: scf.for {{.*}} -> (tensor<?x8xf32>)
// CHECK-NOT: scf.for
func.func @dynamic_extents(%x: tensor<?x8xf32>, %w: !w, %n: index) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:2 = nn.vjp (%a = %x : tensor<?x8xf32>) cotangents(%x) -> (tensor<?x8xf32>) {
    %y = scf.for %t = %c0 to %n step %c1 iter_args(%h = %a) -> tensor<?x8xf32> {
      %1 = nn.matmul %h, %w : (tensor<?x8xf32>, !w) -> tensor<?x8xf32>
      %2 = math.sin %1 : tensor<?x8xf32>
      scf.yield %2 : tensor<?x8xf32>
    }
    nn.yield %y : tensor<?x8xf32>
  }
  return %0#1 : tensor<?x8xf32>
}

// A loop over indices alone finds the longest inner stack.
// CHECK-LABEL: func @triangular
// CHECK: %[[LONGEST:.*]] = scf.for {{.*}} -> (index)
// CHECK-NOT: math.sin
// CHECK: nn.broadcast {{.*}} sizes(%[[LONGEST]]) {{.*}} tensor<100x?x2x8xf32>
func.func @triangular(%x: !h) -> !h {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %0:2 = nn.vjp (%a = %x : !h) cotangents(%x) -> (!h) {
    %y = scf.for %i = %c0 to %c100 step %c1 iter_args(%b = %a) -> !h {
      %inner = scf.for %j = %c0 to %i step %c1 iter_args(%c = %b) -> !h {
        %1 = math.sin %c : !h
        scf.yield %1 : !h
      }
      scf.yield %inner : !h
    }
    nn.yield %y : !h
  }
  return %0#1 : !h
}

// The position need only be valid if the loop runs.
// CHECK-LABEL: func @reads_stay_in_a_loop_that_may_not_run
// CHECK-NOT: tensor.extract
// CHECK: scf.for
// CHECK: tensor.extract %arg1[%arg2]
func.func @reads_stay_in_a_loop_that_may_not_run(%x: f32, %table: tensor<4xf32>, %k: index, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:2 = nn.grad (%a = %x : f32) -> (f32) {
    %y = scf.for %t = %c0 to %n step %c1 iter_args(%b = %a) -> f32 {
      %1 = tensor.extract %table[%k] : tensor<4xf32>
      %2 = arith.mulf %b, %1 : f32
      scf.yield %2 : f32
    }
    nn.yield %y : f32
  }
  return %0#1 : f32
}
