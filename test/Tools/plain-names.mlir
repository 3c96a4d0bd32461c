// Names and locations stay plain text in JSON, in a header and for the linker.
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{run} = nn-runner %s --entry=all --input=random --input=random
// DEFINE: %{decode} = %python -c "import json, sys; print(ascii(json.loads(sys.stdin.buffer.read())))"

// RUN: %{run} --profile --json --trace=trace.json | %{decode} | FileCheck %s --check-prefix=PLACE
// RUN: %{decode} < trace.json | FileCheck %s --check-prefixes=PLACE,NAME
// RUN: %if cuda %{ %{run} --target=cuda-sim --counters=exact --json | %{decode} | FileCheck %s --check-prefix=PLACE %}
// PLACE: 'location': '"}]\n\ufffd{0}%d:1:2'
// NAME: 'name': '@a"\\\n\ufffd $(touch x) -Wl,-z;}*/ {0}'

// In this library, a result named "tensor" is spelt like the descriptors' type.
// RUN: nn-compile %s -o libout.so
// RUN: %cc -std=c89 -fsyntax-only -x c out.h
// RUN: llvm-nm -D --defined-only libout.so | grep -v ' out_[a-z_]*$' | FileCheck %s --check-prefix=SYMBOL --implicit-check-not=exit
// SYMBOL: T out_call_a_touch_x_Wl_z_0_{{$}}
// RUN: ls | count 5

// A name that would come back from an archive as another is refused before any step.
// RUN: not %{run} --steps=1 --save=S.npz 2>&1 | FileCheck %s --check-prefix=SAVE --implicit-check-not=step
// SAVE: cannot be saved: a saved name must be UTF-8 text without a null character

func.func @"a\22\5C\0A\FF $(touch x) -Wl,-z;}*/ {0}"(%x: tensor<4xf32> {nn.name = "\22*/\0A#error\FE"}, %i: tensor<2xi64>)
    -> (tensor<2xf32> {nn.name = "tensor"}, tensor<4xf32> {nn.name = "\22*/\0A#error\FE"}) {
  %y = nn.gather %x, %i : (tensor<4xf32>, tensor<2xi64>) -> tensor<2xf32> loc("\22}]\0A\FF{0}%d":1:2)
  %z = call @nnRtAllocate(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %y, %z : tensor<2xf32>, tensor<4xf32>
}

// The C library and the runtime have functions of these names.
func.func private @exit(%x: tensor<4xf32>) -> tensor<4xf32> attributes {no_inline} {
  %y = math.exp %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func private @nnRtAllocate(%x: tensor<4xf32>) -> tensor<4xf32> attributes {no_inline} {
  %y = call @exit(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %z = math.tanh %y : tensor<4xf32>
  return %z : tensor<4xf32>
}
