"""The back end that writes a training step as nn IR."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from textwrap import indent

from ..workloads.layers import Shape
from ..workloads.networks import Network


@dataclass(frozen=True)
class Argument:
    """Each element is uniform within `spread` of `centre`, or a label below `classes`."""

    shape: Shape
    element: str
    centre: Sequence[float] = (0,)
    spread: float = 0
    classes: int = 0
    is_parameter: bool = False


@dataclass(frozen=True)
class Value:
    writer: "IrLayers"
    name: str
    shape: Shape
    element: str = "f32"

    @property
    def type(self) -> str:
        return f"tensor<{''.join(f'{extent}x' for extent in self.shape)}{self.element}>"

    def __add__(self, other: "Value | float") -> "Value":
        return self.writer.elementwise("arith.addf", self, other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self.writer.elementwise("arith.subf", self, other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self.writer.elementwise("arith.mulf", self, other)

    def sqrt(self) -> "Value":
        return self.writer.elementwise("math.sqrt", self)

    def tanh(self) -> "Value":
        return self.writer.elementwise("math.tanh", self)

    def relu(self) -> "Value":
        return self.writer.elementwise("nn.relu", self)

    def reshape(self, *shape: int) -> "Value":
        return self if shape == self.shape else self.writer.op("reshape", [self], shape)

    def permute(self, *axes: int) -> "Value":
        shape = tuple(self.shape[axis] for axis in axes)
        return self.writer.op("transpose", [self], shape, permutation=list(axes))

    def sum(self, axes: Sequence[int]) -> "Value":
        return self._reduce("sum", axes)

    def mean(self, axes: Sequence[int]) -> "Value":
        return self._reduce("mean", axes)

    def _reduce(self, name: str, axes: Sequence[int]) -> "Value":
        kept = tuple(extent for axis, extent in enumerate(self.shape) if axis not in axes)
        return self.writer.op(name, [self], kept, axes=list(axes))


def names(values: Sequence[Value]) -> str:
    return ", ".join(value.name for value in values)


def types(values: Sequence[Value]) -> str:
    return ", ".join(value.type for value in values)


def strided(extents: Shape, stride: int) -> Shape:
    return tuple(-(-extent // stride) for extent in extents)


class IrLayers:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.arguments: dict[Value, Argument] = {}
        # From each parameter as nn.grad binds it, to the function's argument.
        self.parameters: dict[Value, Value] = {}
        self._count = 0

    def fresh(self, shape: Shape, element: str = "f32") -> Value:
        self._count += 1
        return Value(self, f"%v{self._count}", shape, element)

    def op(
        self,
        name: str,
        operands: Sequence[Value],
        shape: Shape,
        unused_results: Sequence[Shape] = (),
        **clauses: object,
    ) -> Value:
        """A clause is an attribute, a further operand, or None to leave it out."""
        results = [self.fresh(each) for each in (shape, *unused_results)]
        text, operands = names(operands), list(operands)
        for key, clause in clauses.items():
            if isinstance(clause, Value):
                text += f" {key}({clause.name})"
                operands.append(clause)
            elif clause is not None:
                text += f" {key} = {clause}"
        signature = f"({types(operands)}) -> ({types(results)})"
        self.lines.append(f"{names(results)} = nn.{name} {text} : {signature}")
        return results[0]

    def elementwise(self, name: str, first: Value, *others: Value | float) -> Value:
        operands = [x if isinstance(x, Value) else self._splat(x, first.shape) for x in others]
        result = self.fresh(first.shape)
        self.lines.append(f"{result.name} = {name} {names([first, *operands])} : {result.type}")
        return result

    def _splat(self, number: float, shape: Shape) -> Value:
        result = self.fresh(shape)
        self.lines.append(f"{result.name} = arith.constant dense<{number:.9e}> : {result.type}")
        return result

    def close_gradient(self, start: int, bindings: dict[Value, Value], loss: Value) -> list[Value]:
        """Wraps the lines from `start` on in an nn.grad, and returns its results."""
        results = [self.fresh(value.shape) for value in (loss, *bindings)]
        bound = ", ".join(f"{new.name} = {old.name} : {old.type}" for new, old in bindings.items())
        body = [*self.lines[start:], f"nn.yield {loss.name} : {loss.type}"]
        self.lines[start:] = [
            f"{names(results)} = nn.grad ({bound}) -> ({loss.type}) {{",
            *(f"  {line}" for line in body),
            "}",
        ]
        return results

    def _declare(self, argument: Argument) -> Value:
        value = self.fresh(argument.shape, argument.element)
        self.arguments[value] = argument
        return value

    def data(self, shape: Shape) -> Value:
        return self._declare(Argument(shape, "f32", spread=1))

    def labels(self, shape: Shape, classes: int) -> Value:
        return self._declare(Argument(shape, "i64", classes=classes))

    def integers(self, values: Sequence[int]) -> Value:
        return self._declare(Argument((len(values),), "i64", centre=values))

    def parameter(self, shape: Shape, spread: float, centre: Sequence[float] = (0,)) -> Value:
        argument = self._declare(Argument(shape, "f32", centre, spread, is_parameter=True))
        bound = self.fresh(shape)
        self.parameters[bound] = argument
        return bound

    def _matmul(self, a: Value, b: Value, bias: Value | None = None) -> Value:
        return self.op("matmul", [a, b], (*a.shape[:-1], b.shape[-1]), bias=bias)

    def linear(self, x: Value, weight: Value, bias: Value) -> Value:
        return self._matmul(x, weight, bias)

    def conv(
        self,
        x: Value,
        filters: Value,
        bias: Value | None = None,
        stride: int = 1,
        channels_last: bool = False,
    ) -> Value:
        outputs, inputs, *window = filters.shape
        groups = x.shape[-1 if channels_last else 1] // inputs
        if channels_last:
            shape = (x.shape[0], *strided(x.shape[1:-1], stride), outputs)
        else:
            shape = (x.shape[0], outputs, *strided(x.shape[2:], stride))
        return self.op(
            "conv",
            [x, filters],
            shape,
            bias=bias,
            strides=[stride] * len(window),
            padding=[taps // 2 for taps in window for _ in range(2)],
            groups=groups if groups > 1 else None,
            layout="channels_last" if channels_last else None,
        )

    def upsample(self, x: Value, filters: Value) -> Value:
        shape = (x.shape[0], filters.shape[1], *(2 * extent for extent in x.shape[2:]))
        return self.op("conv_transpose", [x, filters], shape, strides=[2, 2])

    def concat(self, first: Value, second: Value) -> Value:
        result = self.fresh((first.shape[0], first.shape[1] + second.shape[1], *first.shape[2:]))
        parts = [first, second]
        signature = f"({types(parts)}) -> {result.type}"
        self.lines.append(f"{result.name} = tensor.concat dim(1) {names(parts)} : {signature}")
        return result

    def conv_lstm(self, x: Value, filters: Value, bias: Value, lengths: Value) -> Value:
        shape = (*x.shape[:-1], bias.shape[0] // 4)
        state = (shape[0], *shape[2:])
        return self.op("conv_lstm", [x, filters, bias], shape, [state, state], lengths=lengths)

    def active_shift(self, x: Value, shift: Value, stride: int) -> Value:
        shape = (*x.shape[:2], *strided(x.shape[2:], stride))
        return self.op("active_shift", [x, shift], shape, strides=[stride] * 2)

    def warp(self, x: Value, theta: Value, side: int) -> Value:
        grid = self.op("spatial_transformer_grid", [theta], (x.shape[0], 2, side, side))
        return self.op("spatial_transformer_sampler", [x, grid], (*x.shape[:2], side, side))

    def max_pool(self, x: Value, window: int) -> Value:
        shape = (*x.shape[:2], *(extent // window for extent in x.shape[2:]))
        return self.op("max_pool", [x], shape, window=[window] * 2)

    def adaptive_avg_pool(self, x: Value, side: int) -> Value:
        return self.op("adaptive_avg_pool", [x], (*x.shape[:2], side, side))

    def adaptive_max_pool(self, x: Value, side: int) -> Value:
        return self.op("adaptive_max_pool", [x], (*x.shape[:2], side, side))

    def batch_norm(self, x: Value, scale: Value, bias: Value) -> Value:
        return self.op("batch_norm", [x, scale, bias], x.shape, [scale.shape, scale.shape])

    def layer_norm(self, x: Value, scale: Value, bias: Value) -> Value:
        return self.op("layer_norm", [x, scale, bias], x.shape, begin_norm_axis=len(x.shape) - 1)

    def gelu(self, x: Value) -> Value:
        return self.elementwise("nn.gelu", x)

    def attention(self, queries: Value, keys: Value, values: Value) -> Value:
        scores = self._matmul(queries, keys.permute(0, 1, 3, 2)) * keys.shape[-1] ** -0.5
        return self._matmul(self.op("softmax", [scores], scores.shape), values)

    def cross_entropy(self, logits: Value, labels: Value) -> Value:
        return self.op("mean", [self.op("cross_entropy", [logits, labels], labels.shape)], ())

    def value_and_gradient(
        self, function: Callable[[Value], Value], x: Value
    ) -> tuple[Value, Value]:
        start, bound = len(self.lines), self.fresh(x.shape)
        value, gradient = self.close_gradient(start, {bound: x}, function(bound))
        return value, gradient


@dataclass(frozen=True)
class Step:
    """A function that returns the loss, and then its gradient for each parameter."""

    ir: str
    arguments: list[Argument]
    result_count: int


def write_step(network: Network, name: str = "main") -> Step:
    net = IrLayers()
    loss = network(net)
    results = net.close_gradient(0, net.parameters, loss)
    declared = ", ".join(f"{value.name}: {value.type}" for value in net.arguments)
    body = indent("\n".join([*net.lines, f"return {names(results)} : {types(results)}"]), "  ")
    ir = f"func.func @{name}({declared}) -> ({types(results)}) {{\n{body}\n}}\n"
    return Step(ir, list(net.arguments.values()), len(results))
