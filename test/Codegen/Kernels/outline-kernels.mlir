// RUN: nn-opt %s --split-input-file --convert-nn-to-linalg --nn-normalize-linalg --nn-fuse-producers \
// RUN:     --nn-decompose-pads --nn-group-kernels --nn-outline-kernels \
// RUN:   | FileCheck %s --implicit-check-not=nn_kernel.launch --implicit-check-not=func.func

!matrix = tensor<8x8xf32>

// Each layer is one kernel, and the two are the same function.
// CHECK-LABEL: func.func @layers
// CHECK-COUNT-2: nn_kernel.launch @contract_0
// CHECK: func.func private @contract_0
// CHECK: %[[SUM:.*]] = linalg.generic {{.*}} "reduction"
// CHECK: linalg.generic {{.*}} ins(%[[SUM]] :
// CHECK: math.tanh
func.func @layers(%x: !matrix, %v: !matrix, %w: !matrix) -> !matrix {
  %a = nn.matmul %x, %v : (!matrix, !matrix) -> !matrix
  %b = math.tanh %a : !matrix
  %c = nn.matmul %b, %w : (!matrix, !matrix) -> !matrix
  %d = math.tanh %c : !matrix
  return %d : !matrix
}

// -----

// CHECK-LABEL: func.func @producers_write_into_concat
// CHECK: %[[HALF:.*]] = nn_kernel.launch @map_0 ins(%arg0 : tensor<4xf32>) outs(%{{.*}} : tensor<8xf32>)
// CHECK: nn_kernel.launch @map_1 ins(%arg0 : tensor<4xf32>) outs(%[[HALF]] : tensor<8xf32>)
// CHECK: func.func private @map_0
// CHECK: math.exp
// CHECK: insert_slice {{.*}}[0] [4] [1]
// CHECK: func.func private @map_1
// CHECK: math.tanh
// CHECK: insert_slice {{.*}}[4] [4] [1]
func.func @producers_write_into_concat(%x: tensor<4xf32>) -> tensor<8xf32> {
  %a = math.exp %x : tensor<4xf32>
  %b = math.tanh %x : tensor<4xf32>
  %y = tensor.concat dim(0) %a, %b : (tensor<4xf32>, tensor<4xf32>) -> tensor<8xf32>
  return %y : tensor<8xf32>
}

// -----

// CHECK-LABEL: func.func @slice_updated_in_place
// CHECK: nn_kernel.launch @map_0 outs(%arg0 : tensor<8xf32>)
// CHECK: func.func private @map_0
// CHECK: extract_slice %arg0[1] [3] [2]
// CHECK: insert_slice {{.*}} into %arg0[1] [3] [2]
func.func @slice_updated_in_place(%x: tensor<8xf32>) -> tensor<8xf32> {
  %old = tensor.extract_slice %x[1] [3] [2] : tensor<8xf32> to tensor<3xf32>
  %new = math.exp %old : tensor<3xf32>
  %y = tensor.insert_slice %new into %x[1] [3] [2] : tensor<3xf32> into tensor<8xf32>
  return %y : tensor<8xf32>
}
