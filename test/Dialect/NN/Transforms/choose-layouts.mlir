// RUN: nn-opt %s --nn-choose-layouts | FileCheck %s --implicit-check-not=nn.transpose

!image = tensor<2x3x8x8xf32>
!filter = tensor<3x3x1x1xf32>

// CHECK-LABEL: @transposes_stay_at_the_edges
// CHECK: %[[X:.*]] = nn.transpose %arg0 permutation = [0, 2, 3, 1]
// CHECK: nn.conv %[[X]], %arg1 layout = channels_last
// CHECK: nn.broadcast %arg2 dimensions = [3]
// CHECK: nn.relu {{.*}} : tensor<2x8x8x3xf32>
// CHECK: %[[Y:.*]] = nn.max_pool {{.*}} layout = channels_last
// CHECK: nn.transpose %[[Y]] permutation = [0, 3, 1, 2]
func.func @transposes_stay_at_the_edges(%x: !image, %w: !filter, %b: tensor<3xf32>) -> tensor<2x3x4x4xf32> {
  %0 = nn.conv %x, %w : (!image, !filter) -> !image
  %bias = nn.broadcast %b dimensions = [1] : (tensor<3xf32>) -> !image
  %1 = arith.addf %0, %bias : !image
  %2 = arith.addf %1, %x : !image
  %3 = nn.relu %2 : !image
  %4 = nn.max_pool %3 window = [2, 2] : (!image) -> tensor<2x3x4x4xf32>
  return %4 : tensor<2x3x4x4xf32>
}

// CHECK-LABEL: @filters_keep_their_layout
// CHECK: nn.transpose %arg0
// CHECK: nn.conv_transpose %{{.*}}, %arg1 layout = channels_last
// CHECK: nn.conv_filter_grad {{.*}} layout = channels_last
// CHECK: arith.subf {{.*}} : tensor<3x3x1x1xf32>
func.func @filters_keep_their_layout(%x: !image, %w: !filter) -> !filter {
  %y = nn.conv_transpose %x, %w : (!image, !filter) -> !image
  %dw = nn.conv_filter_grad %x, %y : (!image, !image) -> !filter
  %next = arith.subf %w, %dw : !filter
  return %next : !filter
}

// CHECK-LABEL: @tensors_of_lower_rank
// CHECK: %[[PLANE:.*]] = nn.transpose %arg0 permutation = [1, 0]
// CHECK: nn.broadcast %[[PLANE]] dimensions = [1, 2]
// CHECK: nn.sum {{.*}} axes = [0, 1] : {{.*}} -> tensor<3xf32>
// CHECK: %[[MAX:.*]] = nn.max {{.*}} axes = [0] : {{.*}} -> tensor<4x3xf32>
// CHECK: nn.transpose %[[MAX]] permutation = [1, 0]
// CHECK: nn.argmax %{{[0-9]+}} axis = 2
func.func @tensors_of_lower_rank(%plane: tensor<3x8xf32>) -> (tensor<3xf32>, tensor<3x4xf32>, tensor<2x4xi64>) {
  %x = nn.broadcast %plane dimensions = [1, 2] : (tensor<3x8xf32>) -> tensor<2x3x8xf32>
  %y = nn.avg_pool %x window = [2] : (tensor<2x3x8xf32>) -> tensor<2x3x4xf32>
  %sum = nn.sum %y axes = [0, -1] : (tensor<2x3x4xf32>) -> tensor<3xf32>
  %max = nn.max %y axes = [0] : (tensor<2x3x4xf32>) -> tensor<3x4xf32>
  %best = nn.argmax %y axis = 1 : (tensor<2x3x4xf32>) -> tensor<2x4xi64>
  return %sum, %max, %best : tensor<3xf32>, tensor<3x4xf32>, tensor<2x4xi64>
}

// CHECK-LABEL: @slices_pads_and_concats
// CHECK: nn.iota axis = 1
// CHECK: tensor.extract_slice %{{.*}}[0, %arg1, %arg0] [2, 2, 1] [1, 2, 1]
// CHECK: tensor.pad %{{.*}} low[0, 2, 0] high[0, 0, 1]
// CHECK: tensor.concat dim(2)
// CHECK: tensor.insert_slice {{.*}}[0, 1, 3] [2, 2, 1] [1, 1, 1]
// CHECK: nn.transpose
func.func @slices_pads_and_concats(%c: index, %i: index) -> tensor<2x5x4xf32> {
  %zero = arith.constant 0.0 : f32
  %x = nn.iota axis = 2 : () -> tensor<2x3x8xf32>
  %y = nn.avg_pool %x window = [2] : (tensor<2x3x8xf32>) -> tensor<2x3x4xf32>
  %part = tensor.extract_slice %y[0, %c, %i] [2, 1, 2] [1, 1, 2] : tensor<2x3x4xf32> to tensor<2x1x2xf32>
  %padded = tensor.pad %part low[0, 0, 2] high[0, 1, 0] {
  ^bb0(%0: index, %1: index, %2: index):
    tensor.yield %zero : f32
  } : tensor<2x1x2xf32> to tensor<2x2x4xf32>
  %both = tensor.concat dim(1) %y, %padded : (tensor<2x3x4xf32>, tensor<2x2x4xf32>) -> tensor<2x5x4xf32>
  %result = tensor.insert_slice %part into %both[0, 3, 1] [2, 1, 2] [1, 1, 1] : tensor<2x1x2xf32> into tensor<2x5x4xf32>
  return %result : tensor<2x5x4xf32>
}

