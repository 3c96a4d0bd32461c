// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @checkpoint_yields_another_type(%x: f32) {
  // expected-error @below {{yielded value #0 has type 'f32', but declared value #0 has type 'f64'}}
  nn.checkpoint (%a = %x : f32) -> (f64) {
    nn.yield %a : f32
  }
  return
}

// -----

func.func @backward_lacks_the_result(%x: f32) {
  // expected-error @below {{backward takes ('f32', 'f32'), but needs the inputs, the results and their cotangents: ('f32', 'f32', 'f32')}}
  nn.custom_vjp (%a = %x : f32) -> (f32) {
    nn.yield %a : f32
  } backward (%a : f32, %dy : f32) {
    nn.yield %dy : f32
  }
  return
}

// -----

func.func @too_few_cotangents(%x: f32) {
  // expected-error @below {{has 1 yielded cotangents, but 2 inputs}}
  nn.custom_vjp (%a = %x : f32, %b = %x : f32) -> (f32) {
    nn.yield %a : f32
  } backward (%a : f32, %b : f32, %y : f32, %dy : f32) {
    nn.yield %dy : f32
  }
  return
}

// -----

func.func @cotangent_of_another_type(%x: f32, %other: f64) {
  // expected-error @below {{yielded cotangent #0 has type 'f64', but input #0 has type 'f32'}}
  nn.custom_vjp (%a = %x : f32) -> (f32) {
    nn.yield %a : f32
  } backward (%a : f32, %y : f32, %dy : f32) {
    nn.yield %other : f64
  }
  return
}

// -----

func.func @backward_does_not_yield(%x: f32) {
  // expected-error @below {{backward ends with 'llvm.unreachable', but needs 'nn.yield'}}
  nn.custom_vjp (%a = %x : f32) -> (f32) {
    nn.yield %a : f32
  } backward (%a : f32, %y : f32, %dy : f32) {
    llvm.unreachable
  }
  return
}

// -----

func.func @empty_backward(%x: f32) {
  // expected-error @below {{expects a non-empty block}}
  nn.custom_vjp (%a = %x : f32) -> (f32) {
    nn.yield %a : f32
  } backward (%a : f32, %y : f32, %dy : f32) {
  }
  return
}

// -----

func.func @mark_on_another_op(%x: f32) {
  // expected-error @below {{has 'nn.checkpoint', which only 'scf.for', 'scf.while' and 'nn.conv_lstm' take}}
  %y = math.sin %x {nn.checkpoint} : f32
  return
}

// -----

func.func @mark_with_a_value(%n: index) {
  // expected-error @below {{has 'nn.checkpoint' set to false, but it takes no value}}
  scf.for %i = %n to %n step %n {
  } {nn.checkpoint = false}
  return
}
