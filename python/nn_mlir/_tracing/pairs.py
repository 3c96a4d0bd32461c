"""Complex arrays. The dialect has none: one is a real tensor with a last axis for its two parts."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from . import dtypes, ir
from .array import Array, function_named
from .constants import Constant
from .errors import TraceError

# By the name of an elementwise op on floats, what it is for complex operands.
FORMULAS: dict[str, Callable[..., Array]] = {}

# None is an imaginary part that is known to be zero.
Parts: TypeAlias = tuple[Array, Array | None]


class Pair(Array):
    """Keeps its parts apart until an op needs them in one tensor. They have one type."""

    def __init__(self, real: Array, imaginary: Array | None) -> None:
        super().__init__(None, real._sizes, dtypes.complex_of(real.dtype), real._weak)
        self.parts = real, imaginary

    def _value(self) -> ir.Value:
        return function_named("stack")(both_parts(self), -1)._value()


def interleaved(z: Array) -> Array:
    """The real array with a last axis of 2."""
    return Array(z._value(), (*z._sizes, 2), dtypes.real_of(z.dtype), z._weak)


def from_interleaved(x: Array) -> Array:
    return Array(x._value(), x._sizes[:-1], dtypes.complex_of(x.dtype), x._weak)


def parts(z: Array) -> Parts:
    if not dtypes.is_complex(z.dtype):
        return z, None
    if isinstance(z, Pair):
        return z.parts
    if isinstance(z, Constant) and not z.ndim:
        real, imaginary = (Constant(np.array(x), z._weak) for x in (z.data.real, z.data.imag))
        return real, imaginary if imaginary.data or np.signbit(imaginary.data) else None
    return interleaved(z)[..., 0], interleaved(z)[..., 1]


def both_parts(z: Array) -> tuple[Array, Array]:
    real, imaginary = parts(z)
    return real, function_named("zeros_like")(real) if imaginary is None else imaginary


def any_complex(arrays: Sequence[Array]) -> bool:
    return any(dtypes.is_complex(x.dtype) for x in arrays)


def by_parts(linear: Callable[..., Array], *operands: Array) -> Array:
    """Applies a function that is linear in its complex operands to each part."""
    split = [both_parts(x) if dtypes.is_complex(x.dtype) else (x, x) for x in operands]
    return Pair(*(linear(*each) for each in zip(*split, strict=True)))


def conjugate(z: Array) -> Array:
    real, imaginary = parts(z)
    return z if imaginary is None else Pair(real, -imaginary)


def refuse_complex(name: str, operands: Sequence[Array]) -> None:
    for x in operands:
        if dtypes.is_complex(x.dtype):
            raise TraceError(f"{name} does not take complex numbers, but got {x._describe()}")
