// DEFINE: %{after} = nn-opt %s --nn-lower-to-cpu=cpu=x86-64-v4 -o /dev/null --mlir-disable-threading --mlir-print-ir-after
// RUN: %{after}=nn-block-rows 2>&1 | FileCheck %s
// RUN: %{after}=nn-outline-trips 2>&1 | FileCheck %s --check-prefix=TASKS

!rows = tensor<2048x64xf32>
!groups = tensor<512x4x64xf32>
!weight = tensor<64x64xf32>

// One loop holds the layers, the reshapes and the gradient. The weight's four uses share one term.
// CHECK-LABEL: func @shared_weight
// CHECK: %[[TERMS:.*]] = scf.for {{.*}} -> (tensor<16x64x64xf32>) {
// CHECK: tensor<128x64xf32> into tensor<32x4x64xf32>
// CHECK-NOT: scf.for
// CHECK: } {nn_kernel.independent_trips}
// CHECK-NEXT: iterator_types = ["reduction", "parallel", "parallel"]} ins(%[[TERMS]] :

// The weight is packed before the trips, and only once.
// TASKS-LABEL: func @shared_weight
// TASKS: nn_kernel.parallel_for @contract
// TASKS-NOT: nn_kernel.parallel_for
// TASKS: nn_kernel.parallel_for @rows
func.func @shared_weight(%x: !rows, %w0: !weight) -> !weight {
  %loss, %dw = nn.grad (%w = %w0 : !weight) -> (tensor<f32>) {
    %0 = nn.matmul %x, %w : (!rows, !weight) -> !rows
    %1 = nn.reshape %0 : (!rows) -> !groups
    %2 = math.tanh %1 : !groups
    %3 = nn.reshape %2 : (!groups) -> !rows
    %4 = nn.matmul %3, %w : (!rows, !weight) -> !rows
    %5 = nn.matmul %4, %w : (!rows, !weight) -> !rows
    %6 = nn.matmul %5, %w : (!rows, !weight) -> !rows
    %7 = math.sin %6 : !rows
    %8 = nn.sum %7 : (!rows) -> tensor<f32>
    nn.yield %8 : tensor<f32>
  }
  return %dw : !weight
}

!wide = tensor<2048x512xf32>
!large = tensor<512x512xf32>

// CHECK-LABEL: func @large_weight
// CHECK-NOT: scf.for
// CHECK: return
func.func @large_weight(%x: !wide, %w: !large) -> !wide {
  %0 = nn.matmul %x, %w : (!wide, !large) -> !wide
  %1 = nn.matmul %0, %w : (!wide, !large) -> !wide
  %2 = nn.matmul %1, %w : (!wide, !large) -> !wide
  %3 = nn.matmul %2, %w : (!wide, !large) -> !wide
  return %3 : !wide
}

!images = tensor<4x32x32x64xf32>

// Only the channels are many enough, and a block of them would be a few elements of each line.
// CHECK-LABEL: func @short_runs
// CHECK-NOT: scf.for
// CHECK: return
func.func @short_runs(%x: !images) -> !images {
  %0 = nn.softmax %x axis = 1 : (!images) -> !images
  %1 = nn.softmax %0 axis = 2 : (!images) -> !images
  return %1 : !images
}
