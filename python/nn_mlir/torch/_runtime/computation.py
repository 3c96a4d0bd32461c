"""A pure function on tensors."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from ..._tracing import ir
from ..._tracing.array import Array
from ..._tracing.entry import Entry as TracedEntry
from ..._transforms.signatures import Input, declare_inputs
from ...program import Program
from .._internals.transforms import without_transforms
from .calls import Call, Entry, Target, Tensors
from .tensors import TensorType, numpy_dtype, view_as_tensor

Positions: TypeAlias = tuple[int, ...]
ArrayFunction: TypeAlias = Callable[[Sequence[Array]], Sequence[Array]]


@dataclass(frozen=True)
class Lifetimes:
    """The inputs that the caller may change before the backward pass."""

    # Eager saves these too, and its formulas would see the change.
    volatile: Positions = ()
    # It does not save these.
    transient: Positions = ()


@dataclass(frozen=True)
class Dependencies:
    """What the gradient of each output flows to."""

    # Inputs. Eager gives the others None, which an optimizer tells from zeros.
    reaches: Sequence[frozenset[int]]
    # Other outputs, which are *taps*. It may be empty if there are none.
    passes: Sequence[frozenset[int]] = ()
    # The taps for which the caller gets a view of an input or of another tap.
    views: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Source:
    """A computation as text, for any target. Its `main` works on the tensors' buffers."""

    text: str
    inputs: Sequence[TensorType]
    outputs: Sequence[TensorType]
    dependencies: Dependencies
    lifetimes: Lifetimes
    # The values of further arguments.
    constants: Sequence[NDArray[Any]]

    @staticmethod
    def trace(
        function: ArrayFunction,
        inputs: Sequence[TensorType],
        outputs: Sequence[TensorType],
        dependencies: Dependencies,
        lifetimes: Lifetimes,
        labels: Sequence[Sequence[object]] = (),
    ) -> Source:
        """`labels` has shapes for the first inputs, and equal labels mean equal extents."""

        def declare(type: TensorType, names: Sequence[object] | None) -> Input:
            shape = [
                str(name) if extent is None and names else extent
                for extent, name in zip(type.shape, names or type.shape, strict=True)
            ]
            return Input(type.in_memory_order(shape), numpy_dtype(type.dtype), False, "a tensor")

        with ir.tracing(ir.Trace(runs_user_code=not labels)):
            buffers = declare_inputs(
                itertools.starmap(declare, itertools.zip_longest(inputs, labels))
            )
            results = function([type.load(x) for type, x in zip(inputs, buffers, strict=True)])
            stored = [type.store(x) for type, x in zip(outputs, results, strict=True)]
            entry = TracedEntry.close([x._value() for x in buffers], stored)
        text, arrays = entry.text()
        return Source(text, inputs, outputs, dependencies, lifetimes, arrays)


@dataclass(eq=False)
class Computation:
    # Its `main` works on the tensors' buffers.
    program: Program
    inputs: Sequence[TensorType]
    outputs: Sequence[TensorType]
    dependencies: Dependencies
    lifetimes: Lifetimes
    target: Target
    # The values of the last inputs, which callers leave out.
    constants: Tensors = ()
    # Whether a gradient that the compiler knows to be zero is None, even where it may flow.
    skips_zeros: bool = False

    @staticmethod
    def of(source: Source, target: Target, skips_zeros: bool = False) -> Computation:
        with torch.inference_mode(False), without_transforms():
            arrays = (np.array(x, order="C") for x in source.constants)
            constants = [view_as_tensor(x).to(target.device) for x in arrays]
        return Computation(
            Program(source.text, "<torch>"),
            [*source.inputs, *map(TensorType.of, constants)],
            source.outputs,
            source.dependencies,
            source.lifetimes,
            target,
            constants,
            skips_zeros,
        )

    @property
    def reaches(self) -> Sequence[frozenset[int]]:
        return self.dependencies.reaches

    @cached_property
    def is_dynamic(self) -> bool:
        return any(x.is_dynamic for x in (*self.inputs, *self.outputs))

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
