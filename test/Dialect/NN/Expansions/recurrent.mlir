// RUN: nn-opt %s --nn-expand-composites --canonicalize --cse | FileCheck %s

!x = tensor<2x1000x5x5x1xf32>
!all = tensor<2x1000x5x5x3xf32>
!state = tensor<2x5x5x3xf32>

// One convolution serves every gate and every step.
// CHECK-LABEL: @conv_lstm
// CHECK: scf.for %[[T:.*]] = %c0 to %c1000
// CHECK:   %[[FRAME:.*]] = tensor.extract_slice %arg0[0, %[[T]], 0, 0, 0]
// CHECK:   %[[LIVE:.*]] = arith.select %{{.*}}, %[[FRAME]]
// CHECK:   %[[BOTH:.*]] = tensor.concat dim(3) %[[LIVE]]
// CHECK:   nn.conv %[[BOTH]], %arg1 padding = [0, 1, 1, 1] layout = channels_last
// CHECK-NOT: nn.conv
// CHECK:   tensor.insert_slice {{.*}}[0, %[[T]], 0, 0, 0]
// CHECK:   scf.yield
func.func @conv_lstm(%x: !x, %w: tensor<12x4x2x3xf32>, %b: tensor<12xf32>, %n: tensor<2xi32>) -> !all {
  %y:3 = nn.conv_lstm %x, %w, %b lengths(%n) : (!x, tensor<12x4x2x3xf32>, tensor<12xf32>, tensor<2xi32>) -> (!all, !state, !state)
  return %y#0 : !all
}
