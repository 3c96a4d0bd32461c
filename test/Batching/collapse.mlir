// RUN: nn-opt %s --nn-autodiff | FileCheck %s
// RUN: nn-opt %s --nn-remarks --nn-autodiff -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY
// RUN: nn-runner %s --entry=all --check-gradients=1 --check-forward

!x = tensor<1x3xf64>
!all = tensor<7x1x3xf64>

func.func private @curvature(%x: !x, %w: tensor<3x3xf64>, %v: !x) -> !x {
  %0:2 = nn.jvp (%a = %x : !x) tangents(%v) -> (!x) {
    %1:2 = nn.jvp (%b = %a : !x) tangents(%v) -> (!x) {
      %hidden = math.tanh %b : !x
      %y = nn.matmul %hidden, %w : (!x, tensor<3x3xf64>) -> !x
      %z = math.sin %y : !x
      nn.yield %z : !x
    }
    nn.yield %1#1 : !x
  }
  return %0#1 : !x
}

// Only the first-order tangents go through the product in all seven directions.
// WHY: remark: {{.*}} has its sum over directions taken as early as its ops allow
// WHY-NOT: remark:
// CHECK-LABEL: func.func @summed
// CHECK-COUNT-1: nn.matmul {{.*}} : (tensor<7x3xf64>
// CHECK-NOT: nn.matmul {{.*}} : (tensor<7x3xf64>
// CHECK: return
func.func @summed(%x: !x, %w: tensor<3x3xf64>, %directions: !all) -> !x {
  %each = nn.vmap (%v = %directions : !all) -> (!all) {
    %0 = call @curvature(%x, %w, %v) : (!x, tensor<3x3xf64>, !x) -> !x
    nn.yield %0 : !x
  }
  %sum = nn.sum %each axes = [0] : (!all) -> !x
  return %sum : !x
}

// CHECK-LABEL: func.func @also_returned
// CHECK-COUNT-2: nn.matmul {{.*}} : (tensor<7x3xf64>
func.func @also_returned(%x: !x, %w: tensor<3x3xf64>, %directions: !all) -> (!x, !all) {
  %each = nn.vmap (%v = %directions : !all) -> (!all) {
    %0 = call @curvature(%x, %w, %v) : (!x, tensor<3x3xf64>, !x) -> !x
    nn.yield %0 : !x
  }
  %sum = nn.sum %each axes = [0] : (!all) -> !x
  return %sum, %each : !x, !all
}
