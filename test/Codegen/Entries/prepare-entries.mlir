// RUN: nn-opt %s --nn-prepare-entries --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @scalars(%arg0: tensor<f32>) -> tensor<f32>
// CHECK: %[[X:.*]] = tensor.extract %arg0[]
// CHECK: %[[Y:.*]] = arith.negf %[[X]]
// CHECK: tensor.from_elements %[[Y]] : tensor<f32>
// CHECK-NOT: @unused
func.func @scalars(%x: f32) -> f32 {
  %y = arith.negf %x : f32
  return %y : f32
}
func.func private @unused() {
  return
}

// -----

func.func @recursive() {
  // expected-error @below {{cannot be compiled: @recursive has no body, or calls itself}}
  call @recursive() : () -> ()
  return
}

// -----

func.func @unknown_op(%x: tensor<2xf32>) -> tensor<2xi32> {
  // expected-error @below {{'tensor.bitcast' op has no lowering}}
  %y = tensor.bitcast %x : tensor<2xf32> to tensor<2xi32>
  return %y : tensor<2xi32>
}

// -----

func.func @tensor_op_in_body(%x: tensor<f32>) -> tensor<f32> {
  %y = linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []} outs(%x : tensor<f32>) {
  ^bb0(%e: f32):
    // expected-error @below {{has no lowering inside a linalg op}}
    %t = tensor.from_elements %e : tensor<f32>
    linalg.yield %e : f32
  } -> tensor<f32>
  return %y : tensor<f32>
}

// -----

func.func @nonlinear_map(%x: tensor<2xf32>, %out: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{has the indexing map affine_map<(d0) -> (d0 floordiv 2)>, but only sums of loops times constants can be compiled}}
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i floordiv 2)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<2xf32>) outs(%out : tensor<4xf32>) {
  ^bb0(%e: f32, %old: f32):
    linalg.yield %e : f32
  } -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----

func.func @odd_element() {
  // expected-error @below {{has a value of type 'tensor<2xi4>', but only integers, floats and ranked tensors of them, up to rank 16, can be compiled}}
  %t = tensor.empty() : tensor<2xi4>
  return
}

// -----

// expected-error @below {{has a value of type 'tensor<*xf32>'}}
func.func @unranked(%x: tensor<*xf32>) {
  return
}

// -----

// expected-error @below {{has a value of type 'tensor<2xf32, "packed">'}}
func.func @encoded(%x: tensor<2xf32, "packed">) {
  return
}

// -----

// expected-error @below {{up to rank 16}}
func.func @rank_17(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) {
  return
}

// -----

// expected-error @below {{has several blocks; use scf for control flow}}
func.func @blocks() {
  cf.br ^next
^next:
  return
}

// -----

// expected-error @below {{is not a function, so it has no lowering}}
memref.global @table : memref<2xf32>
