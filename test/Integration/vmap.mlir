// What cannot be batched runs in a loop, and gives the same.
// RUN: nn-runner %s --entry=prefixes | FileCheck %s --check-prefix=PREFIXES
// RUN: nn-runner %s --entry=strides | FileCheck %s --check-prefix=STRIDES
// RUN: nn-runner %s --entry=printing | FileCheck %s --check-prefix=PRINTING
// RUN: nn-runner %s --entry=filled --input=random:2:3..3 | FileCheck %s --check-prefix=FILLED
// RUN: nn-runner %s --entry=filled --input=random:0 | FileCheck %s --check-prefix=NONE
// RUN: not nn-runner %s --entry=ragged 2>&1 | FileCheck %s --check-prefix=RAGGED
// RUN: not nn-runner %s --entry=pairs --input=random:3 --input=random:4 2>&1 | FileCheck %s --check-prefix=PAIRS
// RUN: not nn-runner %s --entry=reads 2>&1 | FileCheck %s --check-prefix=READS

func.func private @as_index(%n: tensor<i64>) -> index {
  %0 = tensor.extract %n[] : tensor<i64>
  %1 = arith.index_cast %0 : i64 to index
  return %1 : index
}

// PREFIXES: = [30, 0, 10]
// PREFIXES: = [2, 1, 0]
func.func @prefixes() -> (tensor<3xf32>, tensor<3xf32>) {
  %x = arith.constant dense<[10.0, 20.0, 40.0]> : tensor<3xf32>
  %ones = arith.constant dense<1.0> : tensor<3xf32>
  %counts = arith.constant dense<[2, 0, 1]> : tensor<3xi64>
  %y, %dx = nn.vjp (%a = %x : tensor<3xf32>) cotangents(%ones) -> (tensor<3xf32>) {
    %sums = nn.vmap (%count = %counts : tensor<3xi64>) -> (tensor<3xf32>) {
      %n = call @as_index(%count) : (tensor<i64>) -> index
      %prefix = tensor.extract_slice %a[0] [%n] [1] : tensor<3xf32> to tensor<?xf32>
      %sum = nn.sum %prefix : (tensor<?xf32>) -> tensor<f32>
      nn.yield %sum : tensor<f32>
    }
    nn.yield %sums : tensor<3xf32>
  }
  return %y, %dx : tensor<3xf32>, tensor<3xf32>
}

// STRIDES: 0: [1, 2, 0, 0]
// STRIDES: 1: [1, 0, 0, 2]
func.func @strides() -> tensor<2x4xf32> {
  %part = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %all = arith.constant dense<[1, 3]> : tensor<2xi64>
  %0 = nn.vmap (%each = %all : tensor<2xi64>) -> (tensor<2x4xf32>) {
    %stride = call @as_index(%each) : (tensor<i64>) -> index
    %y = tensor.insert_slice %part into %zeros[0] [2] [%stride] : tensor<2xf32> into tensor<4xf32>
    nn.yield %y : tensor<4xf32>
  }
  return %0 : tensor<2x4xf32>
}

// PRINTING: lane 7;lane 8;
func.func @printing() {
  %all = arith.constant dense<[7, 8]> : tensor<2xi64>
  nn.vmap (%each = %all : tensor<2xi64>) -> () {
    %n = tensor.extract %each[] : tensor<i64>
    nn.print "lane ", %n : i64
    nn.print ";"
    nn.yield
  }
  return
}

// FILLED: tensor<2x3xi64>
// FILLED: 1: [0, 1, 2]
// NONE: tensor<0x0xi64>
func.func @filled(%counts: tensor<?xi64>) -> tensor<?x?xi64> {
  %0 = nn.vmap (%count = %counts : tensor<?xi64>) -> (tensor<?x?xi64>) {
    %n = call @as_index(%count) : (tensor<i64>) -> index
    %row = nn.iota sizes(%n) : (index) -> tensor<?xi64>
    nn.yield %row : tensor<?xi64>
  }
  return %0 : tensor<?x?xi64>
}

// RAGGED: 'nn.vmap' op lane 1 yields extent 5 on axis 0 of value #0, but lane 0 yields 2
func.func @ragged() -> tensor<?x?xi64> {
  %known = arith.constant dense<[2, 5]> : tensor<2xi64>
  %counts = tensor.cast %known : tensor<2xi64> to tensor<?xi64>
  %0 = call @filled(%counts) : (tensor<?xi64>) -> tensor<?x?xi64>
  return %0 : tensor<?x?xi64>
}

// PAIRS: vmap.mlir:[[#@LINE+2]]:{{.*}} input #1 has extent 4 on axis 0, but input #0 has 3 on axis 0
func.func @pairs(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %0 = nn.vmap (%a = %x : tensor<?xf32>, %b = %y : tensor<?xf32>) -> (tensor<?xf32>) {
    %sum = arith.addf %a, %b : tensor<f32>
    nn.yield %sum : tensor<f32>
  }
  return %0 : tensor<?xf32>
}

// A check reports the first lane that fails it.
// READS: vmap.mlir:[[#@LINE+6]]:{{.*}} index 7 is out of range for axis 0 of extent 2
func.func @reads() -> tensor<3xf32> {
  %table = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %all = arith.constant dense<[1, 7, -9]> : tensor<3xi64>
  %0 = nn.vmap (%each = %all : tensor<3xi64>) -> (tensor<3xf32>) {
    %i = call @as_index(%each) : (tensor<i64>) -> index
    %y = tensor.extract %table[%i] : tensor<2xf32>
    nn.yield %y : f32
  }
  return %0 : tensor<3xf32>
}
