"""New arrays, and conversions. A new float is a float32 unless a dtype is given.

Outside a trace most of these call NumPy, since there is nothing to compile.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._tracing import dtypes, ir, primitives, sizes
from .._tracing.arguments import ShapeLike, as_axis, as_shape, as_size
from .._tracing.array import Array, ArrayLike
from .._tracing.constants import as_dtype, holds_traced, is_python_data, lift, to_numpy
from .._tracing.conversion import cast, floats
from .._tracing.dtypes import DType
from .._tracing.entry import operation
from .._tracing.errors import ShapeError
from .logic import where


def _untraced(x: object) -> Array:
    return x  # type: ignore[return-value]


def _new_dtype(dtype: DTypeLike | None, found: DType, weak: bool) -> DType:
    if dtype is not None:
        return as_dtype(dtype)
    if weak and dtypes.is_float(found):
        return as_dtype(np.complex64 if dtypes.is_complex(found) else np.float32)
    return as_dtype(found)


def asarray(a: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """In a trace, makes a NumPy array traced, so that traced indices can index it."""
    if not ir.thread.trace and not holds_traced(a):
        data = to_numpy(a)
        return _untraced(data.astype(_new_dtype(dtype, data.dtype, is_python_data(a)), copy=False))
    x = lift(a)
    return x if x is a and dtype is None else cast(x, _new_dtype(dtype, x.dtype, x._weak))


def array(
    object: ArrayLike, dtype: DTypeLike | None = None, *, copy: bool | None = True, ndmin: int = 0
) -> Array:
    result = asarray(object, dtype)
    if result.ndim < ndmin:
        result = result[(None,) * (ndmin - result.ndim)]
    return result.copy() if copy and isinstance(result, np.ndarray) else result


def copy(a: ArrayLike) -> Array:
    return array(a)


@operation
def astype(x: ArrayLike, /, dtype: DTypeLike, *, copy: bool = True) -> Array:
    """A float that an integer type cannot hold becomes one near its limit, and NaN becomes 0."""
    return cast(lift(x), as_dtype(dtype))


def _as_array(a: object) -> Any:
    return lift(a) if holds_traced(a) else to_numpy(a)


def shape(a: ArrayLike) -> tuple[int, ...]:
    return tuple(_as_array(a).shape)


def ndim(a: ArrayLike) -> int:
    return len(shape(a))


def size(a: ArrayLike, axis: int | None = None) -> int:
    return math.prod(shape(a)) if axis is None else shape(a)[axis]


def result_type(*arrays_and_dtypes: ArrayLike | DTypeLike) -> DType:
    """The dtype that an operator would give."""

    def describe(x: Any) -> tuple[DType, bool]:
        if isinstance(x, type | str | np.dtype):
            return as_dtype(x), False
        return _as_array(x).dtype, x._weak if isinstance(x, Array) else is_python_data(x)

    return dtypes.join(map(describe, arrays_and_dtypes))[0]


def full(shape: ShapeLike, fill_value: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    value = asarray(fill_value, dtype)
    if not ir.thread.trace:
        return _untraced(np.full(as_shape(shape), value))  # type: ignore[type-var]
    return primitives.broadcast(value, as_shape(shape))


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None) -> Array:
    return full(shape, 0.0, dtype) if dtype is None else full(shape, np.zeros((), as_dtype(dtype)))


def ones(shape: ShapeLike, dtype: DTypeLike | None = None) -> Array:
    return full(shape, 1.0, dtype) if dtype is None else full(shape, np.ones((), as_dtype(dtype)))


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    shape: ShapeLike | None = None,
) -> Array:
    model = lift(a) if ir.thread.trace else _as_array(a)
    result = full(
        model.shape if shape is None else shape, fill_value, model.dtype if dtype is None else dtype
    )
    is_weak = dtype is None and isinstance(model, Array) and model._weak
    return cast(result, result.dtype, weak=True) if is_weak else result


def zeros_like(
    a: ArrayLike, dtype: DTypeLike | None = None, shape: ShapeLike | None = None
) -> Array:
    return full_like(a, False, dtype, shape)


def ones_like(
    a: ArrayLike, dtype: DTypeLike | None = None, shape: ShapeLike | None = None
) -> Array:
    return full_like(a, True, dtype, shape)


@operation
def iota(shape: ShapeLike, axis: int = 0, dtype: DTypeLike = np.int64) -> Array:
    """Each element is its own position along `axis`."""
    extents = as_shape(shape)
    return cast(primitives.iota(extents, as_axis(axis, extents)), as_dtype(dtype))


def arange(
    start: float | Array,
    stop: float | Array | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
) -> Array:
    """Integer bounds may be traced, which makes the extent dynamic."""
    first, last = (0, start) if stop is None else (start, stop)
    if step == 0:
        raise ShapeError("arange has a step of zero")
    is_float = dtypes.is_float(result_type(first, last, step))
    dtype = as_dtype(dtype or (np.float32 if is_float else np.int64))
    if is_float or not ir.thread.trace:
        number = float if is_float else int
        return asarray(np.arange(number(first), number(last), step), dtype)
    distance = (as_size(last) - as_size(first)) * (1 if step > 0 else -1)
    count = sizes.largest(sizes.quotient(distance + int(abs(step)) - 1, int(abs(step))), 0)
    return cast(primitives.iota([count]) * step + first, dtype)


@operation
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
) -> Array:
    start, stop = floats(start, stop)
    ends = primitives.broadcast_shapes(start._sizes, stop._sizes)
    (count,) = as_shape(num)
    position = primitives.iota((count, *ends))
    steps = where(lift(num) > 1, num - endpoint, 1)
    points = start + position * ((stop - start) / steps)
    points = where(position == steps, stop, points)
    return cast(points, _new_dtype(dtype, points.dtype, points._weak))


@operation
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
) -> Array:
    first, _ = floats(start, stop)
    points = lift(base) ** linspace(start, stop, num, endpoint, np.float64)
    return cast(points, _new_dtype(dtype, first.dtype, first._weak))


def _diagonal_numbers(rows: sizes.Size, columns: sizes.Size) -> Array:
    return primitives.iota((rows, columns), 1) - primitives.iota((rows, columns), 0)


@operation
def eye(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = np.float32) -> Array:  # noqa: N803
    return cast(_diagonal_numbers(*as_shape((N, N if M is None else M))) == k, as_dtype(dtype))


def identity(n: int, dtype: DTypeLike = np.float32) -> Array:
    return eye(n, dtype=dtype)


@operation
def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = np.float32) -> Array:  # noqa: N803
    return cast(_diagonal_numbers(*as_shape((N, N if M is None else M))) <= k, as_dtype(dtype))


def _matrix_diagonals(m: Array, name: str) -> Array:
    if m.ndim < 2:
        raise ShapeError(f"{name} needs at least two axes, but got {m._describe()}")
    return _diagonal_numbers(*m._sizes[-2:])


@operation
def tril(m: ArrayLike, k: int = 0) -> Array:
    return where(_matrix_diagonals(lift(m), "tril") <= k, m, False)


@operation
def triu(m: ArrayLike, k: int = 0) -> Array:
    return where(_matrix_diagonals(lift(m), "triu") >= k, m, False)


@operation
def indices(dimensions: ShapeLike, dtype: DTypeLike = np.int64) -> Array:
    count = len(as_shape(dimensions))
    return asarray([iota(dimensions, axis, dtype) for axis in range(count)])


@operation
def meshgrid(*xi: ArrayLike, indexing: str = "xy") -> tuple[Array, ...]:
    if indexing not in ("xy", "ij"):
        raise ShapeError(f'indexing must be "xy" or "ij", but is {indexing!r}')
    vectors = [lift(x).ravel() for x in xi]
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[:2][::-1]
    grid = tuple(vectors[axis]._sizes[0] for axis in axes)
    return tuple(
        primitives.broadcast(
            primitives.reshape(x, primitives.replaced([1] * len(grid), axis, grid[axis])), grid
        )
        for x, axis in zip(vectors, axes, strict=True)
    )
