// RUN: nn-opt %s --nn-autodiff --split-input-file --verify-diagnostics

func.func @no_rule(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0:2 = nn.vjp (%a = %x : tensor<4xf32>) cotangents(%x) -> (tensor<4xf32>) {
    // expected-error @+2 {{'tosa.erf' op has no derivative rule}}
    // expected-note @below {{nn.stop_gradient}}
    %y = tosa.erf %a : (tensor<4xf32>) -> tensor<4xf32>
    nn.yield %y : tensor<4xf32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

func.func @while_with_memory(%x: f32, %m: memref<i1>) -> f32 {
  %0:2 = nn.vjp (%a = %x : f32) cotangents(%x) -> (f32) {
    // expected-error @below {{it uses a memref, so it cannot run a second time}}
    %y = scf.while (%b = %a) : (f32) -> f32 {
      %more = memref.load %m[] : memref<i1>
      scf.condition(%more) %b : f32
    } do {
    ^bb0(%b: f32):
      %1 = math.sin %b : f32
      scf.yield %1 : f32
    }
    nn.yield %y : f32
  }
  return %0#1 : f32
}

// -----

func.func private @power(%x: f32, %n: i32) -> f32 {
  %one = arith.constant 1 : i32
  %is_last = arith.cmpi sle, %n, %one : i32
  %y = scf.if %is_last -> f32 {
    scf.yield %x : f32
  } else {
    %fewer = arith.subi %n, %one : i32
    // expected-error @below {{cannot be differentiated: @power is recursive}}
    %rest = func.call @power(%x, %fewer) : (f32, i32) -> f32
    %0 = arith.mulf %x, %rest : f32
    scf.yield %0 : f32
  }
  return %y : f32
}

func.func @recursion_in_a_branch(%x: f32, %n: i32) -> f32 {
  %0:2 = nn.vjp (%a = %x : f32) cotangents(%x) -> (f32) {
    %y = call @power(%a, %n) : (f32, i32) -> f32
    nn.yield %y : f32
  }
  return %0#1 : f32
}

// -----

func.func @through_memory(%x: f32, %m: memref<f32>) -> f32 {
  %0:2 = nn.vjp (%a = %x : f32) cotangents(%x) -> (f32) {
    memref.store %a, %m[] : memref<f32>
    // expected-error @+2 {{'memref.load' op has no derivative rule}}
    // expected-note @below {{nn.stop_gradient}}
    %y = memref.load %m[] : memref<f32>
    nn.yield %y : f32
  }
  return %0#1 : f32
}

// -----

func.func private @opaque(f32) -> f32

func.func @external(%x: f32) -> f32 {
  %0:2 = nn.vjp (%a = %x : f32) cotangents(%x) -> (f32) {
    // expected-error @below {{cannot be differentiated: @opaque has no body}}
    %y = call @opaque(%a) : (f32) -> f32
    nn.yield %y : f32
  }
  return %0#1 : f32
}

// -----

func.func private @branching(%x: f32, %c: i1) -> f32 {
  cf.cond_br %c, ^sine, ^same
^sine:
  %0 = math.sin %x : f32
  return %0 : f32
^same:
  return %x : f32
}

func.func @unstructured(%x: f32, %c: i1) -> f32 {
  %0:2 = nn.vjp (%a = %x : f32) cotangents(%x) -> (f32) {
    // expected-error @below {{@branching has several blocks}}
    %y = call @branching(%a, %c) : (f32, i1) -> f32
    nn.yield %y : f32
  }
  return %0#1 : f32
}

// -----

func.func private @even(%x: f32) -> f32 {
  %0 = call @odd(%x) : (f32) -> f32
  return %0 : f32
}

func.func private @odd(%x: f32) -> f32 {
  // expected-error @below {{cannot be differentiated: @even is recursive}}
  %0 = call @even(%x) : (f32) -> f32
  return %0 : f32
}

func.func @mutual_recursion(%x: f32) -> f32 {
  %0:2 = nn.vjp (%a = %x : f32) cotangents(%x) -> (f32) {
    %y = call @even(%a) : (f32) -> f32
    nn.yield %y : f32
  }
  return %0#1 : f32
}

// -----

func.func @own_derivative(%x: f32) -> f32 {
  %0:2 = nn.vjp (%a = %x : f32) cotangents(%x) -> (f32) {
    // expected-error @below {{@own_derivative is recursive}}
    %y = call @own_derivative(%a) : (f32) -> f32
    nn.yield %y : f32
  }
  return %0#1 : f32
}

// -----

func.func @vectors(%x: vector<4xf32>) -> vector<4xf32> {
  %0:2 = nn.vjp (%a = %x : vector<4xf32>) cotangents(%x) -> (vector<4xf32>) {
    // expected-error @below {{cannot be differentiated at type 'vector<4xf32>'}}
    %y = math.sin %a : vector<4xf32>
    nn.yield %y : vector<4xf32>
  }
  return %0#1 : vector<4xf32>
}

// -----

func.func @varying_padding(%x: tensor<4xf32>, %g: tensor<5xf32>) -> tensor<4xf32> {
  %0:2 = nn.vjp (%a = %x : tensor<4xf32>) cotangents(%g) -> (tensor<5xf32>) {
    // expected-error @below {{has no derivative in a padding value that varies with the position}}
    %padded = tensor.pad %a low[1] high[0] {
    ^bb0(%i: index):
      %value = tensor.extract %a[%i] : tensor<4xf32>
      tensor.yield %value : f32
    } : tensor<4xf32> to tensor<5xf32>
    %y = math.sin %padded : tensor<5xf32>
    nn.yield %y : tensor<5xf32>
  }
  return %0#1 : tensor<4xf32>
}

// -----

!x = tensor<1x3x4x4xf32>
!shift = tensor<2x3xf32>

func.func @normalized_twice(%x: !x, %shift: !shift) -> !x {
  %0:2 = nn.vjp (%g = %x : !x) cotangents(%shift) -> (!shift) {
    %1:2 = nn.vjp (%s = %shift : !shift) cotangents(%g) -> (!x) {
      // expected-error @below {{normalize_gradient is a training rule for first derivatives}}
      %y = nn.active_shift %x, %s normalize_gradient : (!x, !shift) -> !x
      nn.yield %y : !x
    }
    nn.yield %1#1 : !shift
  }
  return %0#1 : !x
}

// -----

!x = tensor<1x3x4x4xf32>
!shift = tensor<2x3xf32>

func.func @normalized_in_a_mixed_derivative(%x: !x, %shift: !shift) -> !shift {
  %0:2 = nn.vjp (%s = %shift : !shift) cotangents(%x) -> (!x) {
    %1:2 = nn.vjp (%a = %x : !x) cotangents(%x) -> (!x) {
      // expected-error @below {{normalize_gradient is a training rule for first derivatives}}
      %y = nn.active_shift %a, %s normalize_gradient : (!x, !shift) -> !x
      nn.yield %y : !x
    }
    nn.yield %1#1 : !x
  }
  return %0#1 : !shift
}

// -----

%x = arith.constant 1.0 : f32
// expected-error @below {{must be inside a 'func.func'}}
%0:2 = nn.grad (%a = %x : f32) -> (f32) {
  nn.yield %a : f32
}