// CHECK-LABEL: @dynamic_extents
// CHECK: nn.transpose %arg0
// CHECK: %[[DX:.*]] = nn.avg_pool_adjoint {{.*}} sizes(%arg1, %arg3, %arg2)
// CHECK: %[[LAST:.*]] = arith.constant 2 : index
// CHECK: tensor.dim %[[DX]], %[[LAST]]
func.func @dynamic_extents(%dy: tensor<?x?x1xf32>, %n: index, %c: index, %w: index) -> index {
  %one = arith.constant 1 : index
  %dx = nn.avg_pool_adjoint %dy geometry = <uniform> sizes(%n, %c, %w)
      : (tensor<?x?x1xf32>, index, index, index) -> tensor<?x?x?xf32>
  %channels = tensor.dim %dx, %one : tensor<?x?x?xf32>
  return %channels : index
}

// CHECK-LABEL: @loops_carry_the_layout
// CHECK: nn.transpose %arg0
// CHECK: scf.for {{.*}} -> (tensor<2x8x8x3xf32>, tensor<2x2x3xf32>)
// CHECK: nn.shift_taps {{.*}} layout = channels_last
// CHECK: scf.yield
// CHECK: nn.transpose
func.func @loops_carry_the_layout(%x: !image, %w: tensor<2x2x3xf32>, %o: tensor<2x3xi64>, %n: index) -> !image {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y:2 = scf.for %i = %c0 to %n step %c1 iter_args(%state = %x, %weights = %w) -> (!image, tensor<2x2x3xf32>) {
    %next = nn.shift_taps %state, %weights, %o : (!image, tensor<2x2x3xf32>, tensor<2x3xi64>) -> !image
    scf.yield %next, %weights : !image, tensor<2x2x3xf32>
  }
  return %y#0 : !image
}

// A barrier's input changes layout with it, and what it awaits needs no copy.
// CHECK-LABEL: @through_a_barrier
// CHECK: nn.transpose %arg0
// CHECK: %[[FIRST:.*]] = nn.conv
// CHECK: nn.barrier %[[FIRST]] after(%[[FIRST]] : tensor<2x8x8x3xf32>) : tensor<2x8x8x3xf32>
// CHECK: nn.conv
// CHECK: nn.transpose
func.func @through_a_barrier(%x: !image, %w: !filter) -> !image {
  %0 = nn.conv %x, %w : (!image, !filter) -> !image
  %1 = nn.barrier %0 after(%0 : !image) : !image
  %2 = nn.conv %1, %w : (!image, !filter) -> !image
  return %2 : !image
}

// CHECK-LABEL: @through_a_while_and_a_branch
// CHECK: nn.transpose %arg0
// CHECK: scf.while {{.*}} : (tensor<2x8x8x3xf32>, i1) -> (i1, tensor<2x8x8x3xf32>)
// CHECK: scf.if {{.*}} -> (tensor<2x8x8x3xf32>)
// CHECK: nn.conv {{.*}} layout = channels_last
// CHECK: nn.relu {{.*}} : tensor<2x8x8x3xf32>
// CHECK: nn.transpose
// CHECK-NEXT: return
func.func @through_a_while_and_a_branch(%x: !image, %w: !filter, %first: i1, %later: i1) -> !image {
  %y:2 = scf.while (%state = %x, %more = %first) : (!image, i1) -> (i1, !image) {
    scf.condition(%more) %more, %state : i1, !image
  } do {
  ^bb0(%more: i1, %state: !image):
    %next = scf.if %later -> !image {
      %0 = nn.conv %state, %w : (!image, !filter) -> !image
      scf.yield %0 : !image
    } else {
      %0 = nn.relu %state : !image
      scf.yield %0 : !image
    }
    scf.yield %next, %later : !image, i1
  }
  return %y#1 : !image
}
