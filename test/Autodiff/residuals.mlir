// RUN: nn-opt %s --nn-return-residuals="wrt=0,1" > %t
// RUN: FileCheck %s < %t
// RUN: nn-opt %t --nn-pull-back="residuals=1 given=0 wrt=1" | FileCheck %s --check-prefix=PULLED
// RUN: nn-opt %s --nn-return-residuals="wrt=0,1 volatile-arguments=2" | FileCheck %s --check-prefix=VOLATILE

// The product is a residual, and has a derivative of its own.
// CHECK-LABEL: func @main
// CHECK-SAME: -> (tensor<2x4xf32>, tensor<2x4xf32> {nn.kept = 1 : i64})

// The pullback repeats no product of the forward pass.
// PULLED-LABEL: func @main
// PULLED-COUNT-1: nn.matmul
// PULLED-NOT: nn.matmul

// The bias may change before the backward pass, so the residual comes after it.
// VOLATILE: %[[SUM:.*]] = arith.addf
// VOLATILE: return %{{.*}}, %[[SUM]] :
func.func @main(%x: tensor<2x3xf32>, %w: tensor<3x4xf32>, %bias: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %product = nn.matmul %x, %w : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
  %sum = arith.addf %product, %bias : tensor<2x4xf32>
  %y = math.sin %sum : tensor<2x4xf32>
  return %y : tensor<2x4xf32>
}
