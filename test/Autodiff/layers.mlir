// RUN: nn-opt %s --nn-autodiff | FileCheck %s
// RUN: nn-opt %s --nn-autodiff --nn-expand-composites --canonicalize --cse | FileCheck %s --check-prefix=SHARED

!x = tensor<2x3x8x8xf32>
!w = tensor<3x3x3x3xf32>
!y = tensor<2x3x3x3xf32>
!c = tensor<3xf32>

// A gradient penalty needs nothing but the three convolutions.
// CHECK-LABEL: func @convolutions_are_closed
// CHECK-NEXT: %[[DX:.*]] = nn.conv_transpose %arg2, %arg1 strides = [2, 2]
// CHECK: nn.conv_filter_grad %{{.*}}, %arg2 strides = [2, 2]
// CHECK-NEXT: return
func.func @convolutions_are_closed(%x: !x, %w: !w, %g: !y) -> !w {
  %0:2 = nn.grad (%filter = %w : !w) -> (tensor<f32>) {
    %1:2 = nn.vjp (%input = %x : !x) cotangents(%g) -> (!y) {
      %y = nn.conv %input, %filter strides = [2, 2] : (!x, !w) -> !y
      nn.yield %y : !y
    }
    %2 = arith.mulf %1#1, %1#1 : !x
    %3 = nn.sum %2 : (!x) -> tensor<f32>
    nn.yield %3 : tensor<f32>
  }
  return %0#1 : !w
}

// CHECK-LABEL: func @max_pool
// CHECK-NEXT: %[[TAPS:.*]] = nn.pool_argmax %arg0
// CHECK-NEXT: nn.pool_scatter %arg1, %[[TAPS]]
func.func @max_pool(%x: !x, %g: !y) -> !x {
  %0:2 = nn.vjp (%a = %x : !x) cotangents(%g) -> (!y) {
    %y = nn.max_pool %a window = [3, 3] strides = [2, 2] : (!x) -> !y
    nn.yield %y : !y
  }
  return %0#1 : !x
}

// Three sums for the statistics, which both passes share, and two more.
// SHARED-LABEL: func @batch_norm
// SHARED-COUNT-5: nn.sum
// SHARED-NOT: nn.sum
// SHARED: return
func.func @batch_norm(%x: !x, %scale: !c, %bias: !c, %g: !x) -> (!x, !x, !c, !c) {
  %0:4 = nn.vjp (%a = %x : !x, %s = %scale : !c, %b = %bias : !c) cotangents(%g) -> (!x) {
    %y:3 = nn.batch_norm %a, %s, %b : (!x, !c, !c) -> (!x, !c, !c)
    nn.yield %y#0 : !x
  }
  return %0#0, %0#1, %0#2, %0#3 : !x, !x, !c, !c
}

// CHECK-LABEL: func @named_adjoints
// CHECK: %[[GRADS:.*]], %[[GRID_GRAD:.*]] = nn.spatial_transformer_sampler_adjoint %arg0
// CHECK: nn.spatial_transformer_grid_adjoint %[[GRID_GRAD]]
func.func @named_adjoints(%x: !x, %theta: tensor<2x2x3xf32>, %g: !y) -> tensor<2x2x3xf32> {
  %0:2 = nn.vjp (%t = %theta : tensor<2x2x3xf32>) cotangents(%g) -> (!y) {
    %grid = nn.spatial_transformer_grid %t : (tensor<2x2x3xf32>) -> tensor<2x2x3x3xf32>
    %y = nn.spatial_transformer_sampler %x, %grid : (!x, tensor<2x2x3x3xf32>) -> !y
    nn.yield %y : !y
  }
  return %0#1 : tensor<2x2x3xf32>
}

!frames = tensor<2x1000x5x5x1xf32>
!filter = tensor<12x4x3x3xf32>
!states = tensor<2x1000x5x5x3xf32>
!state = tensor<2x5x5x3xf32>

// CHECK-LABEL: func @conv_lstm_stays_a_loop
// CHECK: scf.for
// CHECK-NEXT: nn.broadcast %arg2
// CHECK: nn.conv %
// CHECK: scf.for
// CHECK-NOT: nn.conv %
// CHECK: tensor.concat dim(3) %{{[0-9]+}}, %{{[0-9]+}}, %{{[0-9]+}}, %{{[0-9]+}} :
// CHECK-DAG: nn.conv_transpose
// CHECK-DAG: nn.conv_filter_grad
// CHECK-NOT: scf.for
func.func @conv_lstm_stays_a_loop(%x: !frames, %w: !filter, %b: tensor<12xf32>, %g: !states) -> !filter {
  %0:2 = nn.vjp (%filter = %w : !filter) cotangents(%g) -> (!states) {
    %y:3 = nn.conv_lstm %x, %filter, %b : (!frames, !filter, tensor<12xf32>) -> (!states, !state, !state)
    nn.yield %y#0 : !states
  }
  return %0#1 : !filter
}
