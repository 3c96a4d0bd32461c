"""The maps and derivatives of a compiled function, as programs that call its own."""

from __future__ import annotations

import re
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Protocol

import torch

import nn_mlir as nn

from ..._tracing import ir, primitives, sizes, syntax
from ..._tracing.array import Array, tensor_type
from ..._transforms.derivatives import conjugate_vjp
from .calls import Tensors
from .computation import ArrayFunction, Computation, Dependencies, Lifetimes, Positions, Source
from .tensors import TensorType, numpy_dtype


class Op(Protocol):
    """A `Differentiable`."""

    computation: Computation

    def __init__(self, computation: Computation) -> None: ...
    def __call__(self, *tensors: torch.Tensor, anchor: torch.Tensor | None = None) -> Tensors: ...


def _as_function(computation: Computation) -> ArrayFunction:
    """Calls the computation's program from another that is being traced."""
    text = computation.program.text(locations=True)
    # Its functions and aliases go beside those of the caller.
    text = re.sub(r"^(module .*|\}.*)$", "", text, flags=re.MULTILINE)
    text = text.replace("func.func @main(", "func.func private @callee(", 1)

    def buffer_of(type: TensorType, x: Array) -> ir.Value:
        value, buffer_type = type.store(x)._value(), _buffer_type(type)
        return (
            value if value.type == buffer_type else ir.emit_one("tensor.cast", [value], buffer_type)
        )

    def array_of(type: TensorType, value: ir.Value) -> Array:
        extents = enumerate(type.in_memory_order(type.shape))
        shape = tuple(sizes.extent_of(value, axis) if n is None else n for axis, n in extents)
        return type.load(Array(value, shape, numpy_dtype(type.dtype), False))

    def function(arrays: Sequence[Array]) -> list[Array]:
        ir.current_trace().functions["callee"] = text
        buffers = list(map(buffer_of, computation.inputs, arrays))
        types, callee = list(map(_buffer_type, computation.outputs)), syntax.symbol("callee")
        results = ir.emit("func.call", buffers, types, attributes={"callee": callee})
        return list(map(array_of, computation.outputs, results))

    return function


def _buffer_type(type: TensorType) -> str:
    return tensor_type(type.in_memory_order(type.shape), numpy_dtype(type.dtype))


class _Family:
    """An op, and the maps and derivatives of it. They take its constants as inputs."""

    def __init__(self, op: Op, function: ArrayFunction | None = None) -> None:
        self._kind, self._computation = type(op), op.computation
        self._function = function or _as_function(op.computation)
        self._members: dict[Hashable, Op] = {}
        self._lane_counts: dict[Positions, int] = {}

    def _add(
        self,
        key: Hashable,
        function: ArrayFunction,
        inputs: Sequence[TensorType],
        outputs: Sequence[TensorType],
        reaches: Sequence[frozenset[int]],
    ) -> Op:
        own = self._computation
        transient = own.lifetimes.transient
        volatile = tuple(n for n in range(len(inputs)) if n not in transient)

        def conformed(arrays: Sequence[Array]) -> list[Array]:
            return [
                primitives.conform(
                    x,
                    tuple(
                        sizes.extent_of(x._value(), axis) if n is None else n
                        for axis, n in enumerate(type.shape)
                    ),
                )
                for type, x in zip(outputs, function(arrays), strict=True)
            ]

        source = Source.trace(
            conformed, inputs, outputs, Dependencies(reaches), Lifetimes(volatile, transient)
        )
        op = self._members[key] = self._kind(Computation.of(source, own.target, own.skips_zeros))
        _families[op] = _Family(op, function)
        return op

    def mapped(self, positions: Positions, count: int) -> Op:
        """The lanes come first. Their count is compiled in until it changes."""
        lanes = count if self._lane_counts.setdefault(positions, count) == count else None
        key, own, inner = ("vmap", positions, lanes), self._computation, self._function
        if key in self._members:
            return self._members[key]

        def stacked(type: TensorType) -> TensorType:
            return TensorType((lanes, *type.shape), type.dtype)

        def function(arrays: Sequence[Array]) -> Sequence[Array]:
            axes = [0 if n in positions else None for n in range(len(arrays))]
            return nn.vmap(lambda *lane: inner(lane), axes)(*arrays)  # type: ignore[no-any-return]

        inputs = [stacked(x) if n in positions else x for n, x in enumerate(own.inputs)]
        return self._add(key, function, inputs, list(map(stacked, own.outputs)), own.reaches)

    def _partial(
        self, arrays: Sequence[Array], free: Positions, kept: Positions
    ) -> Callable[..., Any]:
        count, inner = len(self._computation.inputs), self._function

        def function(*chosen: Array) -> Any:
            given = dict(zip(free, chosen, strict=True))
            outputs = inner([given.get(n, arrays[n]) for n in range(count)])
            return [outputs[n] for n in kept]

        return function

    def pushed_forward(self, given: Positions) -> tuple[Op, Positions]:
        """It also takes tangents for `given`, and gives them for the outputs that this returns."""
        key, own, inner = ("jvp", given), self._computation, self._function
        moved = tuple(n for n, reach in enumerate(own.reaches) if reach.intersection(given))
        if key not in self._members:
            count, partial = len(own.inputs), self._partial

            def function(arrays: Sequence[Array]) -> Sequence[Array]:
                primals = [arrays[n] for n in given]
                _, tangents = nn.jvp(partial(arrays, given, moved), primals, arrays[count:])
                return [*inner(arrays[:count]), *tangents]

            seeds = frozenset(range(count, count + len(given)))
            self._add(
                key,
                function,
                [*own.inputs, *(own.inputs[n] for n in given)],
                [*own.outputs, *(own.outputs[n] for n in moved)],
                [*own.reaches, *(own.reaches[n] | seeds for n in moved)],
            )
        return self._members[key], moved

    def pulled_back(self, given: Positions, wanted: Positions) -> Op:
        """It takes the inputs and the cotangents, and so computes the outputs again."""
        key, own = ("vjp", given, wanted), self._computation
        if key in self._members:
            return self._members[key]
        count, partial = len(own.inputs), self._partial

        def function(arrays: Sequence[Array]) -> Sequence[Array]:
            pullback = conjugate_vjp(partial(arrays, wanted, given), *(arrays[n] for n in wanted))
            return list(pullback(list(arrays[count:])))

        reach = frozenset((*own.reached_from(given), *range(count, count + len(given))))
        inputs = [*own.inputs, *(own.outputs[n] for n in given)]
        return self._add(
            key, function, inputs, [own.inputs[n] for n in wanted], [reach] * len(wanted)
        )


_families: weakref.WeakKeyDictionary[Op, _Family] = weakref.WeakKeyDictionary()


def family_of(op: Op) -> _Family:
    return _families.get(op) or _families.setdefault(op, _Family(op))
