// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @not_a_scalar(%x: tensor<4xf32>) {
  // expected-note @+2 {{reduce it with nn.sum or nn.mean, or use nn.vjp}}
  // expected-error @+1 {{first yielded value has type 'tensor<4xf32>', but needs to be a float or a rank-0 tensor of floats}}
  nn.grad (%a = %x : tensor<4xf32>) -> (tensor<4xf32>) {
    nn.yield %a : tensor<4xf32>
  }
  return
}

// -----

func.func @integer_binding(%n: tensor<i64>, %x: tensor<f32>) {
  // expected-error @+1 {{operand #0 must be variadic of f16, bf16, f32 or f64, or a ranked tensor or vector of them, but got 'tensor<i64>'}}
  nn.grad (%a = %n : tensor<i64>) -> (tensor<f32>) {
    nn.yield %x : tensor<f32>
  }
  return
}

// -----

func.func @nothing_yielded(%x: tensor<f32>) {
  // expected-error @+1 {{yields nothing, but needs a value to differentiate}}
  nn.grad (%a = %x : tensor<f32>) -> () {
    nn.yield
  }
  return
}

// -----

func.func @yield_count(%x: tensor<f32>) {
  // expected-error @+1 {{has 2 yielded values, but 1 declared values}}
  nn.grad (%a = %x : tensor<f32>) -> (tensor<f32>) {
    nn.yield %a, %a : tensor<f32>, tensor<f32>
  }
  return
}

// -----

func.func @yield_type(%x: tensor<f32>) {
  // expected-error @+1 {{yielded value #0 has type 'tensor<f32>', but declared value #0 has type 'tensor<f64>'}}
  nn.grad (%a = %x : tensor<f32>) -> (tensor<f64>) {
    nn.yield %a : tensor<f32>
  }
  return
}

// -----

func.func @terminator(%x: tensor<f32>) {
  // expected-error @+1 {{body ends with 'llvm.unreachable', but needs 'nn.yield'}}
  nn.grad (%a = %x : tensor<f32>) -> (tensor<f32>) {
    llvm.unreachable
  }
  return
}

// -----

func.func @no_results(%x: tensor<f32>) {
  // expected-error @+1 {{has 0 results, but 1 inputs need one each}}
  "nn.grad"(%x) ({
  ^bb0(%a: tensor<f32>):
    nn.yield %a : tensor<f32>
  }) : (tensor<f32>) -> ()
  return
}

// -----

func.func @argument_count(%x: tensor<f32>) {
  // expected-error @+1 {{has 2 body arguments, but 1 inputs}}
  "nn.grad"(%x) ({
  ^bb0(%a: tensor<f32>, %b: f32):
    nn.yield %a : tensor<f32>
  }) : (tensor<f32>) -> (tensor<f32>, tensor<f32>)
  return
}

// -----

func.func @gradient_type(%x: tensor<f32>) {
  // expected-error @+1 {{gradient #0 has type 'f32', but input #0 has type 'tensor<f32>'}}
  "nn.grad"(%x) ({
  ^bb0(%a: tensor<f32>):
    nn.yield %a : tensor<f32>
  }) : (tensor<f32>) -> (tensor<f32>, f32)
  return
}

// -----

func.func @cotangent_count(%x: tensor<f32>) {
  // expected-error @+1 {{has 2 cotangents, but 1 yielded values}}
  nn.vjp (%a = %x : tensor<f32>) cotangents(%x, %x) -> (tensor<f32>) {
    nn.yield %a : tensor<f32>
  }
  return
}

// -----

func.func @cotangent_type(%x: tensor<f32>, %c: f32) {
  // expected-error @+1 {{cotangent #0 has type 'f32', but yielded value #0 has type 'tensor<f32>'}}
  "nn.vjp"(%x, %c) <{operandSegmentSizes = array<i32: 1, 1>}> ({
  ^bb0(%a: tensor<f32>):
    nn.yield %a : tensor<f32>
  }) : (tensor<f32>, f32) -> (tensor<f32>, tensor<f32>)
  return
}

// -----

func.func @stray_yield() {
  // expected-error @+1 {{expects parent op to be one of 'nn.grad, nn.vjp, nn.jvp, nn.checkpoint, nn.custom_vjp, nn.custom_jvp, nn.vmap'}}
  nn.yield
}
