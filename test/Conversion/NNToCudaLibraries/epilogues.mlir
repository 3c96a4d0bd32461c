// REQUIRES: cuda-libraries
// DEFINE: %{show} = --mlir-print-ir-after=nn-fuse-library-epilogues --mlir-disable-threading -o /dev/null
// RUN: nn-opt %s --nn-lower-to-nvvm %{show} 2>&1 | FileCheck %s --check-prefixes=CHECK,AUTO
// RUN: nn-opt %s --nn-lower-to-nvvm=cudnn=always %{show} 2>&1 | FileCheck %s --check-prefixes=CHECK,ALWAYS

!x = tensor<8x8xbf16>
!row = tensor<8xbf16>

// CHECK-LABEL: @bias
//       CHECK: nn_library.call matmul ins(%arg0, %arg0, %arg1 : {{.*}} -> tensor<8x8xbf16>
//   CHECK-NOT: linalg.generic
func.func @bias(%x: !x, %b: !row) -> !x {
  %y = nn.matmul %x, %x bias(%b) : (!x, !x, !row) -> !x
  return %y : !x
}

// cuBLAS does not promise that its ReLU keeps NaN.
// CHECK-LABEL: @relu
//        AUTO: nn_library.call matmul ins(%arg0, %arg0 :
//        AUTO: arith.select
//      ALWAYS: nn_library.call matmul relu ins(%arg0, %arg0, %arg1 :
//  ALWAYS-NOT: linalg.generic
func.func @relu(%x: !x, %b: !row) -> !x {
  %y = nn.matmul %x, %x bias(%b) : (!x, !x, !row) -> !x
  %z = nn.relu %y : !x
  return %z : !x
}

// A kernel runs anyway.
// CHECK-LABEL: @tanh
//       CHECK: nn_library.call matmul ins(%arg0, %arg0 :
//       CHECK: arith.addf
func.func @tanh(%x: !x, %b: !row) -> !x {
  %y = nn.matmul %x, %x bias(%b) : (!x, !x, !row) -> !x
  %z = math.tanh %y : !x
  return %z : !x
}
