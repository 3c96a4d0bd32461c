"""One function for each layer, which returns its results and its derivatives."""

import re
from dataclasses import dataclass, replace
from textwrap import indent

from ...frontends.ir_layers import Argument


@dataclass(frozen=True)
class Operand:
    """`extents` is written as in a type, but `?5` is a dynamic extent that turns out to be 5."""

    extents: str
    centre: float = 0
    spread: float = 1
    classes: int = 0

    def element(self, floats: str) -> str:
        return "i64" if self.classes else floats

    def type(self, floats: str) -> str:
        extents = re.sub(r"\?\d+", "?", self.extents)
        return f"tensor<{extents}{'x' if extents else ''}{self.element(floats)}>"

    def argument(self, floats: str) -> Argument:
        shape = tuple(map(int, re.findall(r"\d+", self.extents)))
        return Argument(shape, self.element(floats), (self.centre,), self.spread, self.classes)


@dataclass(frozen=True)
class Layer:
    """`op` calls its operands %0, %1, ... Derivatives are taken up to `order`."""

    op: str
    operands: list[Operand | str]
    results: list[str]
    order: int = 1


LAST = "layout = channels_last"
IMAGES, STATE = "3x5x19x22", "3x5x6x4"

# Most extents are odd, and span several warps or tiles, so that the edges of each are met.
LAYERS = {
    "conv1d": Layer(
        "conv %0, %1 bias(%2) dilations = [2] groups = 2", ["3x6x41", "4x3x3", "4"], ["3x4x37"]
    ),
    "conv2d": Layer(
        "conv %0, %1 strides = [2, 1] padding = [1, 1, 0, 2]", [IMAGES, "7x5x3x3"], ["3x7x10x22"]
    ),
    "conv2d_wide": Layer(
        f"conv %0, %1 padding = [1, 1, 1, 1] {LAST}", ["2x6x7x32", "68x32x3x3"], ["2x6x7x68"]
    ),
    "conv2d_depthwise": Layer("conv %0, %1 groups = 5", [IMAGES, "5x1x3x2"], ["3x5x17x21"]),
    "conv2d_dynamic": Layer("conv %0, %1", ["?3x2x9x8", "4x2x3x3"], ["?3x4x7x6"]),
    "conv3d": Layer(
        f"conv %0, %1 strides = [2, 2, 2] padding = [1, 1, 1, 1, 1, 1] {LAST}",
        ["2x5x6x7x3", "8x3x3x3x3"],
        ["2x3x3x4x8"],
        order=2,
    ),
    "conv_transpose": Layer(
        "conv_transpose %0, %1 strides = [2, 2]", ["2x6x5x7", "6x3x3x2"], ["2x3x11x14"]
    ),
    "conv_lstm": Layer(
        "conv_lstm %0, %1, %2 lengths(%3)",
        ["3x4x5x6x2", Operand("16x6x3x3", spread=0.3), "16", Operand("3", classes=5)],
        ["3x4x5x6x4", STATE, STATE],
    ),
    "active_shift": Layer(
        "active_shift %0, %1 strides = [2, 1]", [IMAGES, Operand("2x5", spread=3)], ["3x5x10x22"]
    ),
    "grid": Layer("spatial_transformer_grid %0", ["3x2x3"], ["3x2x17x20"]),
    "sampler": Layer(
        "spatial_transformer_sampler %0, %1",
        [IMAGES, Operand("3x2x9x11", spread=1.2)],
        ["3x5x9x11"],
    ),
    "avg_pool": Layer(
        "avg_pool %0 window = [3, 3] strides = [2, 2] padding = [1, 1, 1, 1]",
        [IMAGES],
        ["3x5x10x11"],
    ),
    "max_pool": Layer("max_pool %0 window = [3, 2] strides = [2, 2]", [IMAGES], ["3x5x9x11"]),
    "adaptive_avg_pool": Layer("adaptive_avg_pool %0 windows = covering", [IMAGES], ["3x5x4x7"]),
    "adaptive_max_pool": Layer(f"adaptive_max_pool %0 {LAST}", [IMAGES], ["3x2x4x22"]),
    "expand_like": Layer("expand_like %0, %1 axes = [1] exclude", ["5", IMAGES], [IMAGES]),
    "layer_norm": Layer(
        "layer_norm %0, %1, %2 begin_norm_axis = 1", ["?21x150", "150", "150"], ["?21x150"]
    ),
    "batch_norm": Layer("batch_norm %0, %1, %2", [IMAGES, "5", "5"], [IMAGES, "5", "5"]),
    "matmul": Layer("matmul %0, %1 bias(%2)", ["131x37", "37x70", "70"], ["131x70"]),
    "matmul_batched": Layer("matmul %0, %1", ["3x8x200", "3x200x12"], ["3x8x12"]),
    "sum": Layer("sum %0", [Operand("20011", centre=1)], [""]),
    "mean": Layer("mean %0 axes = [0]", ["301x9"], ["9"]),
    "max": Layer("max %0 axes = [1, 3]", [IMAGES], ["3x19"]),
    "min": Layer("min %0 axes = [1] keep_dims", ["9x301"], ["9x1"]),
    "softmax": Layer("softmax %0", [Operand("37x45", spread=4)], ["37x45"], order=2),
    "log_softmax": Layer("log_softmax %0 axis = 0", ["37x45"], ["37x45"]),
    "cross_entropy": Layer(
        "cross_entropy %0, %1 ignore_index = 3", ["70x10", Operand("70", classes=10)], ["70"]
    ),
    "gather": Layer("gather %0, %1", ["11x36", Operand("5x20", classes=11)], ["5x20x36"]),
    "transpose": Layer("transpose %0 permutation = [0, 2, 1]", ["2x37x45"], ["2x45x37"]),
}


