"""What a traced function knows of its arguments."""

import inspect
import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .._arrays import is_on_gpu
from .._dlpack import borrow
from .._tracing import dtypes, ir, sizes
from .._tracing.array import Array, tensor_type
from .._tracing.constants import as_dtype, is_python_data, to_numpy
from .._tracing.dtypes import DType
from .._tracing.errors import ShapeError, TraceError
from ..program import DeviceArray

DynamicAxes: TypeAlias = int | Sequence[int] | Mapping[int, str | None]

_Parameter = inspect.Parameter


@dataclass(frozen=True, init=False)
class ArraySpec:
    """Stands for an array where only its type is needed.

    An extent of None is dynamic. So is a string, and equal strings stand for equal extents.
    """

    __module__ = "nn_mlir"
    shape: tuple[int | str | None, ...]
    dtype: DType

    def __init__(self, shape: Iterable[int | str | None], dtype: DTypeLike = np.float32) -> None:
        extents = tuple(x if isinstance(x, str | None) else x.__index__() for x in shape)
        if any(isinstance(extent, int) and extent < 0 for extent in extents):
            raise ShapeError(f"shape {extents} has a negative extent; None is a dynamic one")
        object.__setattr__(self, "shape", extents)
        object.__setattr__(self, "dtype", as_dtype(dtype))


def signature_of(function: Callable[..., object]) -> inspect.Signature | None:
    """None for a built-in function that has none."""
    try:
        return inspect.signature(function)
    except ValueError:
        return None


def positional_names(signature: inspect.Signature | None) -> list[str]:
    kinds = (_Parameter.POSITIONAL_ONLY, _Parameter.POSITIONAL_OR_KEYWORD)
    return [x.name for x in signature.parameters.values() if x.kind in kinds] if signature else []


def name_of(signature: inspect.Signature | None, key: int | str) -> str:
    if isinstance(key, str):
        return key
    names = positional_names(signature)
    return names[key] if key < len(names) else f"args[{key}]"


def identifiers(names: Iterable[str]) -> dict[int, str]:
    """Distinct names that C accepts: `params['w']` becomes `params_w`."""
    taken: dict[str, None] = {}
    for name in names:
        identifier = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_") or "argument"
        while identifier in taken:
            identifier += f"_{len(taken)}"
        taken[identifier] = None
    return dict(enumerate(taken))


def as_positions(argnums: int | Iterable[int] | None) -> list[int]:
    listed = argnums if isinstance(argnums, Iterable) else () if argnums is None else [argnums]
    try:
        return list(map(operator.index, listed))
    except TypeError:
        raise TraceError(f"positions of arguments must be integers, not {argnums!r}") from None


def as_dynamic_axes(axes: DynamicAxes) -> dict[int, str | None]:
    """From each axis to its name."""
    try:
        labels = axes if isinstance(axes, Mapping) else dict.fromkeys(as_positions(axes))
        if all(isinstance(label, str | None) for label in labels.values()):
            return {operator.index(axis): label for axis, label in labels.items()}
    except TypeError:
        pass
    raise TraceError(f"dynamic axes are written 0, (0, 1) or {{0: 'batch'}}, not {axes!r}")


class ArgumentSet(set[int | str]):
    """Some parameters of a function, each under both its position and its name."""

    def __init__(
        self,
        signature: inspect.Signature | None,
        positions: int | Iterable[int] | None,
        names: str | Iterable[str] | None,
    ) -> None:
        ordered = positional_names(signature)
        kinds = {x.kind for x in signature.parameters.values()} if signature else None
        is_open = kinds is None or _Parameter.VAR_POSITIONAL in kinds
        for position in as_positions(positions):
            if -len(ordered) * (not is_open) <= position < len(ordered):
                self.update((position % len(ordered), ordered[position]))
            elif is_open and position >= 0:
                self.add(position)
            else:
                raise TraceError(f"the function {signature} has no argument {position}")
        for name in [names] if isinstance(names, str) else names or ():
            if signature and kinds and name not in signature.parameters:
                if _Parameter.VAR_KEYWORD not in kinds:
                    raise TraceError(f"the function {signature} has no argument {name!r}")
            elif name in ordered:
                self.add(ordered.index(name))
            self.add(name)

    @staticmethod
    def of(signature: inspect.Signature | None, key: int | str) -> "ArgumentSet":
        if isinstance(key, str):
            return ArgumentSet(signature, (), key)
        return ArgumentSet(signature, key, ())


def read_dynamic_axes(
    signature: inspect.Signature | None, option: Mapping[Any, DynamicAxes] | None
) -> dict[int | str, DynamicAxes]:
    """Has each argument under both its position and its name."""
    if not isinstance(option, Mapping | None):
        raise TraceError(f"dynamic_axes maps arguments to axes, as {{'x': 0}}, not {option!r}")
    pairs = reversed([*(option or {}).items()])
    return {key: axes for given, axes in pairs for key in ArgumentSet.of(signature, given)}


@dataclass(frozen=True)
class Input:
    """One leaf of the arguments."""

    shape: tuple[int | str | None, ...]
    dtype: DType
    weak: bool
    name: str = field(compare=False)


def describe_input(leaf: object, name: str, dynamic: DynamicAxes = ()) -> Input:
    if isinstance(leaf, Array) and leaf._known() is None:
        ir.use(leaf._value())
    if isinstance(leaf, int) and not -(2**63) <= leaf < 2**63:
        raise TraceError(f"argument {name} does not fit in int64; pass a numpy.uint64 or a float")
    try:
        if is_on_gpu(leaf):
            leaf, _ = borrow(leaf)
        array = leaf if isinstance(leaf, ArraySpec | DeviceArray | Array) else to_numpy(leaf)
        dtype = as_dtype(array.dtype)
    except TraceError as error:
        advice = "if it is not data, make it static with static_argnums or static_argnames"
        raise TraceError(f"argument {name}: {error.message}; {advice}") from None
    shape: list[int | str | None] = list(array.shape)
    # A scalar may stand beside the arrays of a batch.
    for axis, label in as_dynamic_axes(dynamic).items() if shape else ():
        if not -len(shape) <= axis < len(shape):
            raise ShapeError(
                f"dynamic axis {axis} is out of range for {name}, of shape {array.shape}"
            )
        shape[axis] = label
    return Input(tuple(shape), dtype, dtype != dtypes.BOOL and is_python_data(leaf), name)


def declare_inputs(inputs: Iterable[Input]) -> list[Array]:
    """Makes them arguments of the current block, and checks axes that share a name."""
    named: dict[str, tuple[sizes.Size, str]] = {}

    def extent(value: ir.Value, x: Input, axis: int) -> sizes.Size:
        label = x.shape[axis]
        if isinstance(label, int):
            return label
        own, place = sizes.extent_of(value, axis), f"axis {axis} of {x.name}"
        if label is None:
            return own
        first, first_place = named.setdefault(label, (own, place))
        message = f"{place} has extent {{0}} and {first_place} has {{1}}, but both are {label!r}"
        sizes.require_equal(own, first, message)
        return first

    def declare(x: Input) -> Array:
        value = ir.new_parameter(tensor_type(x.shape, x.dtype))
        shape = tuple(extent(value, x, axis) for axis in range(len(x.shape)))
        return Array(value, shape, x.dtype, x.weak)

    return [declare(x) for x in inputs]
