// The ops and attributes that are new in release 0.2. Frozen: see ../../README.md.

func.func @lines(%x: tensor<3x4xf32> {nn.name = "lines.x"}, %keys: tensor<2x5xi64> {nn.name = "lines.keys"})
    -> (tensor<3x4xf32> {nn.name = "sums"}, tensor<3x4xf32> {nn.name = "sums_from_the_end"},
        tensor<2x5xi64> {nn.name = "sorted"}) {
  %sums = nn.cumsum %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %from_the_end = nn.cumsum %x axis = 0 reverse : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %sorted = nn.sort %keys : (tensor<2x5xi64>) -> tensor<2x5xi64>
  return %sums, %from_the_end, %sorted : tensor<3x4xf32>, tensor<3x4xf32>, tensor<2x5xi64>
}

!narrow = tensor<2xf16>
!wide = tensor<2xf32>
func.func @recurrences(%x: !wide {nn.name = "recurrences.x"}, %g: !wide {nn.name = "recurrences.g"})
    -> (!wide {nn.name = "scaled_sums"}, !wide {nn.name = "velocity"}) {
  %sums = nn.cumsum %x factors(%g) : (!wide, !wide) -> !wide
  %rate = arith.constant dense<0.5> : tensor<f32>
  %short = arith.truncf %g : !wide to !narrow
  %next:2 = nn.sgd %rate parameters(%short) gradients(%short) velocities(%x) momentum = 0.75
      : tensor<f32>, (!narrow), (!wide)
  return %sums, %next#1 : !wide, !wide
}

func.func @lanes(%x: tensor<2x3xf32> {nn.name = "lanes.x"}, %s: !wide {nn.name = "lanes.s"})
    -> (tensor<2x3xf32> {nn.name = "slopes"}, !wide {nn.name = "shared"}) {
  %0:2 = nn.vmap (%column = %x : tensor<2x3xf32>) in_axes = [1] out_axes = [-1, 0] unmapped = [1] -> (tensor<2x3xf32>, !wide) {
    %1:2 = nn.jvp (%a = %column : !wide) tangents(%s) -> (!wide) {
      %y = nn.custom_jvp (%b = %a : !wide) -> (!wide) {
        %rounded = math.floor %b : !wide
        nn.yield %rounded : !wide
      } tangent (%b : !wide, %rounded : !wide, %db : !wide) {
        %dy = arith.mulf %db, %rounded : !wide
        nn.yield %dy : !wide
      }
      nn.yield %y : !wide
    }
    nn.yield %1#1, %s : !wide, !wide
  }
  %three = arith.constant 3 : i64
  nn.print "lanes: ", %three : i64
  return %0#0, %0#1 : tensor<2x3xf32>, !wide
}

!x = tensor<3x4xf64>
func.func @orders(%x: !x {nn.name = "orders.x"}, %i: tensor<3x4xi64> {nn.name = "orders.i"})
    -> (tensor<2x4xi64> {nn.name = "best"}, !x {nn.name = "peaks"}, tensor<3x2xf64> {nn.name = "most"},
        tensor<3x2xf64> {nn.name = "least"}, tensor<3x4xi64> {nn.name = "sorted"}) {
  %best = nn.argsort %x axis = 0 descending : (!x) -> tensor<2x4xi64>
  %peaks = nn.cummax %x axis = 0 reverse : (!x) -> !x
  %most = nn.scatter_max %x, %i axis = 1 batch_dims = 1 : (!x, tensor<3x4xi64>) -> tensor<3x2xf64>
  %least = nn.scatter_min %x, %i axis = 1 batch_dims = 1 : (!x, tensor<3x4xi64>) -> tensor<3x2xf64>
  %even = arith.addi %i, %i : tensor<3x4xi64>
  %sorted = nn.sort %even sorted_bits = 1 : (tensor<3x4xi64>) -> tensor<3x4xi64>
  return %best, %peaks, %most, %least, %sorted : tensor<2x4xi64>, !x, tensor<3x2xf64>, tensor<3x2xf64>, tensor<3x4xi64>
}

func.func @special(%x: !x {nn.name = "special.x"})
    -> (!x {nn.name = "lgamma"}, !x {nn.name = "polygamma"}, !x {nn.name = "erfinv"},
        tensor<3x3x2xf64> {nn.name = "spectrum"}, tensor<3x5xf64> {nn.name = "waves"}) {
  %0 = nn.lgamma %x : !x
  %1 = nn.polygamma %x order = 2 : !x
  %2 = nn.erfinv %x : !x
  %c5 = arith.constant 5 : index
  %3 = nn.fft %x axis = 1 from_real : (!x) -> tensor<3x3x2xf64>
  %4 = nn.fft %3 axis = 1 length(%c5) inverse to_real : (tensor<3x3x2xf64>, index) -> tensor<3x5xf64>
  return %0, %1, %2, %3, %4 : !x, !x, !x, tensor<3x3x2xf64>, tensor<3x5xf64>
}

!a = tensor<3x3xf64>
!s = tensor<f64>
func.func @matrices(%a: !a {nn.name = "matrices.a"}, %b: !x {nn.name = "matrices.b"})
    -> (!x {nn.name = "solution"}, !x {nn.name = "triangular"}, !x {nn.name = "transposed"}, !a {nn.name = "factor"},
        !s {nn.name = "det"}, !s {nn.name = "logarithm"}) {
  %0 = nn.solve %a, %b : (!a, !x) -> !x
  %1 = nn.solve_triangular %a, %b lower unit_diagonal transposed : (!a, !x) -> !x
  %lu, %rows, %parity = nn.lu %a : (!a) -> (!a, tensor<3xi32>, !s)
  %2 = nn.lu_solve %a, %b, %lu, %rows transposed : (!a, !x, !a, tensor<3xi32>) -> !x
  %3 = nn.cholesky %a : (!a) -> !a
  %4 = nn.det %a : (!a) -> !s
  %sign, %5 = nn.slogdet %a : (!a) -> (!s, !s)
  return %0, %1, %2, %3, %4, %5 : !x, !x, !x, !a, !s, !s
}

!q = tensor<1x2x4x4xf64>
!m = tensor<1x2x4x4xi1>
!row = tensor<1x2x4xf64>
func.func @attention(%q: !q {nn.name = "attention.q"}, %k: !q {nn.name = "attention.k"}, %m: !m {nn.name = "attention.m"})
    -> (!q {nn.name = "y"}, !q {nn.name = "dq"}) {
  %seed = arith.constant dense<7> : tensor<i64>
  %y, %maximum, %total = nn.attention %q, %k, %k mask(%m) bias(%k) dropout(%seed, %seed) causal scale = 0.75 rate = 0.25 block_size = 2
      : (!q, !q, !q, !m, !q, tensor<i64>, tensor<i64>) -> (!q, !row, !row)
  %squares = arith.mulf %y, %y : !q
  %offset = nn.sum %squares axes = [3] : (!q) -> !row
  %d:4 = nn.attention_adjoint %q, %k, %k, %y, %maximum, %total, %offset mask(%m) bias(%k) dropout(%seed, %seed) causal scale = 0.75 rate = 0.25 block_size = 2
      : (!q, !q, !q, !q, !row, !row, !row, !m, !q, tensor<i64>, tensor<i64>) -> (!q, !q, !q, !q)
  return %y, %d#0 : !q, !q
}
