// RUN: nn-opt %s --nn-autodiff --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s --implicit-check-not=nn.grad --implicit-check-not=nn.vjp

!s = tensor<f32>
!v = tensor<4xf32>

// CHECK-LABEL: func @derived_ops_keep_locations
// CHECK-NEXT: %[[Y:.*]] = math.sin %arg0 {{.*}} loc("wave")
// CHECK-NEXT: %[[DX:.*]] = math.cos %arg0 {{.*}} loc("derivative"("wave"))
// CHECK-NEXT: return %[[Y]], %[[DX]]
func.func @derived_ops_keep_locations(%x: !s) -> (!s, !s) {
  %y, %dx = nn.grad (%a = %x : !s) -> (!s) {
    %0 = math.sin %a : !s loc("wave")
    nn.yield %0 : !s
  }
  return %y, %dx : !s, !s
}

// CHECK-LABEL: func @third_order
// CHECK-NEXT: %[[COS:.*]] = math.cos %arg0
// CHECK-NEXT: %[[D3:.*]] = arith.negf %[[COS]]
// CHECK-NEXT: return %[[D3]]
func.func @third_order(%x: !s) -> !s {
  %0:2 = nn.grad (%a = %x : !s) -> (!s) {
    %1:2 = nn.grad (%b = %a : !s) -> (!s) {
      %2:2 = nn.grad (%c = %b : !s) -> (!s) {
        %3 = math.sin %c : !s
        nn.yield %3 : !s
      }
      nn.yield %2#1 : !s
    }
    nn.yield %1#1 : !s
  }
  return %0#1 : !s
}

// The capture is a constant to the inner op, even though it is what that binds.
// CHECK-LABEL: func @capture
// CHECK-NEXT: %[[ONE:.*]] = arith.constant dense<1.0
// CHECK-NEXT: return %arg0, %[[ONE]]
func.func @capture(%x: !s) -> (!s, !s) {
  %0:2 = nn.grad (%a = %x : !s) -> (!s) {
    %1:2 = nn.grad (%b = %a : !s) -> (!s) {
      %2 = arith.mulf %a, %b : !s
      nn.yield %2 : !s
    }
    nn.yield %1#1 : !s
  }
  return %0#0, %0#1 : !s, !s
}

// CHECK-LABEL: func @unused_binding
// CHECK: %[[SIZE:.*]] = tensor.dim %arg1
// CHECK: %[[ZEROS:.*]] = nn.broadcast {{.*}} sizes(%[[SIZE]])
// CHECK: return %[[ZEROS]]
func.func @unused_binding(%x: !s, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0:2 = nn.grad (%a = %y : tensor<?xf32>) -> (!s) {
    nn.yield %x : !s
  }
  return %0#1 : tensor<?xf32>
}

// Ops without rules may stand before a stop_gradient, on constants, or on the
// way to a result that has no cotangent. Checks stay.
// CHECK-LABEL: func @off_the_active_path
// CHECK: nn.assert
// CHECK: %[[ERF:.*]] = tosa.erf %arg0
// CHECK: %[[STOPPED:.*]] = nn.stop_gradient
// CHECK: return %[[ERF]], %[[STOPPED]]
func.func @off_the_active_path(%x: !v, %ok: i1) -> (!v, !v) {
  %0:3 = nn.grad (%a = %x : !v) -> (!s, !v) {
    nn.assert %ok, "not ok"
    %1 = tosa.erf %a : (!v) -> !v
    %2 = nn.stop_gradient %1 : !v
    %3 = arith.mulf %a, %2 : !v
    %4 = nn.sum %3 : (!v) -> !s
    %5 = tosa.erf %a : (!v) -> !v
    nn.yield %4, %5 : !s, !v
  }
  return %0#1, %0#2 : !v, !v
}

// CHECK-LABEL: func @slices_that_partition_an_axis
// CHECK: %[[DX:.*]] = tensor.concat dim(1) %arg2, %arg1
// CHECK-NEXT: return %[[DX]]
func.func @slices_that_partition_an_axis(%x: tensor<?x5xf32>, %g: tensor<?x3xf32>, %h: tensor<?x2xf32>) -> tensor<?x5xf32> {
  %c0 = arith.constant 0 : index
  %0:3 = nn.vjp (%a = %x : tensor<?x5xf32>) cotangents(%g, %h) -> (tensor<?x3xf32>, tensor<?x2xf32>) {
    %n = tensor.dim %a, %c0 : tensor<?x5xf32>
    %right = tensor.extract_slice %a[0, 2] [%n, 3] [1, 1] : tensor<?x5xf32> to tensor<?x3xf32>
    %left = tensor.extract_slice %a[0, 0] [%n, 2] [1, 1] : tensor<?x5xf32> to tensor<?x2xf32>
    nn.yield %right, %left : tensor<?x3xf32>, tensor<?x2xf32>
  }
  return %0#2 : tensor<?x5xf32>
}

// The gradient feeds the carry, yet to the op the carry is still a constant.
// CHECK-LABEL: func @capture_of_a_carry
// CHECK: %[[ERF:.*]] = tosa.erf
// CHECK-NEXT: scf.yield %[[ERF]]
func.func @capture_of_a_carry(%x: !v, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%carry = %x) -> !v {
    %0:2 = nn.grad (%a = %x : !v) -> (!s) {
      %1 = tosa.erf %carry : (!v) -> !v
      %2 = arith.mulf %a, %1 : !v
      %3 = nn.sum %2 : (!v) -> !s
      nn.yield %3 : !s
    }
    scf.yield %0#1 : !v
  }
  return %y : !v
}
