// Programs whose types say too little, or whose results outgrow their operands.
// RUN: nn-runner %s --entry=repeated --guard-pages --input=random:3000x3 --input=random:31 \
// RUN:   --input=random:7 | FileCheck %s --check-prefix=REPEATED
// RUN: nn-runner %s --entry=flat --input=random:2x0x3 | FileCheck %s --check-prefix=FLAT
// RUN: nn-runner %s --entry=unit_batch --input=random:1x4 --input=random | FileCheck %s --check-prefix=UNIT

// The last loop moves neither factor, so the tile's columns are strided in the
// partial results. A masked vector must not write past them.
// REPEATED: tensor<f64> = 0{{$}}
func.func @repeated(%a: tensor<?x?xf64>, %b: tensor<?xf64>, %like: tensor<?xf64>) -> tensor<f64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %i = tensor.dim %b, %c0 : tensor<?xf64>
  %j = tensor.dim %a, %c1 : tensor<?x?xf64>
  %k = tensor.dim %like, %c0 : tensor<?xf64>
  %whole_a = math.ceil %a : tensor<?x?xf64>
  %whole_b = math.ceil %b : tensor<?xf64>
  %empty = tensor.empty(%i, %j, %k) : tensor<?x?x?xf64>
  %zeros = linalg.fill ins(%zero : f64) outs(%empty : tensor<?x?x?xf64>) -> tensor<?x?x?xf64>
  %y = linalg.generic {
      indexing_maps = [affine_map<(i, j, k, r) -> (r, j)>, affine_map<(i, j, k, r) -> (i)>, affine_map<(i, j, k, r) -> (i, j, k)>],
      iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%whole_a, %whole_b : tensor<?x?xf64>, tensor<?xf64>) outs(%zeros : tensor<?x?x?xf64>) {
  ^bb0(%x: f64, %w: f64, %sum: f64):
    %product = arith.mulf %x, %w : f64
    %next = arith.addf %sum, %product : f64
    linalg.yield %next : f64
  } -> tensor<?x?x?xf64>
  %found = nn.sum %y : (tensor<?x?x?xf64>) -> tensor<f64>
  %of_a = nn.sum %whole_a : (tensor<?x?xf64>) -> tensor<f64>
  %of_b = nn.sum %whole_b : (tensor<?xf64>) -> tensor<f64>
  %seven = arith.constant dense<7.0> : tensor<f64>
  %once = arith.mulf %of_a, %of_b : tensor<f64>
  %wanted = arith.mulf %once, %seven : tensor<f64>
  %error = arith.subf %found, %wanted : tensor<f64>
  return %error : tensor<f64>
}

// FLAT: tensor<f32> = 0{{$}}
func.func @flat(%x: tensor<?x0x3xf32>) -> tensor<f32> {
  %waves = math.sin %x : tensor<?x0x3xf32>
  %flat = tensor.collapse_shape %waves [[0, 1, 2]] : tensor<?x0x3xf32> into tensor<?xf32>
  %total = nn.sum %flat : (tensor<?xf32>) -> tensor<f32>
  return %total : tensor<f32>
}

// Only the second operand shows that there is one row.
// UNIT: tensor<1xf32> = [4]
func.func @unit_batch(%x: tensor<?x4xf32>, %y: tensor<1x4xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x4xf32>
  %empty = tensor.empty(%rows) : tensor<?xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?xf32>) -> tensor<?xf32>
  %one = arith.constant dense<1.0> : tensor<1x4xf32>
  %row = arith.maximumf %y, %one : tensor<1x4xf32>
  %sums = linalg.generic {
      indexing_maps = [affine_map<(i, r) -> (i, r)>, affine_map<(i, r) -> (i, 3 - r)>, affine_map<(i, r) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x, %row : tensor<?x4xf32>, tensor<1x4xf32>) outs(%zeros : tensor<?xf32>) {
  ^bb0(%unused: f32, %term: f32, %sum: f32):
    %next = arith.addf %sum, %term : f32
    linalg.yield %next : f32
  } -> tensor<?xf32>
  return %sums : tensor<?xf32>
}