@dataclass(frozen=True)
class Function:
    name: str
    operands: list[Operand]
    results: list[Operand]
    body: str

    def text(self, floats: str, visibility: str) -> str:
        arguments = ", ".join(f"%a{i}: {x.type(floats)}" for i, x in enumerate(self.operands))
        results = types(self.results, floats)
        body = (
            f"%r:{len(self.results)} = {self.body}\nreturn {picks('%r', self.results)} : {results}"
        )
        header = f"func.func {visibility} @{self.name}({arguments}) -> ({results})"
        return f"{header} {{\n{indent(body, '  ')}\n}}\n"


def types(operands: list[Operand], floats: str) -> str:
    return ", ".join(operand.type(floats) for operand in operands)


def picks(name: str, results: list[Operand]) -> str:
    return ", ".join(f"{name}#{index}" for index in range(len(results)))


def differentiate(function: Function, floats: str) -> Function:
    """Also takes a cotangent for each result, and returns one for each float operand."""
    operands, results = function.operands, function.results
    active = {index: x for index, x in enumerate(operands) if not x.classes}
    bindings = ", ".join(f"%b{i} = %a{i} : {x.type(floats)}" for i, x in active.items())
    cotangents = ", ".join(f"%a{len(operands) + i}" for i in range(len(results)))
    passed = ", ".join(f"%{'b' if i in active else 'a'}{i}" for i in range(len(operands)))
    returned = types(results, floats)
    body = (
        f"nn.vjp ({bindings}) cotangents({cotangents}) -> ({returned}) {{\n"
        f"  %y:{len(results)} = call @{function.name}({passed})"
        f" : ({types(operands, floats)}) -> ({returned})\n"
        f"  nn.yield {picks('%y', results)} : {returned}\n}}"
    )
    return Function(f"{function.name}_vjp", operands + results, [*results, *active.values()], body)


def write_test(name: str, layer: Layer, floats: str) -> tuple[str, list[Argument]]:
    """Returns the text that defines the public function `name`, and its arguments."""
    operands = [Operand(x) if isinstance(x, str) else x for x in layer.operands]
    results = [Operand(extents) for extents in layer.results]
    signature = f"({types(operands, floats)}) -> ({types(results, floats)})"
    op = f"nn.{layer.op.replace('%', '%a')} : {signature}"
    function, text = Function(f"{name}_layer", operands, results, op), ""
    for _ in range(layer.order):
        text += function.text(floats, "private")
        function = differentiate(function, floats)
    text += replace(function, name=name).text(floats, "public")
    return text, [operand.argument(floats) for operand in function.operands]
