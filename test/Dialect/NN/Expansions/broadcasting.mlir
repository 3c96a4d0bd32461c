// RUN: nn-opt %s --nn-expand-composites --canonicalize --cse | FileCheck %s

// CHECK-LABEL: @conv_bias
// CHECK: %[[CONV:.*]] = nn.conv %arg0, %arg1 strides = [2] layout = channels_last
// CHECK: %[[BIAS:.*]] = nn.broadcast %arg2 dimensions = [2] sizes(
// CHECK: arith.addf %[[CONV]], %[[BIAS]]
func.func @conv_bias(%x: tensor<?x5x3xf32>, %w: tensor<4x3x1xf32>, %b: tensor<4xf32>) -> tensor<?x3x4xf32> {
  %y = nn.conv %x, %w bias(%b) strides = [2] layout = channels_last
      : (tensor<?x5x3xf32>, tensor<4x3x1xf32>, tensor<4xf32>) -> tensor<?x3x4xf32>
  return %y : tensor<?x3x4xf32>
}

// CHECK-LABEL: @primitive_without_bias
// CHECK-NEXT: %[[Y:.*]] = nn.matmul %arg0, %arg0 :
// CHECK-NEXT: return %[[Y]]
func.func @primitive_without_bias(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %y = nn.matmul %x, %x : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  return %y : tensor<3x3xf32>
}

// CHECK-LABEL: @mean_accumulates_in_f32
// CHECK: %[[COUNT:.*]] = arith.constant dense<3.000000e+02> : tensor<2xf32>
// CHECK: %[[SUM:.*]] = nn.sum {{.*}} axes = [1] : (tensor<2x300xf32>)
// CHECK: %[[MEAN:.*]] = arith.divf %[[SUM]], %[[COUNT]]
// CHECK: arith.truncf %[[MEAN]]
func.func @mean_accumulates_in_f32(%x: tensor<2x300xbf16>) -> tensor<2xbf16> {
  %y = nn.mean %x axes = [-1] : (tensor<2x300xbf16>) -> tensor<2xbf16>
  return %y : tensor<2xbf16>
}

// CHECK-LABEL: @expand_like_stretches
// CHECK-NEXT: %[[X:.*]] = nn.reshape %arg0 : (tensor<3x1xi1>) -> tensor<3xi1>
// CHECK-NEXT: nn.broadcast %[[X]] dimensions = [1] : (tensor<3xi1>) -> tensor<2x3x4xi1>
func.func @expand_like_stretches(%x: tensor<3x1xi1>, %like: tensor<2x3x4xf32>) -> tensor<2x3x4xi1> {
  %y = nn.expand_like %x, %like : (tensor<3x1xi1>, tensor<2x3x4xf32>) -> tensor<2x3x4xi1>
  return %y : tensor<2x3x4xi1>
}
