// RUN: nn-opt %s --split-input-file --verify-diagnostics | nn-opt --split-input-file | FileCheck %s

// CHECK: nn.vmap (%[[A:.*]] = %arg0 : tensor<4x?xf32>, %{{.*}} = %arg1 : tensor<8xi64>)
// CHECK-SAME: in_axes = [-1, 0] out_axes = [1, 0, 0] unmapped = [2] -> (tensor<4x8xf32>, tensor<8xi64>, f32) {
// CHECK: nn.yield %[[A]], {{.*}} : tensor<4xf32>, i64, f32
func.func @clauses(%x: tensor<4x?xf32>, %n: tensor<8xi64>, %s: f32) -> tensor<4x8xf32> {
  %0:3 = nn.vmap (%a = %x : tensor<4x?xf32>, %b = %n : tensor<8xi64>) unmapped = [2] out_axes = [1, 0, 0] in_axes = [-1, 0]
      -> (tensor<4x8xf32>, tensor<8xi64>, f32) {
    %i = tensor.extract %b[] : tensor<i64>
    nn.yield %a, %i, %s : tensor<4xf32>, i64, f32
  }
  return %0#0 : tensor<4x8xf32>
}

// -----

func.func @wrong(%x: tensor<8x4xf32>, %y: tensor<8x5xf32>) {
  // expected-error @below {{input #0 has no axis 2 to map, since it has type 'tensor<8x4xf32>'}}
  %0 = nn.vmap (%a = %x : tensor<8x4xf32>) in_axes = [2] -> (tensor<8x4xf32>) {
    nn.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @wrong(%x: tensor<8x4xf32>, %y: tensor<8x5xf32>) {
  // expected-error @below {{input #1 has extent 5 on axis 1, but input #0 has 8 on axis 0}}
  %0 = nn.vmap (%a = %x : tensor<8x4xf32>, %b = %y : tensor<8x5xf32>) in_axes = [0, 1] -> (tensor<8x4xf32>) {
    nn.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @wrong(%x: tensor<8x4xf32>, %y: tensor<8x5xf32>) {
  // expected-error @below {{has 2 in_axes, but 1 inputs}}
  %0 = nn.vmap (%a = %x : tensor<8x4xf32>) in_axes = [0, 0] -> (tensor<8x4xf32>) {
    nn.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @wrong(%x: tensor<8x4xf32>, %y: tensor<8x5xf32>) {
  // expected-error @below {{has no input to take the number of lanes from}}
  %0 = nn.vmap () -> (tensor<8x4xf32>) {
    nn.yield %x : tensor<8x4xf32>
  }
  return
}

// -----

func.func @wrong(%x: tensor<8x4xf32>, %y: tensor<8x5xf32>) {
  // expected-error @below {{result #0 has rank 2, and so no axis -3}}
  %0 = nn.vmap (%a = %x : tensor<8x4xf32>) out_axes = [-3] -> (tensor<8x4xf32>) {
    nn.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @wrong(%x: tensor<8x4xf32>, %y: tensor<8x5xf32>) {
  // expected-error @below {{result #0 has type 'tensor<8x4xf32>', but the lanes give 'tensor<4x8xf32>'}}
  %0 = nn.vmap (%a = %x : tensor<8x4xf32>) out_axes = [1] -> (tensor<8x4xf32>) {
    nn.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @wrong(%x: tensor<8x4xf32>, %y: tensor<8x5xf32>) {
  // expected-error @below {{unmapped must list results in increasing order, but names 1 of 1}}
  %0 = nn.vmap (%a = %x : tensor<8x4xf32>) unmapped = [1] -> (tensor<8x4xf32>) {
    nn.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @wrong(%x: tensor<8x4xf32>, %y: tensor<8x5xf32>) {
  // expected-error @below {{yields 0 values, but has 1 results}}
  %0 = nn.vmap (%a = %x : tensor<8x4xf32>) -> (tensor<8x4xf32>) {
    nn.yield
  }
  return
}

// -----

func.func @tangent(%x: f32) {
  // expected-error @below {{tangent takes ('f32', 'f32'), but needs the inputs, the results and the inputs' tangents}}
  %0 = nn.custom_jvp (%a = %x : f32) -> (f32) {
    nn.yield %a : f32
  } tangent (%a : f32, %da : f32) {
    nn.yield %da : f32
  }
  return
}
