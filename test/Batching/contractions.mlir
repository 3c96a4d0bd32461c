// A batched product or convolution is one op of its kind, and what is uniform is computed once.
// RUN: nn-opt %s --nn-autodiff | FileCheck %s --implicit-check-not=scf.for --implicit-check-not=nn.broadcast
// RUN: nn-runner %s --entry=all --check-gradients=2 --check-forward
// RUN: %if cuda %{ nn-opt %s --nn-lower-to-nvvm="cudnn=always remarks" -o /dev/null 2>&1 | FileCheck %s --check-prefix=GPU %}

// GPU-DAG: contractions.mlir:[[#@LINE+7]]:{{.*}} goes to cuBLAS
// CHECK-LABEL: @rows
// CHECK: %[[W:.*]] = math.exp %{{.*}} : tensor<3x2xf32>
// CHECK: nn.matmul %{{.*}}, %[[W]] : (tensor<20x3xf32>, tensor<3x2xf32>)
func.func @rows(%x: tensor<5x4x3xf32>, %w: tensor<3x2xf32>) -> tensor<5x4x2xf32> {
  %0 = nn.vmap (%a = %x : tensor<5x4x3xf32>) -> (tensor<5x4x2xf32>) {
    %positive = math.exp %w : tensor<3x2xf32>
    %y = nn.matmul %a, %positive : (tensor<4x3xf32>, tensor<3x2xf32>) -> tensor<4x2xf32>
    nn.yield %y : tensor<4x2xf32>
  }
  return %0 : tensor<5x4x2xf32>
}

// CHECK-LABEL: @columns
// CHECK: nn.matmul {{.*}} : (tensor<10x3xf32>, tensor<3x4xf32>)
func.func @columns(%x: tensor<4x3xf32>, %w: tensor<5x3x2xf32>) -> tensor<5x4x2xf32> {
  %0 = nn.vmap (%a = %w : tensor<5x3x2xf32>) -> (tensor<5x4x2xf32>) {
    %y = nn.matmul %x, %a : (tensor<4x3xf32>, tensor<3x2xf32>) -> tensor<4x2xf32>
    nn.yield %y : tensor<4x2xf32>
  }
  return %0 : tensor<5x4x2xf32>
}

!image = tensor<2x3x4x4xf32>
!filter = tensor<6x3x3x3xf32>
!output = tensor<2x6x2x2xf32>

// The images stay merged with the lanes from one layer to the next.
// CHECK-LABEL: @images
// CHECK: %[[Y:.*]] = nn.conv {{.*}} : (tensor<10x3x4x4xf32>, tensor<6x3x3x3xf32>)
// CHECK-NEXT: %[[Z:.*]] = math.tanh %[[Y]]
// CHECK-NEXT: nn.avg_pool %[[Z]]
func.func @images(%x: tensor<5x2x3x4x4xf32>, %w: !filter) -> tensor<5x2x6x1x1xf32> {
  %0 = nn.vmap (%a = %x : tensor<5x2x3x4x4xf32>) -> (tensor<5x2x6x1x1xf32>) {
    %y = nn.conv %a, %w : (!image, !filter) -> !output
    %z = math.tanh %y : !output
    %mean = nn.avg_pool %z window = [2, 2] : (!output) -> tensor<2x6x1x1xf32>
    nn.yield %mean : tensor<2x6x1x1xf32>
  }
  return %0 : tensor<5x2x6x1x1xf32>
}

// GPU-DAG: contractions.mlir:[[#@LINE+6]]:{{.*}} goes to cuDNN
// CHECK-LABEL: @ensemble
// CHECK: nn.conv {{.*}} groups = 5 : (tensor<2x15x4x4xf32>, tensor<30x3x3x3xf32>)
func.func @ensemble(%x: tensor<5x2x3x4x4xf32>, %w: tensor<5x6x3x3x3xf32>) -> tensor<5x2x6x2x2xf32> {
  %0 = nn.vmap (%a = %x : tensor<5x2x3x4x4xf32>, %b = %w : tensor<5x6x3x3x3xf32>) -> (tensor<5x2x6x2x2xf32>) {
    // Each lane is a group.
    %y = nn.conv %a, %b : (!image, !filter) -> !output
    nn.yield %y : !output
  }
  return %0 : tensor<5x2x6x2x2xf32>
}
