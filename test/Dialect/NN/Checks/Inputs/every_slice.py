"""Prints a call of one dynamic slice for many arguments, with its verdict."""

import itertools

EXTENT = 4
HUGE = 2**63 - 1

print(f"""
func.func private @slice(%x: tensor<{EXTENT}xf32>, %offset: index, %size: index, %stride: index) {{
  tensor.extract_slice %x[%offset] [%size] [%stride] : tensor<{EXTENT}xf32> to tensor<?xf32>
  return
}}""")

cases = itertools.product(
    [-1, 0, 1, 3, 4, 5, HUGE],
    [-1, 0, 1, 2, 3, 4, 5, 2**62 + 1],
    [-HUGE - 1, -2, -1, 0, 1, 2, 4, HUGE],
)
for number, (offset, size, stride) in enumerate(cases):
    if size == 0:
        valid = 0 <= offset <= EXTENT
    else:
        ends = (offset, offset + (size - 1) * stride)
        valid = size > 0 and all(0 <= end < EXTENT for end in ends)
    print(f"""
// CHECK-LABEL: @case{number}(
// CHECK{"-NOT" if valid else ""}: nn.assert %false
func.func @case{number}(%x: tensor<{EXTENT}xf32>) {{
  %offset = arith.constant {offset} : index
  %size = arith.constant {size} : index
  %stride = arith.constant {stride} : index
  call @slice(%x, %offset, %size, %stride) : (tensor<{EXTENT}xf32>, index, index, index) -> ()
  return
}}""")
