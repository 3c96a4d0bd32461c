// RUN: nn-opt %s --nn-autodiff --nn-expand-composites --canonicalize --cse --nn-choose-layouts --canonicalize \
// RUN:   | FileCheck %s --implicit-check-not=nn.transpose

!image = tensor<?x4x8x8xf32>
!filter = tensor<4x4x3x3xf32>
!channels = tensor<4xf32>

// A residual block and its whole backward pass need one transpose: the input's.
// CHECK: nn.transpose %arg0 permutation = [0, 2, 3, 1]
// CHECK: nn.conv_transpose {{.*}} layout = channels_last
// CHECK: nn.conv_filter_grad {{.*}} layout = channels_last
func.func @step(%x: !image, %filter: !filter, %scale: !channels, %bias: !channels) -> (!filter, !channels) {
  %loss, %dw, %ds = nn.grad (%w = %filter : !filter, %s = %scale : !channels) -> (tensor<f32>) {
    %stem = nn.conv %x, %w padding = [1, 1, 1, 1] : (!image, !filter) -> !image
    %normal, %mean, %variance = nn.batch_norm %stem, %s, %bias
        : (!image, !channels, !channels) -> (!image, !channels, !channels)
    %active = nn.relu %normal : !image
    %branch = nn.conv %active, %w bias(%bias) padding = [1, 1, 1, 1] : (!image, !filter, !channels) -> !image
    %sum = arith.addf %branch, %stem : !image
    %pooled = nn.adaptive_max_pool %sum : (!image) -> tensor<?x4x2x2xf32>
    %loss = nn.mean %pooled : (tensor<?x4x2x2xf32>) -> tensor<f32>
    nn.yield %loss : tensor<f32>
  }
  return %dw, %ds : !filter, !channels
}
