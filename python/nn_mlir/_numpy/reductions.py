"""Reductions and differences."""

import numpy as np
from numpy.typing import DTypeLike

from .._tracing import dtypes, primitives, sizes
from .._tracing.arguments import as_axes
from .._tracing.array import Array, ArrayLike, Axes, as_extent
from .._tracing.constants import as_dtype, lift
from .._tracing.conversion import (
    as_accumulator,
    as_bool,
    as_float,
    cast,
    floats,
    from_signed_keys,
    signed_keys,
)
from .._tracing.entry import operation
from .._tracing.errors import ShapeError
from .._tracing.primitives import elementwise, replaced
from .arithmetic import maximum
from .complex import squared_magnitude
from .elementary import exp, log, sqrt
from .joining import concatenate
from .logic import isfinite, isnan
from .logic import where as choose
from .notation import fromfunction, prod_over
from .shapes import along_axis, moveaxis


def _reduced_shape(a: Array, axes: list[int], keepdims: bool) -> list[sizes.Size]:
    return [1 if n in axes else x for n, x in enumerate(a._sizes) if keepdims or n not in axes]


def _reduce(name: str, a: Array, axis: Axes, keepdims: bool) -> Array:
    axes = sorted(as_axes(axis, a._sizes))
    if not axes:
        return a
    shape = _reduced_shape(a, axes, keepdims)
    return primitives.nn_op(name, [a], shape, axes=axes, keep_dims=bool(keepdims))


def _masked(a: Array, where: ArrayLike | None, otherwise: ArrayLike) -> Array:
    return a if where is None else choose(primitives.broadcast(lift(where), a._sizes), a, otherwise)


def _as_averaged(a: ArrayLike, dtype: DTypeLike | None) -> Array:
    return as_float(a if dtype is None else cast(lift(a), as_dtype(dtype)))


def _count(a: Array, axis: Axes, keepdims: bool, where: ArrayLike | None) -> Array | int:
    if where is not None:
        return sum(primitives.broadcast(as_bool(where), a._sizes), axis, keepdims=keepdims)
    return as_extent(sizes.product(a._sizes[n] for n in as_axes(axis, a._sizes)))


@operation
def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    a = _masked(as_accumulator(a, dtype), where, False)
    return any(a, axis, keepdims=keepdims) if a.dtype == bool else _reduce("sum", a, axis, keepdims)


@operation
def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    x = _masked(as_accumulator(a, dtype), where, True)
    axes = as_axes(axis, x._sizes)
    last = moveaxis(x, axes, range(-len(axes), 0))
    kept, factors = last.shape[: x.ndim - len(axes)], last.shape[x.ndim - len(axes) :]
    product = fromfunction(lambda *i: prod_over(lambda *k: last[i + k], factors), kept)
    return primitives.reshape(cast(product, x.dtype, x._weak), _reduced_shape(x, axes, keepdims))


@operation
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    a = _as_averaged(a, dtype)
    if where is None:
        return _reduce("mean", a, axis, keepdims)
    return sum(a, axis, keepdims=keepdims, where=where) / _count(a, axis, keepdims, where)


def centre(a: Array, axis: Axes, where: ArrayLike | None = None) -> Array:
    """`a` less its mean. A second pass takes out that mean's rounding, so a constant gives 0."""
    rough = mean(a, axis, keepdims=True, where=where)
    error = elementwise("nn.stop_gradient", mean(a - rough, axis, keepdims=True, where=where))
    return a - (rough + error)


@operation
def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    a = _as_averaged(a, dtype)
    squares = squared_magnitude(_masked(centre(a, axis, where), where, 0))
    if where is None and ddof == 0:
        return mean(squares, axis, keepdims=keepdims)
    return sum(squares, axis, keepdims=keepdims) / maximum(
        _count(a, axis, keepdims, where) - ddof, 0
    )


@operation
def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    where: ArrayLike | None = None,
) -> Array:
    return sqrt(var(a, axis, dtype, ddof=ddof, keepdims=keepdims, where=where))


@operation
def average(
    a: ArrayLike, axis: Axes = None, weights: ArrayLike | None = None, *, keepdims: bool = False
) -> Array:
    if weights is None:
        return mean(a, axis, keepdims=keepdims)
    a, weights = floats(a, weights)
    if not sizes.may_equal_shapes(weights._sizes, a._sizes):
        axes = as_axes(axis, a._sizes)
        if not sizes.may_equal_shapes(weights._sizes, tuple(a._sizes[n] for n in axes)):
            raise ShapeError(
                f"weights {weights._describe()} fit neither {a._describe()} nor its axes {axes}"
            )
        padded = primitives.reshape(weights, weights._sizes + (1,) * (a.ndim - len(axes)))
        weights = moveaxis(padded, range(len(axes)), axes)
    weights = primitives.broadcast(weights, a._sizes)
    return sum(a * weights, axis, keepdims=keepdims) / sum(weights, axis, keepdims=keepdims)


