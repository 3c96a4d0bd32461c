// The bundle's tests that are more than one layer. build.py gives their inputs.

// Every activation and its slope, out to where they saturate.
func.func @activations(%input: tensor<4x1003xf32>) -> (tensor<4x1003xf32>, tensor<4x1003xf32>) {
  %ones = arith.constant dense<1.0> : tensor<4x1003xf32>
  %y, %slope = nn.vjp (%x = %input : tensor<4x1003xf32>) cotangents(%ones) -> (tensor<4x1003xf32>) {
    %relu = nn.relu %x : tensor<4x1003xf32>
    %sigmoid = nn.sigmoid %x : tensor<4x1003xf32>
    %gelu = nn.gelu %x : tensor<4x1003xf32>
    %softplus = nn.softplus %x : tensor<4x1003xf32>
    %tanh = math.tanh %x : tensor<4x1003xf32>
    %wave = math.sin %x : tensor<4x1003xf32>
    %power = math.powf %softplus, %sigmoid : tensor<4x1003xf32>
    %a = arith.subf %relu, %gelu : tensor<4x1003xf32>
    %b = arith.mulf %tanh, %wave : tensor<4x1003xf32>
    %c = arith.addf %a, %b : tensor<4x1003xf32>
    %d = arith.addf %c, %power : tensor<4x1003xf32>
    nn.yield %d : tensor<4x1003xf32>
  }
  return %y, %slope : tensor<4x1003xf32>, tensor<4x1003xf32>
}

// The logarithm of a negative number is NaN, which must win a maximum and survive a ReLU.
func.func @not_a_number(%x: tensor<70x45xf32>) -> (tensor<70xf32>, tensor<70xi64>, tensor<70x45xi1>) {
  %log = math.log %x : tensor<70x45xf32>
  %relu = nn.relu %log : tensor<70x45xf32>
  %max = nn.max %relu axes = [1] : (tensor<70x45xf32>) -> tensor<70xf32>
  %where = nn.argmax %log : (tensor<70x45xf32>) -> tensor<70xi64>
  %is_nan = arith.cmpf uno, %relu, %relu : tensor<70x45xf32>
  return %max, %where, %is_nan : tensor<70xf32>, tensor<70xi64>, tensor<70x45xi1>
}

// Inputs are rounded to 16 bits, so a wrong rounding shows at full precision.
func.func @half_floats(%x: tensor<1001xf32>) -> tensor<1001xf32> {
  %half = arith.truncf %x : tensor<1001xf32> to tensor<1001xf16>
  %square = arith.mulf %half, %half : tensor<1001xf16>
  %brain = arith.truncf %x : tensor<1001xf32> to tensor<1001xbf16>
  %a = arith.extf %square : tensor<1001xf16> to tensor<1001xf32>
  %b = arith.extf %brain : tensor<1001xbf16> to tensor<1001xf32>
  %y = arith.subf %a, %b : tensor<1001xf32>
  return %y : tensor<1001xf32>
}

func.func @random(%seed: tensor<i64>, %counter: tensor<i64>)
    -> (tensor<999xf32>, tensor<999xf64>, tensor<300xi32>) {
  %uniform = nn.random_uniform %seed, %counter : (tensor<i64>, tensor<i64>) -> tensor<999xf32>
  %normal = nn.random_normal %seed, %counter : (tensor<i64>, tensor<i64>) -> tensor<999xf64>
  %order = nn.random_permutation %seed, %counter : (tensor<i64>, tensor<i64>) -> tensor<300xi32>
  return %uniform, %normal, %order : tensor<999xf32>, tensor<999xf64>, tensor<300xi32>
}

