// Workaround: ReproducerWriter in nn-opt.cpp.
// RUN: mlir-opt %s --cse --mlir-generate-reproducer=%t -o /dev/null
// RUN: FileCheck %s --check-prefix=UPSTREAM < %t
// RUN: nn-opt %s --cse --mlir-generate-reproducer=%t -o /dev/null
// RUN: FileCheck %s < %t

// UPSTREAM-NOT: math.exp
// UPSTREAM: pipeline: "builtin.module(cse)"
// CHECK: math.exp
// CHECK: pipeline: "builtin.module(cse)"
func.func @main(%x: f32) {
  %unused = math.exp %x : f32
  return
}
