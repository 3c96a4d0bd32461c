// Upstream's passes, and a transform script, can stand between the project's.
// DEFINE: %{inputs} = --input=random --input=random
// RUN: nn-runner %s %{inputs} --print-digits=4 > %t.expected
// RUN: nn-opt %s --nn-autodiff --convert-nn-to-linalg --linalg-generalize-named-ops --linalg-fuse-elementwise-ops \
// RUN:   --empty-tensor-to-alloc-tensor | nn-runner - %{inputs} --print-digits=4 | diff %t.expected -
// RUN: nn-opt %s --transform-interpreter | tee %t.tiled | nn-runner - %{inputs} --print-digits=4 | diff %t.expected -
// RUN: FileCheck %s < %t.tiled

// CHECK: nn.grad
// CHECK: scf.forall
// CHECK: linalg.pack
// CHECK: scf.for
!a = tensor<5x7xf64>
!b = tensor<7x3xf64>
!c = tensor<5x3xf64>
module attributes {transform.with_named_sequence} {
  func.func @main(%a: !a, %b: !b) -> (tensor<f64>, !a, !b) {
    %loss, %da, %db = nn.grad (%x = %a : !a, %y = %b : !b) -> (tensor<f64>) {
      %zeros = arith.constant dense<0.0> : !c
      %first = linalg.matmul {tiled} ins(%x, %y : !a, !b) outs(%zeros : !c) -> !c
      %sine = math.sin %first : !c
      %second = linalg.matmul {packed} ins(%x, %y : !a, !b) outs(%sine : !c) -> !c
      %third = linalg.matmul {looped} ins(%x, %y : !a, !b) outs(%second : !c) -> !c
      %square = arith.mulf %third, %third : !c
      %sum = nn.sum %square : (!c) -> tensor<f64>
      nn.yield %sum : tensor<f64>
    }
    return %loss, %da, %db : tensor<f64>, !a, !b
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %tiled = transform.structured.match attributes {tiled} in %root : (!transform.any_op) -> !transform.any_op
    %0:2 = transform.structured.tile_using_forall %tiled tile_sizes [2, 2]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %packed = transform.structured.match attributes {packed} in %root : (!transform.any_op) -> !transform.any_op
    %1 = transform.structured.pack %packed packed_sizes = [2, 2, 4] : (!transform.any_op) -> !transform.op<"linalg.generic">
    %looped = transform.structured.match attributes {looped} in %root : (!transform.any_op) -> !transform.any_op
    %2:3 = transform.structured.tile_using_for %looped tile_sizes [4, 0, 3]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    transform.yield
  }
}
