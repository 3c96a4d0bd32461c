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
