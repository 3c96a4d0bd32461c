// Both updates read the state of the step before, though they write in place.
// RUN: nn-runner %s --entry=fibonacci --steps=10 --input=random:0..0 --input=random:1..1 \
// RUN:   | FileCheck %s --check-prefix=SWAP
// SWAP: a: tensor<3xi64> = [55, 55, 55]
// SWAP: b: tensor<3xi64> = [89, 89, 89]
func.func @fibonacci(%a: tensor<3xi64> {nn.name = "a"}, %b: tensor<3xi64> {nn.name = "b"})
    -> (tensor<3xi64> {nn.name = "a"}, tensor<3xi64> {nn.name = "b"}) {
  %sum = arith.addi %a, %b : tensor<3xi64>
  return %b, %sum : tensor<3xi64>, tensor<3xi64>
}

// State of dynamic shape may change its shape.
// RUN: nn-runner %s --entry=grow --steps=2 --input=random:1:7..7 | FileCheck %s --check-prefix=GROW
// GROW: x: tensor<4xf32> = [7, 7, 7, 7]
func.func @grow(%x: tensor<?xf32> {nn.name = "x"}) -> (tensor<?xf32> {nn.name = "x"}) {
  %twice = tensor.concat dim(0) %x, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %twice : tensor<?xf32>
}

// A failed step is named, and the one before it is saved.
// RUN: not nn-runner %s --entry=run_off --steps=9 --input=random --input=random --save=%t.npz 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FAILS
// RUN: %python -c "import numpy; assert numpy.load('%t.npz')['i'] == 3"
func.func @run_off(%i: tensor<i64> {nn.name = "i"}, %x: tensor<3xf32>)
    -> (tensor<i64> {nn.name = "i"}, tensor<f32>) {
  // FAILS:      step 3/9 result 1
  // FAILS-NEXT: training-state.mlir:[[@LINE+2]]:8: error:
  // FAILS-NEXT: error: step 4 of 9 failed
  %y = nn.gather %x, %i : (tensor<3xf32>, tensor<i64>) -> tensor<f32>
  %one = arith.constant dense<1> : tensor<i64>
  %next = arith.addi %i, %one : tensor<i64>
  return %next, %y : tensor<i64>, tensor<f32>
}

// Random data stays the same when the state comes from a file instead.
// DEFINE: %{add} = nn-runner %s --entry=add --init=zero --input=random
// RUN: %{add} --steps=2 --save=%t.whole.npz
// RUN: %{add} --steps=1 --save=%t.resumed.npz
// RUN: %{add} --steps=1 --load=%t.resumed.npz --save=%t.resumed.npz
// RUN: cmp %t.whole.npz %t.resumed.npz
func.func @add(%sum: f32 {nn.name = "sum"}, %data: f32) -> (f32 {nn.name = "sum"}) {
  %next = arith.addf %sum, %data : f32
  return %next : f32
}
func.func @zero() -> (f32 {nn.name = "sum"}) {
  %zero = arith.constant 0.0 : f32
  return %zero : f32
}
