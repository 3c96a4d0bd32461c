"""Times a 3x3 convolution and both its gradients, as a linalg.generic and as nn.conv."""

from dataclasses import dataclass
from typing import TypeVar

from ..frontends.ir_layers import Argument, Step
from ..harness.timing import milliseconds, table
from ..workloads.layers import Shape
from ..workloads.scaling_programs import tensor
from .scaling import Bench, require_same_results, run_experiments

T = TypeVar("T")


@dataclass(frozen=True)
class Convolution:
    batch: int
    side: int
    channels: int
    stride: int
    layout: str

    def arrange(self, batch: T, channel: T, row: T, column: T) -> tuple[T, ...]:
        if self.layout == "channels_first":
            return batch, channel, row, column
        return batch, row, column, channel

    def image(self, side: int) -> Shape:
        return self.arrange(self.batch, self.channels, side, side)

    @property
    def shapes(self) -> tuple[Shape, Shape, Shape]:
        """Of the input, the filter and the output."""
        weights = (self.channels, self.channels, 3, 3)
        return self.image(self.side), weights, self.image((self.side - 1) // self.stride + 1)

    def builtin(self) -> str:
        x, w, y = (tensor(*shape) for shape in self.shapes)
        return f"""
    %y = nn.conv %x, %w strides = [{self.stride}, {self.stride}] padding = [1, 1, 1, 1]
        layout = {self.layout} : ({x}, {w}) -> {y}"""

    def generic(self) -> str:
        x, w, y = (tensor(*shape) for shape in self.shapes)
        padded = tensor(*self.image(self.side + 2))
        border = list(self.arrange(0, 0, 1, 1))
        maps = ", ".join(
            f"affine_map<(n, f, i, j, c, p, q) -> ({', '.join(subscripts)})>"
            for subscripts in (
                self.arrange("n", "c", f"{self.stride} * i + p", f"{self.stride} * j + q"),
                "fcpq",
                self.arrange(*"nfij"),
            )
        )
        iterators = ", ".join(['"parallel"'] * 4 + ['"reduction"'] * 3)
        return f"""
    %zero = arith.constant 0.0 : f32
    %padded = tensor.pad %x low{border} high{border} {{
    ^bb0(%a0: index, %a1: index, %a2: index, %a3: index):
      tensor.yield %zero : f32
    }} : {x} to {padded}
    %zeros = arith.constant dense<0.0> : {y}
    %y = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}
        ins(%padded, %w : {padded}, {w}) outs(%zeros : {y}) {{
    ^bb0(%a: f32, %b: f32, %sum: f32):
      %product = arith.mulf %a, %b : f32
      %next = arith.addf %sum, %product : f32
      linalg.yield %next : f32
    }} -> {y}"""

    def step(self, forward: str) -> Step:
        x, w, y = (tensor(*shape) for shape in self.shapes)
        ir = f"""
func.func @main(%input: {x}, %filter: {w}, %dy: {y}) -> ({y}, {x}, {w}) {{
  %all:3 = nn.vjp (%x = %input : {x}, %w = %filter : {w}) cotangents(%dy) -> ({y}) {{{forward}
    nn.yield %y : {y}
  }}
  return %all#0, %all#1, %all#2 : {y}, {x}, {w}
}}
"""
        return Step(ir, [Argument(shape, "f32", spread=1) for shape in self.shapes], 3)


def generic_convolution(bench: Bench) -> str:
    rows = []
    for side, channels, stride in ((32, 64, 1), (14, 128, 1), (32, 64, 2)):
        for layout in ("channels_first", "channels_last"):
            sizes = bench.size(16, 2), bench.size(side, 5), bench.size(channels, 8)
            layer = Convolution(*sizes, stride, layout)
            builtin, generic = bench.measure(
                20, builtin=layer.step(layer.builtin()), generic=layer.step(layer.generic())
            )
            require_same_results(builtin, generic, "writing the convolution as a linalg.generic")
            name = f"{'x'.join(map(str, layer.shapes[0]))}, {layout}, stride {stride}"
            times = [milliseconds(each.seconds) for each in (builtin, generic)]
            rows.append([name, *times, f"{generic.seconds / builtin.seconds:.2f}"])
    return table(["Input", "nn.conv (ms)", "linalg.generic (ms)", "Ratio"], rows)


if __name__ == "__main__":
    run_experiments("python -m benchmarks.cpu.generic_convolution", __doc__, [generic_convolution])
