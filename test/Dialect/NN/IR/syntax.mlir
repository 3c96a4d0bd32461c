// RUN: nn-opt %s | nn-opt | FileCheck %s

// CHECK-LABEL: @clauses_in_any_order
// CHECK: nn.conv %{{.*}} bias(%{{.*}}) strides = [2] dilations = [3] layout = channels_last :
func.func @clauses_in_any_order(%x: tensor<1x9x3xf32>, %w: tensor<4x3x2xf32>, %b: tensor<4xf32>) {
  nn.conv %x, %w layout = channels_last dilations = [3] groups = 1 bias(%b) strides = [2]
      : (tensor<1x9x3xf32>, tensor<4x3x2xf32>, tensor<4xf32>) -> tensor<1x3x4xf32>
  return
}

// CHECK-LABEL: @no_axes_is_not_all_axes
// CHECK: nn.sum %arg0 axes = [] : (tensor<2xf32>) -> tensor<2xf32>
// CHECK: nn.sum %arg0 : (tensor<2xf32>) -> tensor<f32>
func.func @no_axes_is_not_all_axes(%x: tensor<2xf32>) {
  nn.sum %x axes = [] : (tensor<2xf32>) -> tensor<2xf32>
  nn.sum %x : (tensor<2xf32>) -> tensor<f32>
  return
}

// CHECK-LABEL: @broadcast_forms
// CHECK-COUNT-4: nn.expand_like
func.func @broadcast_forms(%one: tensor<1xf32>, %column: tensor<3x1xf32>, %scalar: tensor<f32>,
                           %like: tensor<?x3x4xi1>) {
  nn.expand_like %column, %like : (tensor<3x1xf32>, tensor<?x3x4xi1>) -> tensor<?x3x4xf32>
  nn.expand_like %one, %like axes = [2, 0, 1] : (tensor<1xf32>, tensor<?x3x4xi1>) -> tensor<?x3x4xf32>
  nn.expand_like %one, %like exclude : (tensor<1xf32>, tensor<?x3x4xi1>) -> tensor<?x3x4xf32>
  nn.expand_like %one, %scalar : (tensor<1xf32>, tensor<f32>) -> tensor<f32>
  return
}

// CHECK-LABEL: @empty_tensors
// CHECK: nn.conv {{.*}} -> tensor<0x4x0xf32>
func.func @empty_tensors(%x: tensor<0x3x0xf32>, %w: tensor<4x3x1xf32>) {
  nn.conv %x, %w strides = [2] : (tensor<0x3x0xf32>, tensor<4x3x1xf32>) -> tensor<0x4x0xf32>
  return
}

func.func private @square(%x: f32) -> f32 {
  %y = arith.mulf %x, %x : f32
  return %y : f32
}

// RUN: nn-opt %s --inline | FileCheck %s --check-prefix=INLINE
// INLINE-LABEL: @call_in_a_body
// INLINE: nn.grad (%[[A:.*]] = %arg0 : f32)
// INLINE-NEXT: arith.mulf %[[A]], %[[A]]

// CHECK-LABEL: @call_in_a_body
// CHECK: nn.grad (%[[A:.*]] = %arg0 : f32) -> (f32) {
// CHECK-NEXT: = call @square(%[[A]])
// CHECK: } {note = "kept"}
func.func @call_in_a_body(%x: f32) -> f32 {
  %y, %dx = nn.grad (%a = %x : f32) -> (f32) {
    %s = call @square(%a) : (f32) -> f32
    nn.yield %s : f32
  } {note = "kept"}
  return %dx : f32
}
