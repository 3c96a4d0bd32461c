// Pads, concatenations, stacks and state are all written where they belong.
// RUN: nn-opt %s --nn-lower-to-cpu --mlir-print-ir-after=nn-bufferize -o /dev/null 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=memref.copy

!images = tensor<4x8x6x6xf32>
!filter = tensor<8x8x3x3xf32>
!channels = tensor<8xf32>

// CHECK-LABEL: func @convolutional_step
// CHECK-COUNT-5: nn_kernel.launch @contract
func.func @convolutional_step(%x: !images, %scale: !channels, %bias: !channels,
                              %v: !filter {nn.name = "v"}, %w: !filter {nn.name = "w"})
    -> (!filter {nn.name = "v"}, !filter {nn.name = "w"}) {
  %loss, %dv, %dw = nn.grad (%first = %v : !filter, %second = %w : !filter) -> (tensor<f32>) {
    %a = nn.conv %x, %first padding = [1, 1, 1, 1] : (!images, !filter) -> !images
    %b:3 = nn.batch_norm %a, %scale, %bias : (!images, !channels, !channels) -> (!images, !channels, !channels)
    %c = nn.relu %b#0 : !images
    %d = nn.conv %c, %second padding = [1, 1, 1, 1] : (!images, !filter) -> !images
    %e = nn.relu %d : !images
    %mean = nn.mean %e : (!images) -> tensor<f32>
    nn.yield %mean : tensor<f32>
  }
  %next_v = arith.subf %v, %dv : !filter
  %next_w = arith.subf %w, %dw : !filter
  return %next_v, %next_w : !filter, !filter
}

!frames = tensor<2x5x6x6x4xf32>
!state = tensor<2x6x6x4xf32>
!gates = tensor<16x8x3x3xf32>

// CHECK-LABEL: func @conv_lstm_gradient
// CHECK: scf.for
// CHECK: nn_kernel.launch @contract
// CHECK: scf.for
// CHECK: nn_kernel.launch @contract
func.func @conv_lstm_gradient(%x: !frames, %w: !gates, %bias: tensor<16xf32>) -> !gates {
  %loss, %dw = nn.grad (%filter = %w : !gates) -> (tensor<f32>) {
    %y:3 = nn.conv_lstm %x, %filter, %bias : (!frames, !gates, tensor<16xf32>) -> (!frames, !state, !state)
    %mean = nn.mean %y#0 : (!frames) -> tensor<f32>
    nn.yield %mean : tensor<f32>
  }
  return %dw : !gates
}
