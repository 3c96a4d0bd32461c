// RUN: nn-opt %s --nn-report-failed-checks --split-input-file --verify-diagnostics

func.func @always(%n: index) {
  %false = arith.constant false
  %c3 = arith.constant 3 : index
  // expected-error @+1 {{found 3, but need ?}}
  nn.assert %false, "found {0}, but need {1}"(%c3, %n)
  return
}

// -----

func.func @sometimes(%taken: i1) {
  %false = arith.constant false
  nn.assert %taken, "depends on the caller"
  scf.if %taken {
    nn.assert %false, "may never be reached"
  }
  return
}
