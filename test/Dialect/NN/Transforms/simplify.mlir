// RUN: nn-opt %s --nn-simplify | FileCheck %s

!v = tensor<4xf32>
!m = tensor<4x4xf32>

// CHECK-LABEL: func @dead_carry_through_a_nest
// CHECK-COUNT-2: scf.for {{.*}} -> (f32)
// CHECK-NOT: math.cos
func.func @dead_carry_through_a_nest(%x: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (f32, f32) {
    %s:2 = scf.for %j = %c0 to %n step %c1 iter_args(%c = %a, %d = %b) -> (f32, f32) {
      %0 = math.sin %c : f32
      %1 = math.cos %d : f32
      scf.yield %0, %1 : f32, f32
    }
    scf.yield %s#0, %s#1 : f32, f32
  }
  return %r#0 : f32
}

// CHECK-LABEL: func @loop_that_runs
// CHECK: nn.assert
// CHECK-NEXT: tensor.extract_slice
// CHECK-NEXT: scf.for
// CHECK-NEXT: nn.broadcast
func.func @loop_that_runs(%x: !m, %k: index, %ok: i1) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %r = scf.for %i = %c0 to %c9 step %c1 iter_args(%a = %x) -> !m {
    nn.assert %ok, "no such row"
    %0 = tensor.extract_slice %x[%k, 0] [1, 4] [1, 1] : !m to !v
    %1 = nn.broadcast %0 dimensions = [1] : (!v) -> !m
    %2 = arith.mulf %a, %1 : !m
    scf.yield %2 : !m
  }
  return %r : !m
}

// CHECK-LABEL: func @loop_that_may_not_run
// CHECK: math.exp
// CHECK-NEXT: scf.for
// CHECK-NEXT: nn.assert
// CHECK-NEXT: tensor.extract_slice
func.func @loop_that_may_not_run(%x: !m, %y: !v, %k: index, %n: index, %ok: i1) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %y) -> !v {
    nn.assert %ok, "no such row"
    %0 = math.exp %x : !m
    %1 = tensor.extract_slice %0[%k, 0] [1, 4] [1, 1] : !m to !v
    %2 = arith.mulf %a, %1 : !v
    scf.yield %2 : !v
  }
  return %r : !v
}

// CHECK-LABEL: func @repeated_range_checks
// CHECK: %[[SAFE:.*]] = nn.check_range %arg1, %arg2
// CHECK-NEXT: %[[ROWS:.*]] = nn.gather %arg0, %[[SAFE]]
// CHECK-NEXT: %[[OTHER:.*]] = nn.check_range %arg1, %arg3
// CHECK-NEXT: return %[[ROWS]], %[[ROWS]], %[[OTHER]]
func.func @repeated_range_checks(%x: tensor<?xf32>, %i: tensor<4xi64>, %n: index, %m: index)
    -> (tensor<4xf32>, tensor<4xf32>, tensor<4xi64>) {
  %0 = nn.check_range %i, %n, "bad" : tensor<4xi64>
  %1 = nn.gather %x, %0 : (tensor<?xf32>, tensor<4xi64>) -> tensor<4xf32>
  %2 = nn.check_range %i, %n, "bad" : tensor<4xi64>
  %3 = nn.gather %x, %2 : (tensor<?xf32>, tensor<4xi64>) -> tensor<4xf32>
  %4 = nn.check_range %i, %m, "bad" : tensor<4xi64>
  return %1, %3, %4 : tensor<4xf32>, tensor<4xf32>, tensor<4xi64>
}

// Adding +0 would change the sign of a -0.
// CHECK-LABEL: @adding_negative_zero
// CHECK: %[[SUM:.*]] = arith.addf %arg0,
// CHECK: return %arg0, %[[SUM]]
func.func @adding_negative_zero(%x: tensor<?xf32>, %n: index) -> (tensor<?xf32>, tensor<?xf32>) {
  %negative = arith.constant dense<-0.0> : tensor<f32>
  %positive = arith.constant dense<0.0> : tensor<f32>
  %a = nn.broadcast %negative dimensions = [] sizes(%n) : (tensor<f32>, index) -> tensor<?xf32>
  %b = nn.broadcast %positive dimensions = [] sizes(%n) : (tensor<f32>, index) -> tensor<?xf32>
  %same = arith.addf %a, %x : tensor<?xf32>
  %other = arith.addf %x, %b : tensor<?xf32>
  return %same, %other : tensor<?xf32>, tensor<?xf32>
}
