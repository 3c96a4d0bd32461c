"""Discrete Fourier transforms. Each writes one `nn.fft` for each axis."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from .._tracing import dtypes, primitives, sizes
from .._tracing.arguments import as_axes, as_axis, as_size
from .._tracing.array import Array, ArrayLike, Axes, as_extent
from .._tracing.constants import as_dtype, lift
from .._tracing.conversion import as_float, cast
from .._tracing.entry import operation
from .._tracing.errors import ShapeError
from .._tracing.pairs import from_interleaved, interleaved, refuse_complex
from .._tracing.primitives import replaced
from .._tracing.sizes import Size
from .joining import roll
from .logic import where

# The power of the length that a forward transform is divided by.
_NORMS = {None: 0.0, "backward": 0.0, "ortho": 0.5, "forward": 1.0}


def _scaled(x: Array, factor: ArrayLike) -> Array:
    if not dtypes.is_complex(x.dtype):
        return x * cast(lift(factor), x.dtype, x._weak)
    return from_interleaved(_scaled(interleaved(x), lift(factor)[..., None]))


def _cropped(x: Array, axis: int, count: Size) -> Array:
    return primitives.slice_along(x, axis, 0, sizes.smallest(x._sizes[axis], count))


def _along(
    x: Array, axis: int, length: Size, count: Size, inverse: bool, to_real: bool = False
) -> Array:
    """The first `count` terms of the transform of `x`, cropped or padded to `length`."""
    x, real = _cropped(x, axis, length), dtypes.real_of(x.dtype)
    given = [] if x._sizes[axis] == length else [sizes.index_value(length)]
    return primitives.result(
        "nn.fft",
        [[x._value()], given, sizes.dynamic_values([count])],
        replaced(x._sizes, axis, count),
        real if to_real else dtypes.complex_of(real),
        x._weak,
        axis=axis,
        inverse=inverse,
        from_real=not dtypes.is_complex(x.dtype),
        to_real=to_real,
    )


def _half(length: Size) -> Size:
    return sizes.quotient(length, 2) + 1


def _from_half(x: Array, axis: int, length: Size, scale: ArrayLike) -> Array:
    """Each frequency stands for its mirror image too, unless that is itself."""
    x = _cropped(x, axis, _half(length))
    frequency = primitives.iota(replaced([1] * x.ndim, axis, x._sizes[axis]), axis)
    is_single = (frequency == 0) | (2 * frequency == as_extent(length))
    weighted = _scaled(x, where(is_single, 1.0, 2.0) * scale)
    return _along(weighted, axis, length, length, inverse=True, to_real=True)


def transform(
    x: Array,
    axes: Sequence[int],
    lengths: Sequence[Size],
    power: float,
    inverse: bool,
    is_half: bool,
) -> Array:
    """Divides by the number of points to `power`. With `is_half` the last of `axes` is real."""
    if x.dtype.itemsize < 4:
        x = cast(x, dtypes.FLOAT32)
    points = sizes.product(lengths)
    scale = points**-power if isinstance(points, int) else lift(as_extent(points)) ** -power
    steps = list(zip(axes, lengths, strict=True))
    last = steps.pop() if is_half else None
    if last and not inverse:
        x = _along(x, *last, _half(last[1]), inverse)
    for axis, length in reversed(steps):
        x = _along(x, axis, length, length, inverse)
    if last and inverse:
        return _from_half(x, *last, scale)
    return _scaled(x, scale) if power else x


def _checked(
    name: str, a: ArrayLike, s: Sequence[int | None] | None, axes: Axes, norm: str | None
) -> Array:
    x, inverse, is_half = as_float(a), name.startswith("i"), "rfft" in name
    if norm not in _NORMS:
        raise ShapeError(f'{name} has norm={norm!r}, not "backward", "ortho" or "forward"')
    if is_half and not inverse:
        refuse_complex(name, [x])
    listed = as_axes(range(-len(s), 0) if axes is None and s is not None else axes, x._sizes)
    if (s is not None and len(s) != len(listed)) or (is_half and not listed):
        raise ShapeError(f"{name} of {x._describe()} has the lengths {s} for the axes {listed}")
    lengths = [x._sizes[axis] for axis in listed]
    if is_half and inverse:
        lengths[-1] = 2 * (lengths[-1] - 1)
    for place, given in enumerate(s or ()):
        if given is not None and (as_size(given) != -1 or not name.endswith(("2", "n"))):
            lengths[place] = as_size(given)
        elif given is not None:
            lengths[place] = x._sizes[listed[place]]
    for axis, length in zip(listed, lengths, strict=True):
        message = f"{name} needs at least one point on axis {axis}, but has {{0}}"
        sizes.require_non_negative(length - 1, message, length)
    power = 1 - _NORMS[norm] if inverse else _NORMS[norm]
    return transform(x, listed, lengths, power, inverse, is_half)


class _OneAxis(Protocol):
    def __call__(
        self, a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None
    ) -> Array: ...


class _ManyAxes(Protocol):
    def __call__(
        self, a: ArrayLike, s: Sequence[int] | None = ..., axes: Axes = ..., norm: str | None = ...
    ) -> Array: ...


def _named(function: Callable[..., Array], name: str) -> Any:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Like `numpy.fft.{name}`."
    return operation(function)


def _family(name: str) -> tuple[_OneAxis, _ManyAxes, _ManyAxes]:
    def one(a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None) -> Array:
        return _checked(name, a, [n], [as_axis(axis, lift(a)._sizes)], norm)

    def two(
        a: ArrayLike, s: Sequence[int] | None = None, axes: Axes = (-2, -1), norm: str | None = None
    ) -> Array:
        return _checked(f"{name}2", a, s, axes, norm)

    def many(
        a: ArrayLike, s: Sequence[int] | None = None, axes: Axes = None, norm: str | None = None
    ) -> Array:
        return _checked(f"{name}n", a, s, axes, norm)

    return _named(one, name), _named(two, f"{name}2"), _named(many, f"{name}n")


fft, fft2, fftn = _family("fft")
ifft, ifft2, ifftn = _family("ifft")
rfft, rfft2, rfftn = _family("rfft")
irfft, irfft2, irfftn = _family("irfft")


def _shifted(x: ArrayLike, axes: Axes, sign: int) -> Array:
    x = lift(x)
    for axis in as_axes(axes, x._sizes):
        x = roll(x, sign * (x.shape[axis] // 2), axis)
    return x


@operation
def fftshift(x: ArrayLike, axes: Axes = None) -> Array:
    return _shifted(x, axes, 1)


@operation
def ifftshift(x: ArrayLike, axes: Axes = None) -> Array:
    return _shifted(x, axes, -1)


@operation
def fftfreq(n: int, d: ArrayLike = 1.0, dtype: DTypeLike = np.float32) -> Array:
    k = primitives.iota([as_size(n)])
    return cast(where(2 * k < n, k, k - n) / (lift(d) * n), as_dtype(dtype))


@operation
def rfftfreq(n: int, d: ArrayLike = 1.0, dtype: DTypeLike = np.float32) -> Array:
    return cast(primitives.iota([_half(as_size(n))]) / (lift(d) * n), as_dtype(dtype))
