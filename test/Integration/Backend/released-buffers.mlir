// A loop's memory does not grow with its trip count. Each tensor has 400 bytes.

// UNSUPPORTED: emulated
// DEFINE: %{run} = nn-runner %s --input=random:100 --input=random:500..500 --benchmark=1 --json
// RUN: %{run} --entry=while | FileCheck %s
// RUN: %{run} --entry=branch_in_a_loop | FileCheck %s
// RUN: %{run} --entry=call_in_a_loop | FileCheck %s
// CHECK: "peak_bytes":{{ ?[0-9]?[0-9][0-9][0-9]([^0-9]|$)}}

!v = tensor<?xf32>

func.func @while(%x: !v, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.while (%a = %x, %i = %c0) : (!v, index) -> (index, !v) {
    %b = math.cos %a : !v
    %more = arith.cmpi slt, %i, %n : index
    scf.condition(%more) %i, %b : index, !v
  } do {
  ^bb0(%i: index, %b: !v):
    %a = math.sin %b : !v
    %next = arith.addi %i, %c1 : index
    scf.yield %a, %next : !v, index
  }
  return %r#1 : !v
}

func.func @branch_in_a_loop(%x: !v, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> !v {
    %is_late = arith.cmpi sgt, %i, %c1 : index
    %is_later = arith.cmpi sgt, %i, %c9 : index
    %b = scf.if %is_late -> !v {
      %0 = math.cos %a : !v
      %1 = scf.if %is_later -> !v {
        %2 = math.sin %0 : !v
        scf.yield %2 : !v
      } else {
        scf.yield %0 : !v
      }
      scf.yield %1 : !v
    } else {
      scf.yield %a : !v
    }
    scf.yield %b : !v
  }
  return %y : !v
}

func.func private @step(%x: !v) -> !v attributes {no_inline} {
  %y = math.sin %x : !v
  return %y : !v
}

func.func @call_in_a_loop(%x: !v, %n: index) -> !v {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> !v {
    %b = func.call @step(%a) : (!v) -> !v
    scf.yield %b : !v
  }
  return %y : !v
}
