// RUN: nn-opt %s --nn-stack-loop-products --canonicalize | FileCheck %s

// CHECK-LABEL: func @sum
// CHECK-NOT: nn.matmul
// CHECK: scf.yield
// CHECK: nn.matmul {{.*}} (tensor<128x18xf32>, tensor<18x128xf32>)
func.func @sum(%stack: tensor<9x2x128xf32>, %start: tensor<2x128xf32>, %zero: tensor<128x128xf32>) -> tensor<128x128xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %last:2 = scf.for %i = %c0 to %c9 step %c1 iter_args(%state = %start, %sum = %zero) -> (tensor<2x128xf32>, tensor<128x128xf32>) {
    %x = tensor.extract_slice %stack[%i, 0, 0] [1, 2, 128] [1, 1, 1] : tensor<9x2x128xf32> to tensor<2x128xf32>
    %turned = nn.transpose %x permutation = [1, 0] : (tensor<2x128xf32>) -> tensor<128x2xf32>
    %term = nn.matmul %turned, %state : (tensor<128x2xf32>, tensor<2x128xf32>) -> tensor<128x128xf32>
    %more = arith.addf %sum, %term : tensor<128x128xf32>
    %next = math.sin %state : tensor<2x128xf32>
    scf.yield %next, %more : tensor<2x128xf32>, tensor<128x128xf32>
  }
  return %last#1 : tensor<128x128xf32>
}

// CHECK-LABEL: func @sum_that_is_read
// CHECK-COUNT-2: nn.matmul
// CHECK: scf.yield
// CHECK-NOT: nn.matmul
func.func @sum_that_is_read(%stack: tensor<9x2x128xf32>, %start: tensor<2x128xf32>, %zero: tensor<128x128xf32>) -> tensor<128x128xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %last:2 = scf.for %i = %c0 to %c9 step %c1 iter_args(%state = %start, %sum = %zero) -> (tensor<2x128xf32>, tensor<128x128xf32>) {
    %x = tensor.extract_slice %stack[%i, 0, 0] [1, 2, 128] [1, 1, 1] : tensor<9x2x128xf32> to tensor<2x128xf32>
    %turned = nn.transpose %x permutation = [1, 0] : (tensor<2x128xf32>) -> tensor<128x2xf32>
    %term = nn.matmul %turned, %state : (tensor<128x2xf32>, tensor<2x128xf32>) -> tensor<128x128xf32>
    %more = arith.addf %sum, %term : tensor<128x128xf32>
    %next = nn.matmul %state, %sum : (tensor<2x128xf32>, tensor<128x128xf32>) -> tensor<2x128xf32>
    scf.yield %next, %more : tensor<2x128xf32>, tensor<128x128xf32>
  }
  return %last#1 : tensor<128x128xf32>
}

// Both factors have stacks, in one order. The one that is filled needs no zeros.
// CHECK-LABEL: func @stacks_that_exist
// CHECK: %[[EMPTY:.*]] = tensor.empty() : tensor<9x2x128xf32>
// CHECK: %[[LOOP:.*]]:2 = scf.for {{.*}} = %[[EMPTY]])
// CHECK: scf.yield
// CHECK: nn.reshape %arg0
// CHECK: nn.reshape %[[LOOP]]#1
func.func @stacks_that_exist(%stack: tensor<9x2x128xf32>, %start: tensor<2x128xf32>, %zero: tensor<128x128xf32>) -> (tensor<128x128xf32>, tensor<9x2x128xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c9 = arith.constant 9 : index
  %zeros = arith.constant dense<0.0> : tensor<9x2x128xf32>
  %last:3 = scf.for %i = %c0 to %c9 step %c1 iter_args(%state = %start, %sum = %zero, %states = %zeros)
      -> (tensor<2x128xf32>, tensor<128x128xf32>, tensor<9x2x128xf32>) {
    %t = arith.subi %c8, %i : index
    %x = tensor.extract_slice %stack[%t, 0, 0] [1, 2, 128] [1, 1, 1] : tensor<9x2x128xf32> to tensor<2x128xf32>
    %turned = nn.transpose %x permutation = [1, 0] : (tensor<2x128xf32>) -> tensor<128x2xf32>
    %term = nn.matmul %turned, %state : (tensor<128x2xf32>, tensor<2x128xf32>) -> tensor<128x128xf32>
    %more = arith.addf %sum, %term : tensor<128x128xf32>
    %next = math.sin %state : tensor<2x128xf32>
    %kept = tensor.insert_slice %state into %states[%t, 0, 0] [1, 2, 128] [1, 1, 1] : tensor<2x128xf32> into tensor<9x2x128xf32>
    scf.yield %next, %more, %kept : tensor<2x128xf32>, tensor<128x128xf32>, tensor<9x2x128xf32>
  }
  return %last#1, %last#2 : tensor<128x128xf32>, tensor<9x2x128xf32>
}

// The loop stops short of the last entry.
// CHECK-LABEL: func @stack_filled_in_part
// CHECK-NOT: tensor.empty
func.func @stack_filled_in_part(%x: tensor<4xf32>) -> tensor<9x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %zeros = arith.constant dense<0.0> : tensor<9x4xf32>
  %last = scf.for %i = %c0 to %c8 step %c1 iter_args(%stack = %zeros) -> tensor<9x4xf32> {
    %kept = tensor.insert_slice %x into %stack[%i, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<9x4xf32>
    scf.yield %kept : tensor<9x4xf32>
  }
  return %last : tensor<9x4xf32>
}
