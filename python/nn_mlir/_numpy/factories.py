"""Defines the elementwise functions that are a single op."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from .._tracing import dtypes
from .._tracing.array import Array, ArrayLike
from .._tracing.conversion import as_float
from .._tracing.entry import operation
from .._tracing.errors import TraceError
from .._tracing.primitives import elementwise

Unary: TypeAlias = Callable[[ArrayLike], Array]
Binary: TypeAlias = Callable[[ArrayLike, ArrayLike], Array]
F = TypeVar("F", Unary, Binary)


def named(function: F, name: str, doc: str | None = None) -> F:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc or f"Like `numpy.{name}`."
    return operation(function)


def of_floats(name: str, op: str, doc: str | None = None) -> Unary:
    def function(x: ArrayLike, /) -> Array:
        return elementwise(op, as_float(x))

    return named(function, name, doc)


def choose_op(name: str, operands: Sequence[Array], ops: dict[str, str]) -> str:
    """`ops` is keyed by the kinds of dtype that each serves: f, i, u and b."""
    dtype = operands[0].dtype
    kind = "f" if dtypes.is_float(dtype) else dtype.kind
    for kinds, op in ops.items():
        if kind in kinds:
            return op
    raise TraceError(f"{name} does not take {' and '.join(x._describe() for x in operands)}")
