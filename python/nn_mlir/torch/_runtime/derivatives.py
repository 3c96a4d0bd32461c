"""The programs that differentiate a computation.

Its *residuals* are values of its own from which all its derivatives follow. They have gradients,
as the tensors that eager saves do, and are numbered on from its outputs. What a forward pass
really *stores* is whatever makes one plain backward pass fastest, and gives the residuals back.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch

from ..._arrays import TARGETS
from ...program import Program
from .calls import Call, Entry, Tensors
from .computation import Computation, Dependencies, Lifetimes, Positions
from .tensors import TensorType


class Watch(NamedTuple):
    """The taps whose gradients a pullback gives too, and those of them at which it stops."""

    taps: Positions = ()
    stops: Positions = ()


NO_WATCH = Watch()


class Derivatives:
    """For gradients of some of the `wanted` inputs."""

    def __init__(self, computation: Computation, wanted: Positions) -> None:
        self.computation, self.wanted = computation, wanted
        lifetimes = computation.lifetimes
        handle, self._dynamic_axes, _, active = computation.program._handle.return_residuals(
            "main",
            TARGETS[computation.target.name],
            wanted,
            lifetimes.volatile,
            lifetimes.transient,
        )
        self.program = computation.program._with_handle(handle)
        self.residuals = range(len(computation.outputs), len(self._dynamic_axes))
        self.differentiable_residuals = frozenset(active)

    def type_of(self, position: int, example: torch.Tensor) -> TensorType:
        """That of an output or a residual."""
        if position < self.residuals.start:
            return self.computation.outputs[position]
        axes = self._dynamic_axes[position]
        shape = (None if axes >> axis & 1 else n for axis, n in enumerate(example.shape))
        return TensorType(tuple(shape), example.dtype)

    def pull_back(
        self, given: Positions, wanted: Positions, joint: bool, watch: Watch = NO_WATCH
    ) -> tuple[Program, list[int], list[int]]:
        """Also returns what the program takes before the cotangents, and whose gradients it has."""
        handle, _, kept, found = self.program._handle.pull_back(
            "main", len(self.residuals), given, wanted, joint, *watch
        )
        return self.program._with_handle(handle), kept, found


class Stages:
    """A forward pass, and the plain backward pass for cotangents of exactly the `given` outputs."""

    def __init__(self, derivatives: Derivatives, given: Positions) -> None:
        self.derivatives, self.given = derivatives, given
        self._computation = computation = derivatives.computation
        inputs, outputs = computation.inputs, computation.outputs
        joint, _, self._found = derivatives.pull_back(given, derivatives.wanted, joint=True)
        self._parts = parts = joint.split(
            late_arguments=range(len(inputs), len(inputs) + len(given)),
            late_results=range(len(outputs), derivatives.residuals.stop + len(self._found)),
            volatile_arguments=computation.lifetimes.volatile,
            transient_arguments=computation.lifetimes.transient,
        )
        self.forward = computation.target.compile(
            Entry(parts.program, parts.early, inputs, outputs)
        )
        self._backwards: dict[Positions, tuple[list[int], Call | None]] = {}
        self._recoveries: dict[Positions, Call] = {}

    def _compile_late(self, results: list[int], outputs: list[TensorType]) -> Call:
        computation, parts = self._computation, self._parts
        arguments = [computation.inputs[n] for n in parts.kept_arguments]
        arguments += [computation.outputs[n] for n in self.given]
        return computation.target.compile(
            Entry(parts.program, parts.late, arguments, outputs, results, stores=False)
        )

    def backward(
        self,
        inputs: Mapping[int, torch.Tensor],
        stored: Tensors,
        cotangents: Tensors,
        wanted: Positions,
    ) -> dict[int, torch.Tensor]:
        """Leaves out the gradients that are known to be zero. It may be called again."""
        if wanted not in self._backwards:
            first, asked = len(self.derivatives.residuals), set(wanted)
            places = {n: first + place for place, n in enumerate(self._found) if n in asked}
            types = [self._computation.inputs[n] for n in places]
            late = self._compile_late(list(places.values()), types) if places else None
            self._backwards[wanted] = list(places), late
        found, call = self._backwards[wanted]
        if call is None:
            return {}
        gradients, _ = call([*(inputs[n] for n in self._parts.kept_arguments), *cotangents], stored)
        return dict(zip(found, gradients, strict=True))

    def recover(
        self,
        inputs: Mapping[int, torch.Tensor],
        stored: Tensors,
        residuals: Positions,
        shapes: Sequence[Sequence[int] | None],
    ) -> Tensors:
        """The late part computes these from what was stored alone. `shapes` are the outputs'."""
        if not residuals:
            return ()
        if residuals not in self._recoveries:
            first = self.derivatives.residuals.start
            self._recoveries[residuals] = self._compile_late([n - first for n in residuals], [])
        device = self._computation.target.device
        unused = [inputs[n] for n in self._parts.kept_arguments]
        unused += [
            self._computation.outputs[n].empty(device, shapes[n]).zero_() for n in self.given
        ]
        return self._recoveries[residuals](unused, stored)[0]


class ResidualStages:
    """A forward pass that stores the residuals themselves, for recorded backward passes."""

    given = None

    def __init__(self, derivatives: Derivatives) -> None:
        self._first, computation = derivatives.residuals.start, derivatives.computation
        self._call = computation.target.compile(
            Entry(
                derivatives.program, "main", computation.inputs, computation.outputs, stores=False
            )
        )

    def forward(self, inputs: Tensors, _: Tensors) -> tuple[Tensors, Tensors]:
        results, _ = self._call(inputs, ())
        return results[: self._first], results[self._first :]

    def recover(self, _: object, stored: Tensors, residuals: Positions, shapes: object) -> Tensors:
        return [stored[n - self._first].detach() for n in residuals]


class Pullback:
    """The backward pass for any results, as a computation that can be differentiated in turn."""

    def __init__(
        self, derivatives: Derivatives, given: Positions, wanted: Positions, watch: Watch
    ) -> None:
        self._derivatives, self._given = derivatives, given
        # A tap that is found counts on from the inputs.
        self._program, kept, self.found = derivatives.pull_back(given, wanted, False, watch)
        # It takes these, in this order, and then the cotangents.
        count, first = len(derivatives.computation.inputs), derivatives.residuals.start
        self.inputs = tuple(n for n in kept if n < count)
        self.residuals = tuple(n - count + first for n in kept if n >= count)

    def computation(self, operands: Tensors) -> Computation:
        forward = self._derivatives.computation
        types = [forward.inputs[n] for n in self.inputs]
        positions = (*self.residuals, *self._given)
        types += map(self._derivatives.type_of, positions, operands[len(types) :])
        cotangents = range(len(types) - len(self._given), len(types))
        volatile = [k for k, n in enumerate(self.inputs) if n in forward.lifetimes.volatile]
        floats = frozenset(n for n, type in enumerate(types) if type.is_differentiable)
        return Computation(
            self._program,
            types,
            [(*forward.inputs, *forward.outputs)[n] for n in self.found],
            Dependencies([floats] * len(self.found)),
            Lifetimes(volatile=(*volatile, *cotangents)),
            forward.target,
            skips_zeros=True,
        )