// The host must fetch the number of steps from the device.
func.func @recurrence(%start: tensor<5x12xf64>, %weights: tensor<12x12xf64>, %steps: tensor<i64>)
    -> (tensor<f64>, tensor<5x12xf64>, tensor<12x12xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = tensor.extract %steps[] : tensor<i64>
  %end = arith.index_cast %count : i64 to index
  %r:3 = nn.grad (%first = %start : tensor<5x12xf64>, %w = %weights : tensor<12x12xf64>) -> (tensor<f64>) {
    %last = scf.for %step = %c0 to %end step %c1 iter_args(%h = %first) -> tensor<5x12xf64> {
      %mixed = nn.matmul %h, %w : (tensor<5x12xf64>, tensor<12x12xf64>) -> tensor<5x12xf64>
      %next = math.tanh %mixed : tensor<5x12xf64>
      scf.yield %next : tensor<5x12xf64>
    }
    %square = arith.mulf %last, %last : tensor<5x12xf64>
    %loss = nn.sum %square : (tensor<5x12xf64>) -> tensor<f64>
    nn.yield %loss : tensor<f64>
  }
  return %r#0, %r#1, %r#2 : tensor<f64>, tensor<5x12xf64>, tensor<12x12xf64>
}

// Called with several batch sizes, and with labels that fail each of its checks.
func.func @classify(%x: tensor<?x20xf32>, %weights: tensor<20x7xf32>, %labels: tensor<?xi64>)
    -> (tensor<f32>, tensor<?x7xf32>, tensor<20x7xf32>) {
  %r:3 = nn.grad (%w = %weights : tensor<20x7xf32>) -> (tensor<f32>, tensor<?x7xf32>) {
    %logits = nn.matmul %x, %w : (tensor<?x20xf32>, tensor<20x7xf32>) -> tensor<?x7xf32>
    %losses = nn.cross_entropy %logits, %labels : (tensor<?x7xf32>, tensor<?xi64>) -> tensor<?xf32>
    %loss = nn.sum %losses : (tensor<?xf32>) -> tensor<f32>
    nn.yield %loss, %logits : tensor<f32>, tensor<?x7xf32>
  }
  return %r#0, %r#1, %r#2 : tensor<f32>, tensor<?x7xf32>, tensor<20x7xf32>
}

// Each call draws a new batch and updates the state in place, by both optimizers.
!w = tensor<20x7xf32>
!b = tensor<7xf32>
func.func @train(%w: !w {nn.name = "w"}, %m: !w {nn.name = "m"}, %v: !w {nn.name = "v"},
                 %b: !b {nn.name = "b"}, %u: !b {nn.name = "u"}, %step: tensor<i64> {nn.name = "step"},
                 %labels: tensor<50xi64>)
    -> (!w {nn.name = "w"}, !w {nn.name = "m"}, !w {nn.name = "v"}, !b {nn.name = "b"},
        !b {nn.name = "u"}, tensor<i64> {nn.name = "step"}, tensor<f32>) {
  %one = arith.constant dense<1> : tensor<i64>
  %rate = arith.constant dense<0.05> : tensor<f32>
  %x = nn.random_normal %one, %step : (tensor<i64>, tensor<i64>) -> tensor<50x20xf32>
  %loss, %dw, %db = nn.grad (%weights = %w : !w, %bias = %b : !b) -> (tensor<f32>) {
    %logits = nn.matmul %x, %weights bias(%bias) : (tensor<50x20xf32>, !w, !b) -> tensor<50x7xf32>
    %losses = nn.cross_entropy %logits, %labels : (tensor<50x7xf32>, tensor<50xi64>) -> tensor<50xf32>
    %mean = nn.mean %losses : (tensor<50xf32>) -> tensor<f32>
    nn.yield %mean : tensor<f32>
  }
  %adam:3 = nn.adam %rate, %step parameters(%w) gradients(%dw) first_moments(%m) second_moments(%v)
      : tensor<f32>, (!w)
  %sgd:2 = nn.sgd %rate parameters(%b) gradients(%db) velocities(%u) momentum = 0.9 : tensor<f32>, (!b)
  %next = arith.addi %step, %one : tensor<i64>
  return %adam#0, %adam#1, %adam#2, %sgd#0, %sgd#1, %next, %loss
      : !w, !w, !w, !b, !b, tensor<i64>, tensor<f32>
}
