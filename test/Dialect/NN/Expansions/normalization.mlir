// RUN: nn-opt %s --nn-expand-composites --canonicalize --cse | FileCheck %s

!x = tensor<4x3x8xf32>

// The variance comes from centred values.
// CHECK-LABEL: @layer_norm
// CHECK: %[[CENTRED:.*]] = arith.subf %arg0
// CHECK: %[[SQUARES:.*]] = arith.mulf %[[CENTRED]], %[[CENTRED]]
// CHECK: nn.sum %[[SQUARES]] axes = [1, 2]
// CHECK: math.rsqrt {{.*}} : tensor<4xf32>
func.func @layer_norm(%x: !x, %p: tensor<3x8xf32>) -> !x {
  %y = nn.layer_norm %x, %p, %p begin_norm_axis = 1 : (!x, tensor<3x8xf32>, tensor<3x8xf32>) -> !x
  return %y : !x
}

// The scale joins the deviation before it is broadcast.
// CHECK-LABEL: @batch_norm_statistics
// CHECK-NOT: nn.sum
// CHECK: %[[INVERSE:.*]] = math.rsqrt
// CHECK: %[[GAIN:.*]] = arith.mulf %[[INVERSE]], %arg1 : tensor<3xf32>
// CHECK: nn.broadcast %[[GAIN]] dimensions = [1]
!c = tensor<3xf32>
func.func @batch_norm_statistics(%x: !x, %scale: !c, %bias: !c, %mean: !c, %variance: !c) -> !x {
  %y = nn.batch_norm %x, %scale, %bias statistics(%mean, %variance) : (!x, !c, !c, !c, !c) -> !x
  return %y : !x
}
