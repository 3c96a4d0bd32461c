"""A pure function on tensors of fixed types, and its derivatives, which are such functions too."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from numpy.typing import NDArray

from .._tracing import ir
from .._tracing.array import Array
from .._tracing.entry import Entry as TracedEntry
from .._transforms.derivatives import vjp
from .._transforms.signatures import Input, declare_inputs
from ..program import Program
from ._calls import Argument, Call, Entry, Target, Tensors
from ._tensors import TensorType, numpy_dtype

Positions: TypeAlias = tuple[int, ...]
ArrayFunction: TypeAlias = Callable[[Sequence[Array]], Sequence[Array]]

_LARGEST_EMBEDDED = 1024


def trace(
    function: ArrayFunction, inputs: Sequence[TensorType], outputs: Sequence[TensorType]
) -> tuple[str, Sequence[NDArray[Any]]]:
    """Returns a program on buffers, and the large constants that are its last arguments."""
    with ir.tracing(ir.Trace()):
        buffers = declare_inputs(
            Input(type.buffer_shape, numpy_dtype(type.dtype), False, "") for type in inputs
        )
        results = function([type.load(x) for type, x in zip(inputs, buffers, strict=True)])
        stored = [type.store(x) for type, x in zip(outputs, results, strict=True)]
        entry = TracedEntry.close([x._value() for x in buffers], stored)
    return entry.text(largest_embedded=_LARGEST_EMBEDDED)


@dataclass(eq=False)
class Computation:
    function: ArrayFunction
    inputs: Sequence[TensorType]
    outputs: Sequence[TensorType]
    # For each output, the inputs that its gradient flows to. Eager gives the others None, which
    # an optimizer tells from zeros.
    reaches: Sequence[frozenset[int]]
    target: Target
    _pullbacks: dict[tuple[Positions, Positions], Computation] = field(default_factory=dict)

    @cached_property
    def differentiable(self) -> Positions:
        return tuple(position for position, inputs in enumerate(self.reaches) if inputs)

    def reached_from(self, outputs: Iterable[int]) -> Positions:
        return tuple(sorted({x for position in outputs for x in self.reaches[position]}))

    @cached_property
    def _call(self) -> Call:
        text, constants = trace(self.function, self.inputs, self.outputs)
        arguments: list[Argument] = [*self.inputs, *constants]
        return self.target.compile(Entry(Program(text, "<torch>"), "main", arguments, self.outputs))

    def run(self, inputs: Tensors) -> Tensors:
        """Keeps nothing for a backward pass, which therefore cannot report its checks."""
        outputs, _ = self._call(inputs, ())
        self.target.await_checks()
        return outputs

    def joint(self, given: Positions, wanted: Positions) -> ArrayFunction:
        """Maps the inputs and the cotangents of `given` to the outputs and `wanted` gradients.

        An output that is not given has no cotangent at all: one of zeros would turn an infinite
        slope into NaN.
        """

        def outputs_and_gradients(arrays: Sequence[Array]) -> Sequence[Array]:
            inputs, cotangents = arrays[: len(self.inputs)], arrays[len(self.inputs) :]

            def of_wanted(*chosen: Array) -> tuple[list[Array], list[Array]]:
                replaced = dict(zip(wanted, chosen, strict=True))
                outputs = list(self.function([replaced.get(n, x) for n, x in enumerate(inputs)]))
                return [outputs[position] for position in given], outputs

            _, pullback, outputs = vjp(of_wanted, *(inputs[n] for n in wanted), has_aux=True)
            return [*outputs, *pullback(list(cotangents))]

        return outputs_and_gradients

    def pullback(self, given: Positions, wanted: Positions) -> Computation:
        """As `joint`, but returns the gradients alone."""
        if (given, wanted) not in self._pullbacks:
            joint, count = self.joint(given, wanted), len(self.inputs)

            def reach(target: int) -> frozenset[int]:
                sources = [n for n, output in enumerate(given) if target in self.reaches[output]]
                inputs = self.reached_from(given[n] for n in sources)
                return frozenset((*inputs, *(count + n for n in sources)))

            self._pullbacks[given, wanted] = Computation(
                lambda arrays: joint(arrays)[len(self.outputs) :],
                [*self.inputs, *(self.outputs[position] for position in given)],
                [self.inputs[position] for position in wanted],
                [reach(position) for position in wanted],
                self.target,
            )
        return self._pullbacks[given, wanted]