def _require_elements(name: str, a: Array, axis: Axes) -> None:
    for n in as_axes(axis, a._sizes):
        message = f"{name} needs an element, but axis {n} of {a._describe()} is empty"
        sizes.require_non_negative(a._sizes[n] - 1, message)


def _extreme(
    name: str,
    a: Array,
    axis: Axes,
    keepdims: bool,
    initial: ArrayLike | None,
    where: ArrayLike | None,
) -> Array:
    if initial is not None:
        start = cast(lift(initial), a.dtype, a._weak)
        found = _unchecked_extreme(name, _masked(a, where, start), axis, keepdims)
        return choose(found < start if name == "max" else found > start, start, found)
    if where is not None:
        raise ShapeError(f"{name} with where needs initial, for when no element is chosen")
    _require_elements(name, a, axis)
    return _unchecked_extreme(name, a, axis, keepdims)


def _unchecked_extreme(name: str, a: Array, axis: Axes, keepdims: bool) -> Array:
    return from_signed_keys(_reduce(name, signed_keys(a), axis, keepdims), a)


@operation
def max(
    a: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike | None = None,
) -> Array:
    """Ties share the gradient evenly."""
    return _extreme("max", lift(a), axis, keepdims, initial, where)


@operation
def min(
    a: ArrayLike,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike | None = None,
) -> Array:
    """Ties share the gradient evenly."""
    return _extreme("min", lift(a), axis, keepdims, initial, where)


@operation
def ptp(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return max(a, axis, keepdims=keepdims) - min(a, axis, keepdims=keepdims)


@operation
def any(
    a: ArrayLike, axis: Axes = None, *, keepdims: bool = False, where: ArrayLike | None = None
) -> Array:
    return _unchecked_extreme("max", _masked(as_bool(a), where, False), axis, keepdims)


@operation
def all(
    a: ArrayLike, axis: Axes = None, *, keepdims: bool = False, where: ArrayLike | None = None
) -> Array:
    return _unchecked_extreme("min", _masked(as_bool(a), where, True), axis, keepdims)


@operation
def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return sum(as_bool(a), axis, keepdims=keepdims)


@operation
def argmax(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Array:
    a = lift(a)
    _require_elements("argmax", a, axis)
    x, along = along_axis(signed_keys(a), axis)
    found = primitives.nn_op("argmax", [x], replaced(x._sizes, along), dtypes.INT64, axis=along)
    return primitives.reshape(found, _reduced_shape(a, as_axes(axis, a._sizes), keepdims))


def reversed_order(a: Array) -> Array:
    return -a if dtypes.is_float(a.dtype) else ~a


@operation
def argmin(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Array:
    _require_elements("argmin", lift(a), axis)
    return argmax(reversed_order(lift(a)), axis, keepdims=keepdims)


@operation
def nansum(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return sum(a, axis, keepdims=keepdims, where=~isnan(a))


@operation
def nanmean(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return mean(a, axis, keepdims=keepdims, where=~isnan(a))


def _without_nan(name: str, a: Array, axis: Axes, keepdims: bool) -> Array:
    if not dtypes.is_float(a.dtype):
        return _extreme(name, a, axis, keepdims, None, None)
    found = _extreme(name, a, axis, keepdims, -np.inf if name == "max" else np.inf, ~isnan(a))
    return choose(all(isnan(a), axis, keepdims=keepdims), np.nan, found)


@operation
def nanmax(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _without_nan("max", lift(a), axis, keepdims)


@operation
def nanmin(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return _without_nan("min", lift(a), axis, keepdims)


@operation
def logsumexp(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """`log(sum(exp(a)))`, without overflow."""
    a = as_float(a)
    peak = _reduce("max", elementwise("nn.stop_gradient", a), axis, keepdims=True)
    peak = choose(isfinite(peak), peak, 0)
    total = log(sum(exp(a - peak), axis, keepdims=keepdims))
    return total + primitives.reshape(peak, total._sizes)


@operation
def diff(
    a: ArrayLike,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    a, axis = along_axis(a, axis)
    if n and (prepend is not None or append is not None):
        parts = [lift(x) for x in (prepend, a, append) if x is not None]
        edge = replaced(a._sizes, axis, 1)
        a = concatenate([x if x.ndim else primitives.broadcast(x, edge) for x in parts], axis)
    if n < 0:
        raise ShapeError(f"diff has the negative order {n}")
    for _ in range(n):
        count = sizes.largest(a._sizes[axis] - 1, 0)
        later = primitives.slice_along(a, axis, a._sizes[axis] - count, count)
        earlier = primitives.slice_along(a, axis, 0, count)
        a = later != earlier if a.dtype == bool else later - earlier
    return a


@operation
def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1
) -> Array:
    y = moveaxis(y, axis, -1)
    widths = dx if x is None else diff(x if lift(x).ndim == 1 else moveaxis(x, axis, -1))
    return sum((y[..., 1:] + y[..., :-1]) / 2 * widths, -1)
