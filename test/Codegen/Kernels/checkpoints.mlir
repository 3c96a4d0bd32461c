// RUN: nn-opt %s --nn-lower-to-cpu --mlir-print-ir-after=nn-bufferize -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=memref.copy --implicit-check-not=nn.barrier

// The first convolution runs twice, and its second run reads the very buffers
// that its first did.

// CHECK-LABEL: func @main
//       CHECK:   nn_kernel.launch [[FIRST:@[a-z_0-9]* ins\(%0, %1 :]]
//       CHECK:   nn_kernel.result 0
//       CHECK:   nn_kernel.launch [[FIRST]]

!image = tensor<2x6x6x4xf32>
!filter = tensor<4x4x1x1xf32>
func.func @main(%x: !image, %w: !filter, %dy: !image) -> (!image, !filter) {
  %y, %dw = nn.vjp (%v = %w : !filter) cotangents(%dy) -> (!image) {
    %0 = nn.checkpoint (%a = %x : !image) -> (!image) {
      %1 = nn.conv %a, %v layout = channels_last : (!image, !filter) -> !image
      %2 = math.tanh %1 : !image
      %3 = nn.conv %2, %v layout = channels_last : (!image, !filter) -> !image
      nn.yield %3 : !image
    }
    nn.yield %0 : !image
  }
  return %y, %dw : !image, !filter
}
