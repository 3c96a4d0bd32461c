// REQUIRES: cuda-libraries
// DEFINE: %{run} = nn-runner %s --target=cuda-sim --cudnn=always --input=x=random --input=w=random --input=v=random

// A repeated step is one graph, with the library calls in it.
// RUN: %{run} --benchmark=1 --json 2>&1 | FileCheck %s --check-prefix=REPLAYED --implicit-check-not=remark
// REPLAYED: "library_calls":2,"graph_replays":1,"synchronizations":1,"allocations":0,

// RUN: %{run} --steps=4 --print-digits=9 > %t.device
// RUN: nn-runner %s --input=x=random --input=w=random --input=v=random --steps=4 --print-digits=9 | diff - %t.device

// Without the libraries, generated code gives the same results, and a warning says so.
// RUN: env NN_CUDNN_LIBRARY=%t.missing NN_CUBLAS_LIBRARY=libm.so.6 %{run} --steps=4 --print-digits=9 \
// RUN:   2> %t.warnings | diff - %t.device
// RUN: FileCheck %s --check-prefix=ABSENT --input-file=%t.warnings
!x = tensor<2x3x4xf64>
func.func @main(%x: !x {nn.name = "x"}, %w: tensor<3x3x2xf64> {nn.name = "w"}, %v: tensor<2x4x4xf64> {nn.name = "v"})
    -> (!x {nn.name = "x"}, tensor<f64> {nn.name = "sum"}) {
  // ABSENT: steps.mlir:[[@LINE+1]]:8: warning: nn.conv is generated, which may be slower: cuDNN cannot be loaded: {{.*}}.missing
  %y = nn.conv %x, %w padding = [1, 0] : (!x, tensor<3x3x2xf64>) -> !x
  // ABSENT: steps.mlir:[[@LINE+1]]:8: warning: nn.matmul is generated, which may be slower: cuBLAS lacks cublasLt
  %z = nn.matmul %y, %v : (!x, tensor<2x4x4xf64>) -> !x
  %sum = nn.sum %z : (!x) -> tensor<f64>
  return %z, %sum : !x, tensor<f64>
}
