// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @tangent_count(%x: f32) {
  // expected-error @+1 {{has 2 tangents, but 1 bindings}}
  nn.jvp (%a = %x : f32) tangents(%x, %x) -> (f32) {
    nn.yield %a : f32
  }
  return
}

// -----

func.func @integer_input(%x: i32) {
  // expected-error @+1 {{operand #0 must be}}
  nn.jvp (%a = %x : i32) tangents(%x) -> (i32) {
    nn.yield %a : i32
  }
  return
}

// -----

func.func @yielded_type(%x: f32) {
  // expected-error @+1 {{yielded value #0 has type 'f32', but declared value #0 has type 'f64'}}
  nn.jvp (%a = %x : f32) tangents(%x) -> (f64) {
    nn.yield %a : f32
  }
  return
}

// -----

func.func @missing_tangent(%x: f32) {
  // expected-error @+1 {{has 3 operands, but needs a tangent for each input}}
  "nn.jvp"(%x, %x, %x) ({
  ^bb0(%a: f32):
    nn.yield %a : f32
  }) : (f32, f32, f32) -> (f32, f32)
  return
}

// -----

func.func @tangent_type(%x: f32, %t: f64) {
  // expected-error @+1 {{tangent #0 has type 'f64', but input #0 has type 'f32'}}
  "nn.jvp"(%x, %t) ({
  ^bb0(%a: f32):
    nn.yield %a : f32
  }) : (f32, f64) -> (f32, f32)
  return
}

// -----

func.func @result_tangent_type(%x: f32) {
  // expected-error @+1 {{result tangent #0 has type 'f64', but yielded value #0 has type 'f32'}}
  "nn.jvp"(%x, %x) ({
  ^bb0(%a: f32):
    nn.yield %a : f32
  }) : (f32, f32) -> (f32, f64)
  return
}
