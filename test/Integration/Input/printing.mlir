// The very text that upstream's runner prints, but for addresses. It buffers the result apart from the rest.
// DEFINE: %{flags} = -O3 -e start -entry-point-result=f32 -shared-libs=%runner_libraries
// DEFINE: %{no_addresses} = sed -E 's/0x[0-9a-f]+/0x/; /^2.500000e/d'
// RUN: mlir-opt %s --one-shot-bufferize='bufferize-function-boundaries' \
// RUN:   --convert-vector-to-scf --convert-linalg-to-loops \
// RUN:   --expand-strided-metadata --lower-affine --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm \
// RUN:   --reconcile-unrealized-casts | mlir-runner %{flags} | %{no_addresses} > %t.expected
// RUN: nn-runner %s %{flags} | %{no_addresses} | diff %t.expected -
// RUN: nn-runner %s %{flags} | tail -n 1 | grep -Fx 2.500000e+00
// RUN: grep -q 'sizes = .2, 1, 3. strides = .3, 3, 1.' %t.expected

// RUN: not nn-runner %s -e start -entry-point-result=void 2>&1 | FileCheck %s --check-prefix=RESULT
// RESULT: error: --entry-point-result=void, but @start returns f32

// A device prints on every call, also once it could replay a graph.
// RUN: %if !emulated %{ nn-runner %s -e greet --benchmark=4 | FileCheck %s --check-prefix=CALLS %}
// CALLS-COUNT-5: hello
func.func @greet() {
  vector.print str "hello\n"
  return
}

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})
func.func private @printMemrefI64(memref<*xi64>)
func.func private @printF64(f64)

func.func @start() -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %x = arith.constant dense<[[[1.0, 2.5, -3.0]], [[1.0e-7, 1234567.0, 0x7F800000]]]> : tensor<2x1x3xf32>
  %any = tensor.cast %x : tensor<2x1x3xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  %scalar = arith.constant dense<0.5> : tensor<f32>
  %any_scalar = tensor.cast %scalar : tensor<f32> to tensor<*xf32>
  call @printMemrefF32(%any_scalar) : (tensor<*xf32>) -> ()
  %integers = arith.constant dense<[[1, -2], [3, 4], [5, 6]]> : tensor<3x2xi64>
  %buffer = bufferization.to_buffer %integers read_only : tensor<3x2xi64> to memref<3x2xi64>
  %any_buffer = memref.cast %buffer : memref<3x2xi64> to memref<*xi64>
  call @printMemrefI64(%any_buffer) : (memref<*xi64>) -> ()

  %element = tensor.extract %x[%c0, %c0, %c1] : tensor<2x1x3xf32>
  vector.print %element : f32
  %true = arith.constant true
  %negative = arith.constant -3 : i8
  vector.print %true : i1 punctuation <comma>
  vector.print %negative : i8
  vector.print %c1 : index
  vector.print str "text {0} %d\n"
  %wide = arith.extf %element : f32 to f64
  call @printF64(%wide) : (f64) -> ()
  vector.print punctuation <newline>

  %padding = arith.constant 9 : i64
  %corner = vector.transfer_read %integers[%c1, %c0], %padding : tensor<3x2xi64>, vector<2x3xi64>
  vector.print %corner : vector<2x3xi64>
  %lanes = arith.constant dense<[1.5, 2.0]> : vector<2xf32>
  vector.print %lanes : vector<2xf32>
  return %element : f32
}
