// A graph has at most 10,000 steps. A longer call runs its host code each time.
// REQUIRES: cuda
// DEFINE: %{measure} = nn-runner %s --target=cuda-sim --benchmark=1 --json
// RUN: %{measure} --input=random:9000 | FileCheck %s -DREPLAYS=1
// RUN: %{measure} --input=random:11000 | FileCheck %s -DREPLAYS=0

// CHECK: "graph_replays":[[REPLAYS]],
func.func @main(%trips: tensor<?xf32>) -> tensor<4xf32> {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %count = tensor.dim %trips, %zero : tensor<?xf32>
  %start = arith.constant dense<1.0> : tensor<4xf32>
  %end = scf.for %trip = %zero to %count step %one iter_args(%x = %start) -> tensor<4xf32> {
    %next = math.cos %x : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  return %end : tensor<4xf32>
}
