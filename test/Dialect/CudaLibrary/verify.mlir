// RUN: nn-opt %s --split-input-file --verify-diagnostics

func.func @missing_operand(%x: memref<2x2xf32>) {
  // expected-error @below {{needs inputs of ranks [2, 2] and outputs of ranks [2]}}
  nn_library.call matmul ins(%x : memref<2x2xf32>) outs(%x : memref<2x2xf32>)
  return
}

// -----

func.func @missing_padding(%x: memref<1x1x1xf32>) {
  // expected-error @below {{needs a stride, a dilation and two paddings for each of at most three axes}}
  nn_library.call conv strides = [1] dilations = [1] ins(%x, %x : memref<1x1x1xf32>, memref<1x1x1xf32>) outs(%x : memref<1x1x1xf32>)
  return
}
