// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @assert_message(%ok: i1, %n: index) {
  // expected-error @+1 {{message refers to {1}, but there are 1 values}}
  nn.assert %ok, "{0} is not {1}"(%n)
  return
}

// -----

func.func @range_message(%i: tensor<4xi64>, %n: index) {
  // expected-error @+1 {{message refers to {3}, but there are 3 values}}
  nn.check_range %i, %n, "{3}" : tensor<4xi64>
  return
}
