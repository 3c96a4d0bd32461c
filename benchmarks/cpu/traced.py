"""Times each workload as traced from Python, against the same step written as MLIR."""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import nn_mlir as nn

from ..frontends.ir_layers import Step, write_step
from ..harness.programs import add_workload_flags, make_inputs
from ..harness.timing import median_seconds, milliseconds, table
from ..workloads.layers import Shape
from ..workloads.networks import Network, network


@dataclass(frozen=True)
class Traced:
    """Gives a traced array the method names of `layers.Tensor`."""

    array: nn.Array

    @property
    def shape(self) -> Shape:
        return self.array.shape

    def __add__(self, other: "Traced | float") -> "Traced":
        return call(nn.add, self, other)

    def __sub__(self, other: "Traced | float") -> "Traced":
        return call(nn.subtract, self, other)

    def __mul__(self, other: "Traced | float") -> "Traced":
        return call(nn.multiply, self, other)

    def reshape(self, *shape: int) -> "Traced":
        return call(nn.reshape, self, shape)

    def permute(self, *axes: int) -> "Traced":
        return call(nn.transpose, self, axes)

    def __getattr__(self, name: str) -> Callable[..., "Traced"]:
        return lambda *args: call(getattr(nn, name), self, *args)


def call(function: Callable[..., Any], *args: object, **kwargs: object) -> Traced:
    """Unwraps the arguments, and wraps the first result."""
    result = function(*(x.array if isinstance(x, Traced) else x for x in args), **kwargs)
    return Traced(result[0] if isinstance(result, tuple) else result)


class TracedLayers:
    """Takes the step's arguments in the order that the workload declares them."""

    def __init__(self, parameters: Sequence[nn.Array], others: Sequence[nn.Array]) -> None:
        self._parameters, self._others = map(Traced, parameters), map(Traced, others)

    def data(self, *_: object, **__: object) -> Traced:
        return next(self._others)

    labels = integers = data

    def parameter(self, *_: object, **__: object) -> Traced:
        return next(self._parameters)

    def __getattr__(self, name: str) -> Callable[..., Traced]:
        """Serves the layers whose names and arguments are the package's own."""
        return lambda *args: call(getattr(nn, name), *args)

    def linear(self, x: Traced, weight: Traced, bias: Traced) -> Traced:
        return Traced(x.array @ weight.array + bias.array)

    def conv(
        self,
        x: Traced,
        filters: Traced,
        bias: Traced | None = None,
        stride: int = 1,
        channels_last: bool = False,
    ) -> Traced:
        padding = [taps // 2 for taps in filters.shape[2:]]
        layout = "channels_last" if channels_last else "channels_first"
        return call(nn.conv, x, filters, bias, strides=stride, padding=padding, layout=layout)

    def conv_lstm(self, x: Traced, filters: Traced, bias: Traced, lengths: Traced) -> Traced:
        return call(nn.conv_lstm, x, filters, bias, lengths=lengths.array)

    def active_shift(self, x: Traced, shift: Traced, stride: int) -> Traced:
        return call(nn.active_shift, x, shift, strides=stride)

    def warp(self, x: Traced, theta: Traced, side: int) -> Traced:
        grid = nn.spatial_transformer_grid(theta.array, side)
        return call(nn.spatial_transformer_sampler, x, grid)

    def attention(self, queries: Traced, keys: Traced, values: Traced) -> Traced:
        scores = queries.array @ keys.array.mT * keys.shape[-1] ** -0.5
        return Traced(nn.softmax(scores) @ values.array)

    def cross_entropy(self, logits: Traced, labels: Traced) -> Traced:
        return Traced(nn.cross_entropy(logits.array, labels.array).mean())

    def value_and_gradient(
        self, function: Callable[[Traced], Traced], x: Traced
    ) -> tuple[Traced, Traced]:
        value, gradient = nn.value_and_grad(lambda x: function(Traced(x)).array)(x.array)
        return Traced(value), Traced(gradient)


def both_forms(workload: Network) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """Returns the step as MLIR and as traced, each compiled, after checking that they agree."""
    step: Step = write_step(workload)
    inputs = [nn.to_device(x, "cpu") for x in make_inputs(step.arguments)]
    groups = [
        [
            x
            for x, argument in zip(inputs, step.arguments, strict=True)
            if argument.is_parameter == kind
        ]
        for kind in (True, False)
    ]
    written = nn.Program(step.ir).compile()
    traced = nn.jit(nn.value_and_grad(lambda *groups: workload(TracedLayers(*groups)).array))
    loss, gradients = traced(*groups)
    for ours, theirs in zip([loss, *gradients], written(*inputs), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-5)
    return lambda: written(*inputs), lambda: traced(*groups)


def compare(forms: Sequence[Callable[[], Any]], seconds: float) -> list[str]:
    """The forms take short turns, so that a change in the machine's speed touches both."""
    deadline = time.perf_counter() + seconds
    turns: list[list[float]] = []
    while len(turns) < 3 or time.perf_counter() < deadline:
        turns.append([median_seconds(form, 0.01) for form in forms])
    ratio = statistics.median(traced / written for written, traced in turns)
    medians = map(statistics.median, zip(*turns, strict=True))
    return [*map(milliseconds, medians), f"{ratio:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_workload_flags(parser)
    parser.add_argument("--seconds", type=float, default=2, help="to time each workload for")
    options = parser.parse_args()
    rows = [
        [name, *compare(both_forms(network(name, options.reduced)), options.seconds)]
        for name in options.workloads
    ]
    print(table(["Workload", ".mlir, ms", "traced, ms", "ratio"], rows))


if __name__ == "__main__":
    main()
