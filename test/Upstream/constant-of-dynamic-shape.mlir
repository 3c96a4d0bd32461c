// Workaround: DynamicConstantRepair in SafeRewriting.cpp.
// RUN: mlir-opt %s --canonicalize | FileCheck %s --check-prefix=UPSTREAM
// RUN: nn-opt %s --canonicalize | nn-runner - --input=random:3 | FileCheck %s
// RUN: nn-opt %s --sccp | nn-runner - --input=random:3 | FileCheck %s

// UPSTREAM: arith.constant dense<0> : tensor<?xi32>
// CHECK-COUNT-2: tensor<3xi32> = [0, 0, 0]
func.func @main(%n: tensor<?xi32>) -> (tensor<?xi32>, tensor<?xi32>) {
  %same = arith.xori %n, %n : tensor<?xi32>
  %difference = arith.subi %n, %n : tensor<?xi32>
  return %same, %difference : tensor<?xi32>, tensor<?xi32>
}
