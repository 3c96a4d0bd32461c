// REQUIRES: cuda-libraries
// RUN: nn-opt %s --nn-select-library-contractions=cudnn=always --canonicalize --verify-diagnostics | FileCheck %s
// RUN: nn-opt %s --nn-select-library-contractions=cudnn=never | FileCheck %s --check-prefix=NEVER

// NEVER-NOT: nn_library

// CHECK-LABEL: @channels_first
//  CHECK-NEXT: tensor.empty
//  CHECK-NEXT: nn_library.call conv strides = [2] padding = [0, 1] dilations = [1] groups = 2 ins(%arg0, %arg1 :
func.func @channels_first(%x: tensor<2x4x8xf64>, %w: tensor<6x2x3xf64>) -> tensor<2x6x4xf64> {
  %y = nn.conv %x, %w strides = [2] padding = [0, 1] groups = 2 : (tensor<2x4x8xf64>, tensor<6x2x3xf64>) -> tensor<2x6x4xf64>
  return %y : tensor<2x6x4xf64>
}

// The library may refuse a dynamic extent.
// CHECK-LABEL: @filter_follows_the_layout
//       CHECK: %[[W:.*]] = nn.transpose %arg1 permutation = [0, 2, 3, 1]
//       CHECK: %[[N:.*]] = tensor.dim %arg0
//       CHECK: %[[DX:.*]] = tensor.empty(%[[N]])
//       CHECK: %[[ACCEPTS:.*]] = nn_library.accepts
//  CHECK-NEXT: scf.if %[[ACCEPTS]]
//  CHECK-NEXT:   nn_library.call conv_input_grad {{.*}} channels_last ins(%arg0, %[[W]] : {{.*}}) outs(%[[DX]] :
//       CHECK: } else {
//  CHECK-NEXT:   nn.conv_transpose %arg0, %arg1
//       CHECK: %[[DW:.*]] = nn_library.call conv_filter_grad {{.*}} -> tensor<4x2x5x3xf32>
//       CHECK: nn.transpose %[[DW]] permutation = [0, 3, 1, 2]
func.func @filter_follows_the_layout(%dy: tensor<?x7x4x4xf32>, %w: tensor<4x3x2x5xf32>) -> tensor<4x3x2x5xf32> {
  %dx = nn.conv_transpose %dy, %w layout = channels_last : (tensor<?x7x4x4xf32>, tensor<4x3x2x5xf32>) -> tensor<?x8x8x3xf32>
  %dw = nn.conv_filter_grad %dx, %dy layout = channels_last : (tensor<?x8x8x3xf32>, tensor<?x7x4x4xf32>) -> tensor<4x3x2x5xf32>
  return %dw : tensor<4x3x2x5xf32>
}

// CHECK-LABEL: @transposes_become_flags
//   CHECK-NOT: nn.transpose
//       CHECK: nn_library.call matmul transpose_lhs transpose_rhs ins(%arg0, %arg1 :
func.func @transposes_become_flags(%a: tensor<3x2xf32>, %b: tensor<4x3xf32>) -> tensor<2x4xf32> {
  %at = nn.transpose %a permutation = [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %bt = nn.transpose %b permutation = [1, 0] : (tensor<4x3xf32>) -> tensor<3x4xf32>
  %c = nn.matmul %at, %bt : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  return %c : tensor<2x4xf32>
}

// What is left of the permutation keeps the last axis in place.
// CHECK-LABEL: @attention_keys
//       CHECK: %[[K:.*]] = nn.transpose %arg1 permutation = [0, 2, 1, 3]
//       CHECK: nn_library.call matmul transpose_rhs ins(%arg0, %[[K]] :
func.func @attention_keys(%q: tensor<2x3x5x8xf32>, %k: tensor<2x5x3x8xf32>) -> tensor<2x3x5x5xf32> {
  %kt = nn.transpose %k permutation = [0, 2, 3, 1] : (tensor<2x5x3x8xf32>) -> tensor<2x3x8x5xf32>
  %scores = nn.matmul %q, %kt : (tensor<2x3x5x8xf32>, tensor<2x3x8x5xf32>) -> tensor<2x3x5x5xf32>
  return %scores : tensor<2x3x5x5xf32>
}
