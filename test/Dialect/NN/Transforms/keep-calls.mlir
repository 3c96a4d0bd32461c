// RUN: %python %S/../../../Autodiff/Inputs/branching_calls.py 4 0 | nn-opt --nn-keep-calls | FileCheck %s --check-prefix=LEVELS
// LEVELS: @level1({{.*}}xf64> {
// LEVELS: @level2({{.*}} attributes {no_inline}
// LEVELS: @level3({{.*}}xf64> {
// LEVELS: @level4({{.*}}xf64> {

// RUN: nn-opt %s --nn-keep-calls | FileCheck %s

// CHECK: func private @in_a_kernel(%arg0: f32) -> f32 {
func.func private @in_a_kernel(%x: f32) -> f32 attributes {no_inline} {
  return %x : f32
}

// CHECK: func private @recursive() {
func.func private @recursive() attributes {no_inline} {
  call @recursive() : () -> ()
  return
}

// An entry stays an entry, and its callers get a copy.
// CHECK: func @entry() {
func.func @entry() attributes {no_inline} {
  return
}

// CHECK: func @main
// CHECK: call @[[COPY:entry_[0-9]+]]()
// CHECK: func private @[[COPY]]() attributes {no_inline}
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  call @entry() : () -> ()
  %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%e: f32, %unused: f32) {
    %0 = func.call @in_a_kernel(%e) : (f32) -> f32
    linalg.yield %0 : f32
  }
  return %y : tensor<4xf32>
}
