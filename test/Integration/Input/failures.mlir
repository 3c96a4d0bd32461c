// RUN: nn-runner %s --entry=embedding --input=random --input=random:0..2 | FileCheck %s
// RUN: nn-runner %s --entry=embedding --input=random --input=random:0..2 --check-gradients=2
// RUN: nn-opt %s --nn-add-grad="func=loss wrt=0" --nn-autodiff -o %t.mlir
// RUN: nn-runner %t.mlir --entry=loss_grad --input=random --input=random:1..1 | FileCheck %s --check-prefix=GRADIENT
// RUN: not nn-runner %t.mlir --entry=loss_grad --input=random --input=random:3..3 2>&1 | FileCheck %s --check-prefix=LARGE
// RUN: not nn-runner %s --entry=embedding --input=random --input=random:-1..-1 2>&1 | FileCheck %s --check-prefix=NEGATIVE
// RUN: not nn-runner %s --entry=scatter --input=random --input=random:1..1 2>&1 | FileCheck %s --check-prefix=TWICE
// RUN: not nn-runner %s --entry=scatter --input=random --input=random:3..3 2>&1 | FileCheck %s --check-prefix=SCATTER
// RUN: not nn-runner %s --entry=gather --input=random --input=random:3..3 2>&1 | FileCheck %s --check-prefix=GATHER
// RUN: nn-runner %s --entry=stored | FileCheck %s --check-prefix=STORED
// RUN: not nn-runner %s --entry=elided 2>&1 | FileCheck %s --check-prefix=ELIDED

// As torch-mlir lowers an embedding. Its message counts, not that of the read.
// CHECK: tensor<2xf64>
// GRADIENT: [0, 2, 0]
func.func @embedding(%table: tensor<3xf64>, %words: tensor<2xi64>) -> tensor<2xf64> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %empty = tensor.empty() : tensor<2xf64>
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%words : tensor<2xi64>) outs(%empty : tensor<2xf64>) {
  ^bb0(%word: i64, %unused: f64):
    %row = arith.index_cast %word : i64 to index
    %is_natural = arith.cmpi sge, %row, %c0 : index
    // NEGATIVE: failures.mlir:[[@LINE+1]]:5: error: a word is negative
    cf.assert %is_natural, "a word is negative"
    %is_small = arith.cmpi ult, %row, %c3 : index
    // LARGE: error: a word is too large
    cf.assert %is_small, "a word is too large"
    %x = tensor.extract %table[%row] : tensor<3xf64>
    linalg.yield %x : f64
  } -> tensor<2xf64>
  return %y : tensor<2xf64>
}

func.func @loss(%table: tensor<3xf64>, %words: tensor<2xi64>) -> tensor<f64> {
  %y = call @embedding(%table, %words) : (tensor<3xf64>, tensor<2xi64>) -> tensor<2xf64>
  %sum = nn.sum %y : (tensor<2xf64>) -> tensor<f64>
  return %sum : tensor<f64>
}

// TWICE: error: 'tensor.scatter' op has the same index twice
// SCATTER: error: 'tensor.scatter' op index is out of range for axis 0
func.func @scatter(%x: tensor<3xf32>, %i: tensor<3x1xi32>) -> tensor<3xf32> {
  %y = tensor.scatter %x into %x[%i] scatter_dims([0]) unique : (tensor<3xf32>, tensor<3xf32>, tensor<3x1xi32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}

func.func @gather(%x: tensor<3xf32>, %i: tensor<2x1xi32>) -> tensor<2xf32> {
  // GATHER: failures.mlir:[[@LINE+1]]:8: error: {{.*}}index is out of range for axis 0
  %y = tensor.gather %x[%i] gather_dims([0]) : (tensor<3xf32>, tensor<2x1xi32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// STORED: [1, -2]
// STORED: [true, false, true]
func.func @stored() -> (tensor<2xf32>, tensor<3xi1>) {
  %weights = arith.constant dense_resource<weights> : tensor<2xf32>
  %mask = arith.constant dense_resource<mask> : tensor<3xi1>
  return %weights, %mask : tensor<2xf32>, tensor<3xi1>
}

// ELIDED: error: 'arith.constant' op names a resource that is missing from the file
func.func @elided() -> tensor<2xf32> {
  %weights = arith.constant dense_resource<__elided__> : tensor<2xf32>
  return %weights : tensor<2xf32>
}

{-# dialect_resources: {builtin: {weights: "0x040000000000803F000000C0", mask: "0x01000000010001"}} #-}
