// RUN: nn-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: tensor<?x3xf32>, %n: index) -> tensor<?x3xf32> {
  %0 = nn.transpose %x permutation = [0, -1] : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %1 = nn.reshape %0 : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %2 = nn.broadcast %1 dimensions = [0, 1] sizes(%n) : (tensor<?x3xf32>, index) -> tensor<?x3xf32>
  %3 = nn.sum %2 axes = [] : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %4 = nn.mean %3 axes = [] : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %5 = nn.max %4 axes = [] : (tensor<?x3xf32>) -> tensor<?x3xf32>
  %6 = nn.min %5 axes = [] keep_dims : (tensor<?x3xf32>) -> tensor<?x3xf32>
  return %6 : tensor<?x3xf32>
}

// CHECK-LABEL: @same_type_is_not_identity
// CHECK-NEXT: nn.transpose
// CHECK-NEXT: nn.reshape
func.func @same_type_is_not_identity(%x: tensor<?x?xf32>, %m: index, %n: index) -> tensor<?x?xf32> {
  %0 = nn.transpose %x permutation = [1, 0] : (tensor<?x?xf32>) -> tensor<?x?xf32>
  %1 = nn.reshape %0 sizes(%m, %n) : (tensor<?x?xf32>, index, index) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// CHECK-LABEL: @two_transposes
// CHECK-NEXT: %[[Y:.*]] = nn.transpose %arg0 permutation = [2, 1, 0]
// CHECK-NEXT: return %[[Y]]
func.func @two_transposes(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %0 = nn.transpose %x permutation = [1, 2, 0] : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %1 = nn.transpose %0 permutation = [1, 0, 2] : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  return %1 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @two_reshapes
// CHECK-NEXT: nn.reshape %arg0 : (tensor<2x6xi1>) -> tensor<4x3xi1>
// CHECK-NEXT: return
func.func @two_reshapes(%x: tensor<2x6xi1>) -> tensor<4x3xi1> {
  %0 = nn.reshape %x : (tensor<2x6xi1>) -> tensor<12xi1>
  %1 = nn.reshape %0 : (tensor<12xi1>) -> tensor<4x3xi1>
  return %1 : tensor<4x3xi1>
}

// The mismatch is an error only if this runs. Composed, it would be invalid IR.
// CHECK-LABEL: @hidden_mismatch
// CHECK-COUNT-2: nn.reshape
func.func @hidden_mismatch(%x: tensor<2x6xf32>) -> tensor<5xf32> {
  %0 = nn.reshape %x : (tensor<2x6xf32>) -> tensor<?xf32>
  %1 = nn.reshape %0 : (tensor<?xf32>) -> tensor<5xf32>
  return %1 : tensor<5xf32>
}

// CHECK-LABEL: @two_broadcasts
// CHECK-NEXT: nn.broadcast %arg0 dimensions = [2] sizes(%arg1)
// CHECK-NEXT: return
func.func @two_broadcasts(%x: tensor<3xf32>, %n: index) -> tensor<2x?x3xf32> {
  %0 = nn.broadcast %x dimensions = [1] : (tensor<3xf32>) -> tensor<2x3xf32>
  %1 = nn.broadcast %0 dimensions = [0, 2] sizes(%n) : (tensor<2x3xf32>, index) -> tensor<2x?x3xf32>
  return %1 : tensor<2x?x3xf32>
}

// CHECK-LABEL: @transpose_of_broadcast
// CHECK-NEXT: %[[T:.*]] = nn.transpose %arg0 permutation = [1, 0]
// CHECK-NEXT: nn.broadcast %[[T]] dimensions = [0, 1] sizes(%arg1) {{.*}} -> tensor<3x2x?xf32>
func.func @transpose_of_broadcast(%x: tensor<2x3xf32>, %n: index) -> tensor<3x2x?xf32> {
  %0 = nn.broadcast %x dimensions = [0, 2] sizes(%n) : (tensor<2x3xf32>, index) -> tensor<2x?x3xf32>
  %1 = nn.transpose %0 permutation = [2, 0, 1] : (tensor<2x?x3xf32>) -> tensor<3x2x?xf32>
  return %1 : tensor<3x2x?xf32>
}

// CHECK-LABEL: @reshape_of_repeated_scalar
// CHECK-NEXT: nn.broadcast %arg0 dimensions = [] : (tensor<f32>) -> tensor<6xf32>
// CHECK-NEXT: return
func.func @reshape_of_repeated_scalar(%x: tensor<f32>) -> tensor<6xf32> {
  %0 = nn.broadcast %x dimensions = [] : (tensor<f32>) -> tensor<2x3xf32>
  %1 = nn.reshape %0 : (tensor<2x3xf32>) -> tensor<6xf32>
  return %1 : tensor<6xf32>
}

// CHECK-LABEL: @splats
// CHECK-NEXT: arith.constant dense<-0.000000e+00> : tensor<6xf32>
// CHECK-NEXT: return
func.func @splats() -> tensor<6xf32> {
  %zero = arith.constant dense<-0.0> : tensor<3xf32>
  %0 = nn.broadcast %zero dimensions = [1] : (tensor<3xf32>) -> tensor<2x3xf32>
  %1 = nn.transpose %0 permutation = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
  %2 = nn.reshape %1 : (tensor<3x2xf32>) -> tensor<6xf32>
  %3 = nn.stop_gradient %2 : tensor<6xf32>
  return %3 : tensor<6xf32>
}

// CHECK-LABEL: @idempotent
// CHECK-NEXT: nn.relu
// CHECK-NEXT: nn.stop_gradient
// CHECK-NEXT: return
func.func @idempotent(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = nn.relu %x : tensor<3xf32>
  %1 = nn.relu %0 : tensor<3xf32>
  %2 = nn.stop_gradient %1 : tensor<3xf32>
  %3 = nn.stop_gradient %2 : tensor<3xf32>
  return %3 : tensor<3xf32>
}

// CHECK-LABEL: @compute_before_broadcast
// CHECK: %[[HALF:.*]] = arith.constant dense<5.000000e-01> : tensor<3xf32>
// CHECK: %[[SCALED:.*]] = arith.mulf %arg0, %[[HALF]] : tensor<3xf32>
// CHECK: %[[LIMIT:.*]] = nn.broadcast %arg1 dimensions = [] : (tensor<f32>) -> tensor<3xf32>
// CHECK: %[[LESS:.*]] = arith.cmpf olt, %[[LIMIT]], %[[SCALED]] : tensor<3xf32>
// CHECK: nn.broadcast %[[LESS]] dimensions = [1] : (tensor<3xi1>) -> tensor<8x3xi1>
func.func @compute_before_broadcast(%x: tensor<3xf32>, %limit: tensor<f32>) -> tensor<8x3xi1> {
  %half = arith.constant dense<0.5> : tensor<8x3xf32>
  %rows = nn.broadcast %x dimensions = [1] : (tensor<3xf32>) -> tensor<8x3xf32>
  %limits = nn.broadcast %limit dimensions = [] : (tensor<f32>) -> tensor<8x3xf32>
  %scaled = arith.mulf %rows, %half : tensor<8x3xf32>
  %less = arith.cmpf olt, %limits, %scaled : tensor<8x3xf32>
  return %less : tensor<8x3xi1>
}

// CHECK-LABEL: @different_axes
// CHECK: arith.addf {{.*}} : tensor<3x3xf32>
func.func @different_axes(%x: tensor<3xf32>) -> tensor<3x3xf32> {
  %rows = nn.broadcast %x dimensions = [1] : (tensor<3xf32>) -> tensor<3x3xf32>
  %columns = nn.broadcast %x dimensions = [0] : (tensor<3xf32>) -> tensor<3x3xf32>
  %sum = arith.addf %rows, %columns : tensor<3x3xf32>
  return %sum : tensor<3x3xf32>
}

// With %n = 0 nothing is divided, so a zero in %x must not trap.
// CHECK-LABEL: @division_may_trap
// CHECK: arith.divsi {{.*}} : tensor<?xi32>
func.func @division_may_trap(%x: tensor<i32>, %y: tensor<i32>, %n: index) -> tensor<?xi32> {
  %xs = nn.broadcast %x dimensions = [] sizes(%n) : (tensor<i32>, index) -> tensor<?xi32>
  %ys = nn.broadcast %y dimensions = [] sizes(%n) : (tensor<i32>, index) -> tensor<?xi32>
  %quotient = arith.divsi %ys, %xs : tensor<?xi32>
  return %quotient : tensor<?xi32>
}

// %x may hold NaN or infinity.
// CHECK-LABEL: @times_zero_stays
// CHECK: arith.mulf
// CHECK: nn.matmul
func.func @times_zero_stays(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %zero = arith.constant dense<0.0> : tensor<f32>
  %zeros = nn.broadcast %zero dimensions = [] : (tensor<f32>) -> tensor<3x3xf32>
  %0 = arith.mulf %x, %zeros : tensor<3x3xf32>
  %1 = nn.matmul %0, %zeros : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  return %1 : tensor<3x3xf32>
}

// CHECK-LABEL: @extents_keep_nothing_alive
// CHECK-NOT: {{nn\.|math\.}}
// CHECK: %[[BATCH:.*]] = tensor.dim %arg0
// CHECK-NOT: {{nn\.|math\.}}
// CHECK: return %[[BATCH]]
func.func @extents_keep_nothing_alive(%x: tensor<?x3x8xf32>, %w: tensor<4x3x2xf32>) -> index {
  %c1 = arith.constant 1 : index
  %0 = nn.conv %x, %w : (tensor<?x3x8xf32>, tensor<4x3x2xf32>) -> tensor<?x4x7xf32>
  %1 = math.tanh %0 : tensor<?x4x7xf32>
  %2 = nn.reshape %1 : (tensor<?x4x7xf32>) -> tensor<?x28xf32>
  %3 = nn.transpose %2 permutation = [1, 0] : (tensor<?x28xf32>) -> tensor<28x?xf32>
  %batch = tensor.dim %3, %c1 : tensor<28x?xf32>
  return %batch : index
}

// (11 + 1 + 2 - 5) / 2 + 1
// CHECK-LABEL: @extent_of_a_window_op
// CHECK-NEXT: arith.constant 5 : index
func.func @extent_of_a_window_op(%x: tensor<1x3x11xf32>, %w: tensor<4x3x3xf32>) -> index {
  %c2 = arith.constant 2 : index
  %any = tensor.cast %x : tensor<1x3x11xf32> to tensor<1x3x?xf32>
  %y = nn.conv %any, %w strides = [2] padding = [1, 2] dilations = [2]
      : (tensor<1x3x?xf32>, tensor<4x3x3xf32>) -> tensor<1x4x?xf32>
  %extent = tensor.dim %y, %c2 : tensor<1x4x?xf32>
  return %extent : index
}

// CHECK-LABEL: @checks_that_pass
// CHECK-NOT: nn.
// CHECK: nn.check_range %arg0
// CHECK-NEXT: return
func.func @checks_that_pass(%x: tensor<2xi64>, %empty: tensor<0xi64>) -> (tensor<3xi64>, tensor<2xi64>) {
  %true = arith.constant true
  %c4 = arith.constant 4 : index
  %labels = arith.constant dense<[0, 3, -1]> : tensor<3xi64>
  nn.assert %true, "never"
  nn.check_range %empty, %c4, "none" : tensor<0xi64>
  %0 = nn.check_range %labels, %c4, "constant" ignore = -1 : tensor<3xi64>
  %1 = nn.check_range %x, %c4, "once" : tensor<2xi64>
  %2 = nn.check_range %1, %c4, "twice" : tensor<2xi64>
  return %0, %2 : tensor<3xi64>, tensor<2xi64>
}

// CHECK-LABEL: @checks_that_fail
// CHECK: nn.assert {{.*}} "always"
// CHECK: nn.check_range {{.*}} "too large"
// CHECK: nn.check_range {{.*}} "negative"
func.func @checks_that_fail() {
  %false = arith.constant false
  %c4 = arith.constant 4 : index
  %large = arith.constant dense<[0, 4]> : tensor<2xi64>
  %negative = arith.constant dense<-1> : tensor<2xi32>
  nn.assert %false, "always"
  nn.check_range %large, %c4, "too large" : tensor<2xi64>
  nn.check_range %negative, %c4, "negative" : tensor<2xi32>
  return
}
