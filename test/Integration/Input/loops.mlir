// RUN: nn-runner %s --entry=values | FileCheck %s
// RUN: nn-runner %s --entry=forall,affine,parallel --check-gradients=2 --check-forward

// Adds up the squares of a row from its start, in tiles of two rows.
func.func @forall(%x: tensor<3x2xf64>) -> (tensor<3x2xf64>, tensor<3xf64>) {
  %empty = tensor.empty() : tensor<3x2xf64>
  %ones = arith.constant dense<1.0> : tensor<3xf64>
  %y:2 = scf.forall (%i) = (0) to (3) step (2) shared_outs(%squares = %empty, %sums = %ones) -> (tensor<3x2xf64>, tensor<3xf64>) {
    %rows = affine.min affine_map<(i) -> (2, 3 - i)>(%i)
    %tile = tensor.extract_slice %x[%i, 0] [%rows, 2] [1, 1] : tensor<3x2xf64> to tensor<?x2xf64>
    %old = tensor.extract_slice %sums[%i] [%rows] [1] : tensor<3xf64> to tensor<?xf64>
    %square = arith.mulf %tile, %tile : tensor<?x2xf64>
    %sum = nn.sum %square axes = [1] : (tensor<?x2xf64>) -> tensor<?xf64>
    %new = arith.addf %old, %sum : tensor<?xf64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %sums[%i] [%rows] [1] : tensor<?xf64> into tensor<3xf64>
      tensor.parallel_insert_slice %square into %squares[%i, 0] [%rows, 2] [1, 1] : tensor<?x2xf64> into tensor<3x2xf64>
    }
  }
  return %y#0, %y#1 : tensor<3x2xf64>, tensor<3xf64>
}

// The product of the elements at even positions.
func.func @affine(%x: tensor<3x2xf64>) -> f64 {
  %one = arith.constant 1.0 : f64
  %y = affine.for %flat = 0 to 6 iter_args(%product = %one) -> f64 {
    %i, %j = affine.delinearize_index %flat into (3, 2) : index, index
    %next = affine.if affine_set<(n) : (n mod 2 == 0)>(%flat) -> f64 {
      %element = tensor.extract %x[%i, %j] : tensor<3x2xf64>
      %more = arith.mulf %product, %element : f64
      affine.yield %more : f64
    } else {
      affine.yield %product : f64
    }
    affine.yield %next : f64
  }
  return %y : f64
}

// The product of the elements at odd positions.
func.func @parallel(%x: tensor<3x2xf64>) -> f64 {
  %c0 = index.constant 0
  %c1 = index.constant 1
  %c2 = index.add %c1, %c1
  %c3 = index.or %c1, %c2
  %one = arith.constant 1.0 : f64
  %y = scf.parallel (%i) = (%c0) to (%c3) step (%c1) init(%one) -> f64 {
    %twice = index.shl %i, %c1
    %flat = index.add %twice, %c1
    %row = index.floordivs %flat, %c2
    %is_odd = index.cmp ugt(%flat, %twice)
    %column = arith.select %is_odd, %c1, %c0 : index
    %element = tensor.extract %x[%row, %column] : tensor<3x2xf64>
    scf.reduce(%element : f64) {
    ^bb0(%a: f64, %b: f64):
      %product = arith.mulf %a, %b : f64
      scf.reduce.return %product : f64
    }
  }
  return %y : f64
}

// CHECK: 25, 36
// CHECK: [6, 26, 62]
// CHECK: = 15
// CHECK: = 48
func.func @values() -> (tensor<3x2xf64>, tensor<3xf64>, f64, f64) {
  %x = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf64>
  %squares, %sums = call @forall(%x) : (tensor<3x2xf64>) -> (tensor<3x2xf64>, tensor<3xf64>)
  %even = call @affine(%x) : (tensor<3x2xf64>) -> f64
  %odd = call @parallel(%x) : (tensor<3x2xf64>) -> f64
  return %squares, %sums, %even, %odd : tensor<3x2xf64>, tensor<3xf64>, f64, f64
}
