// RUN: nn-opt %s --nn-autodiff --split-input-file --verify-diagnostics | FileCheck %s

// Each phase of the stride is a bare contraction that writes its elements once.
// CHECK-LABEL: func @strided_window
// CHECK-NOT: arith.select
// CHECK: linalg.generic {{.*}} iterator_types = ["parallel", "reduction"]} {{.*}} outs({{.*}} : tensor<5xf32>)
// CHECK-NEXT: ^bb0
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: arith.addf
// CHECK-NEXT: linalg.yield
// CHECK: tensor.insert_slice {{.*}}[0] [5] [2]
// CHECK: tensor.insert_slice {{.*}}[1] [4] [2]
func.func @strided_window(%x: tensor<9xf32>, %w: tensor<3xf32>, %g: tensor<4xf32>) -> tensor<9xf32> {
  %0:2 = nn.vjp (%a = %x : tensor<9xf32>) cotangents(%g) -> (tensor<4xf32>) {
    %y = linalg.generic {indexing_maps = [affine_map<(i, k) -> (2 * i + k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
        iterator_types = ["parallel", "reduction"]} ins(%a, %w : tensor<9xf32>, tensor<3xf32>) outs(%g : tensor<4xf32>) {
    ^bb0(%p: f32, %q: f32, %sum: f32):
      %1 = math.fma %p, %q, %sum : f32
      linalg.yield %1 : f32
    } -> tensor<4xf32>
    nn.yield %y : tensor<4xf32>
  }
  return %0#1 : tensor<9xf32>
}

// -----

// The positions are not repeated for each column.
// CHECK-LABEL: func @embedding
// CHECK: nn.scatter_add {{.*}} : (tensor<5x8xf32>, tensor<5xi32>) -> tensor<100x8xf32>
func.func @embedding(%table: tensor<100x8xf32>, %words: tensor<5xindex>, %g: tensor<5x8xf32>) -> tensor<100x8xf32> {
  %0:2 = nn.vjp (%t = %table : tensor<100x8xf32>) cotangents(%g) -> (tensor<5x8xf32>) {
    %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
        iterator_types = ["parallel", "parallel"]} ins(%words : tensor<5xindex>) outs(%g : tensor<5x8xf32>) {
    ^bb0(%word: index, %old: f32):
      %j = linalg.index 1 : index
      %1 = tensor.extract %t[%word, %j] : tensor<100x8xf32>
      linalg.yield %1 : f32
    } -> tensor<5x8xf32>
    nn.yield %y : tensor<5x8xf32>
  }
  return %0#1 : tensor<100x8xf32>
}

// -----

func.func @recurrence(%x: tensor<4xf32>, %start: tensor<f32>) -> tensor<4xf32> {
  %0:2 = nn.grad (%a = %x : tensor<4xf32>) -> (tensor<f32>) {
    // expected-error @+2 {{'linalg.reduce' op cannot be differentiated: result #0 depends on the order of the iterations}}
    // expected-note @below {{must be a sum, product, maximum or minimum}}
    %y = linalg.reduce ins(%a : tensor<4xf32>) outs(%start : tensor<f32>) dimensions = [0] (%p: f32, %state: f32) {
      %1 = arith.mulf %state, %p : f32
      %2 = arith.addf %1, %p : f32
      linalg.yield %2 : f32
    }
    nn.yield %y : tensor<f32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

func.func @last_write_wins(%x: tensor<4xf32>, %start: tensor<f32>) -> tensor<4xf32> {
  %0:2 = nn.grad (%a = %x : tensor<4xf32>) -> (tensor<f32>) {
    // expected-error @+2 {{depends on the order of the iterations}}
    // expected-note @below {{}}
    %y = linalg.reduce ins(%a : tensor<4xf32>) outs(%start : tensor<f32>) dimensions = [0] (%p: f32, %state: f32) {
      linalg.yield %p : f32
    }
    nn.yield %y : tensor<f32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

func.func @running_sum(%x: tensor<4xf32>, %start: tensor<f32>) -> tensor<4xf32> {
  %0:2 = nn.jvp (%a = %x : tensor<4xf32>) tangents(%x) -> (tensor<4xf32>) {
    // expected-error @+2 {{result #1 depends on the order of the iterations}}
    // expected-note @below {{'scf.for'}}
    %y:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>, affine_map<(i) -> (i)>],
        iterator_types = ["reduction"]} ins(%a : tensor<4xf32>) outs(%start, %x : tensor<f32>, tensor<4xf32>) {
    ^bb0(%p: f32, %sum: f32, %old: f32):
      %1 = arith.addf %sum, %p : f32
      linalg.yield %1, %1 : f32, f32
    } -> (tensor<f32>, tensor<4xf32>)
    nn.yield %y#1 : tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

func.func @gather_in_a_dynamic_loop(%x: tensor<4xf32>, %start: f32) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:2 = nn.vjp (%a = %x : tensor<4xf32>) cotangents(%x) -> (tensor<4xf32>) {
    %y = tensor.generate {
    ^bb0(%i: index):
      %total = scf.for %j = %c0 to %i step %c1 iter_args(%sum = %start) -> f32 {
        // expected-error @below {{cannot be differentiated inside this 'scf.for'}}
        %1 = tensor.extract %a[%j] : tensor<4xf32>
        %2 = arith.addf %sum, %1 : f32
        scf.yield %2 : f32
      }
      tensor.yield %total : f32
    } : tensor<4xf32>
    nn.yield %y : tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

func.func private @again(%x: f32) -> f32 {
  // expected-error @below {{cannot be differentiated: @again is recursive}}
  %0 = call @again(%x) : (f32) -> f32
  return %0 : f32
}

func.func @recursion(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0:2 = nn.vjp (%a = %x : tensor<4xf32>) cotangents(%x) -> (tensor<4xf32>) {
    %y = linalg.map ins(%a : tensor<4xf32>) outs(%x : tensor<4xf32>) (%p: f32, %old: f32) {
      %1 = func.call @again(%p) : (f32) -> f32
      linalg.yield %1 : f32
    }
    nn.yield %y : tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}
