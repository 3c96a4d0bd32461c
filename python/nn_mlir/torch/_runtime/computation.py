"""A pure function on tensors of fixed types."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import torch

from ..._tracing import ir
from ..._tracing.array import Array
from ..._tracing.entry import Entry as TracedEntry
from ..._transforms.signatures import Input, declare_inputs
from ...program import Program
from .calls import Call, Entry, Target, Tensors
from .tensors import TensorType, numpy_dtype, view_as_tensor

Positions: TypeAlias = tuple[int, ...]
ArrayFunction: TypeAlias = Callable[[Sequence[Array]], Sequence[Array]]

_LARGEST_EMBEDDED = 1024


@dataclass(frozen=True)
class Lifetimes:
    """The inputs that the caller may change before the backward pass."""

    # Eager saves these too, and its formulas would see the change.
    volatile: Positions = ()
    # It does not save these.
    transient: Positions = ()


@dataclass(eq=False)
class Computation:
    # Its `main` works on the tensors' buffers.
    program: Program
    inputs: Sequence[TensorType]
    outputs: Sequence[TensorType]
    # For each output, the inputs that its gradient may flow to. Eager gives the others None, which
    # an optimizer tells from zeros.
    reaches: Sequence[frozenset[int]]
    lifetimes: Lifetimes
    target: Target
    # The values of the last inputs, which callers leave out.
    constants: Tensors = ()
    # Whether a gradient that the compiler knows to be zero is None, even where it may flow.
    skips_zeros: bool = False

    @staticmethod
    def trace(
        function: ArrayFunction,
        inputs: Sequence[TensorType],
        outputs: Sequence[TensorType],
        reaches: Sequence[frozenset[int]],
        lifetimes: Lifetimes,
        target: Target,
    ) -> Computation:
        with ir.tracing(ir.Trace()):
            buffers = declare_inputs(
                Input(type.buffer_shape, numpy_dtype(type.dtype), False, "") for type in inputs
            )
            results = function([type.load(x) for type, x in zip(inputs, buffers, strict=True)])
            stored = [type.store(x) for type, x in zip(outputs, results, strict=True)]
            entry = TracedEntry.close([x._value() for x in buffers], stored)
        text, arrays = entry.text(largest_embedded=_LARGEST_EMBEDDED)
        with torch.inference_mode(False):
            constants = [view_as_tensor(np.array(x, order="C")).to(target.device) for x in arrays]
        inputs = [*inputs, *map(TensorType.of, constants)]
        return Computation(
            Program(text, "<torch>"), inputs, outputs, reaches, lifetimes, target, constants
        )

    @cached_property
    def differentiable(self) -> Positions:
        return tuple(position for position, inputs in enumerate(self.reaches) if inputs)

    def reached_from(self, outputs: Iterable[int]) -> Positions:
        return tuple(sorted(set().union(*(self.reaches[position] for position in outputs))))

    @cached_property
    def _call(self) -> Call:
        return self.target.compile(Entry(self.program, "main", self.inputs, self.outputs))

    def run(self, inputs: Tensors) -> Tensors:
        """Keeps nothing for a backward pass, which therefore cannot report its checks."""
        outputs, _ = self._call([*inputs, *self.constants], ())
        self.target.await_checks()
        return outputs
