"""Sorting, searching and order statistics."""

import numpy as np

from .._tracing import dtypes, primitives, sizes
from .._tracing.arguments import as_axes, as_size
from .._tracing.array import Array, ArrayLike, Axes, as_extent
from .._tracing.constants import lift
from .._tracing.conversion import as_float, cast, floats, promote, signed_keys
from .._tracing.entry import operation
from .._tracing.errors import ShapeError
from .._tracing.pairs import refuse_complex
from .._transforms.control_flow import fori_loop
from .arithmetic import clip, floor, minimum
from .indexing import gather_along
from .logic import isnan, where
from .shapes import along_axis, expand_dims, moveaxis, ravel

_MOST_BITS = 48


def _precedes(x: Array, y: Array) -> Array:
    """NaN sorts last."""
    return (x < y) | (isnan(y) & ~isnan(x))


def _bit_length(number: sizes.Size) -> int | Array:
    if isinstance(number, int):
        return max(number, 0).bit_length()
    return ((1 << primitives.iota([_MOST_BITS])) <= as_extent(number)).sum()


def first_in_order(a: Array, axis: int, count: sizes.Size, descending: bool) -> Array:
    """The first `count` positions that a stable sort gives."""
    refuse_complex("a sort", [a])
    return primitives.result(
        "nn.argsort",
        [signed_keys(a)._value(), *sizes.dynamic_values([count])],
        primitives.replaced(a._sizes, axis, count),
        dtypes.INT64,
        axis=axis,
        descending=bool(descending),
    )


@operation
def argsort(
    a: ArrayLike, axis: int | None = -1, *, stable: bool = True, descending: bool = False
) -> Array:
    """It is always stable."""
    a, axis = along_axis(a, axis)
    return first_in_order(a, axis, a._sizes[axis], descending)


@operation
def sort(
    a: ArrayLike, axis: int | None = -1, *, stable: bool = True, descending: bool = False
) -> Array:
    a, axis = along_axis(a, axis)
    return gather_along(a, axis, argsort(a, axis, descending=descending))


@operation
def top_k(operand: ArrayLike, k: int) -> tuple[Array, Array]:
    """The `k` largest along the last axis, from the top, and their positions."""
    x, axis = along_axis(operand, -1)
    slack = sizes.smallest(as_size(k), x._sizes[axis] - as_size(k))
    sizes.require_non_negative(slack, f"top_k cannot take {k} from each row of {x._describe()}")
    order = first_in_order(x, axis, as_size(k), descending=True)
    return gather_along(x, axis, order), order


@operation
def quantile(a: ArrayLike, q: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """Interpolates linearly. A `q` outside [0, 1] is an error, or NaN if it is traced."""
    a, q = as_float(a), cast(lift(q), dtypes.FLOAT64)
    known = q._known()
    if known is not None and not ((known >= 0) & (known <= 1)).all():
        raise ShapeError(f"a quantile must lie in [0, 1], but is {known}")
    axes = as_axes(axis, a._sizes)
    rows = moveaxis(a, axes, range(len(axes)))
    count, kept = sizes.product(rows._sizes[: len(axes)]), rows._sizes[len(axes) :]
    ordered, last = sort(primitives.reshape(rows, (count, *kept)), 0), as_extent(count - 1)
    place = where((q >= 0) & (q <= 1), q, np.nan) * last
    below = cast(floor(place), dtypes.INT64)
    fraction = cast(expand_dims(place - below, range(-len(kept), 0)), a.dtype, a._weak)
    low, high = ordered[below], ordered[minimum(below + 1, last)]
    between = where(fraction == 0, low, low * (1 - fraction) + high * fraction)
    result = where(isnan(ordered[-1]), np.nan, between)
    return expand_dims(result, [q.ndim + n for n in axes]) if keepdims else result


@operation
def percentile(a: ArrayLike, q: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    known = lift(q)._known()
    return quantile(a, (lift(q) if known is None else known) / 100, axis, keepdims=keepdims)


def median(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    return quantile(a, 0.5, axis, keepdims=keepdims)


@operation
def searchsorted(a: ArrayLike, v: ArrayLike, side: str = "left") -> Array:
    table, keys = promote(a, v)
    if table.ndim != 1 or side not in ("left", "right"):
        raise ShapeError(f'searchsorted needs a vector and "left" or "right": {table._describe()}')
    bits, count = _bit_length(table._sizes[0]), table.shape[0]

    def try_next_bit(round: Array, passed: Array) -> Array:
        more = passed + (1 << (bits - 1 - round))
        entry = primitives.gather(table, minimum(more, count) - 1, 0)
        is_before = _precedes(entry, keys) if side == "left" else ~_precedes(keys, entry)
        return where(is_before & (more <= count), more, passed)

    start = primitives.filled(0, keys._sizes, dtypes.INT64)
    return start if table._sizes == (0,) else fori_loop(0, bits, try_next_bit, start)


@operation
def isin(element: ArrayLike, test_elements: ArrayLike) -> Array:
    """Compares all pairs."""
    return (expand_dims(element, -1) == ravel(test_elements)).any(-1)


@operation
def interp(x: ArrayLike, xp: ArrayLike, fp: ArrayLike) -> Array:
    """`xp` increases strictly, and has at least two points."""
    x, xp, fp = floats(x, xp, fp)
    message = f"interp needs two or more points, but got {xp._describe()} and {fp._describe()}"
    if xp.ndim != 1 or fp.ndim != 1:
        raise ShapeError(message)
    sizes.require_equal(xp._sizes[0], fp._sizes[0], message)
    sizes.require_non_negative(xp._sizes[0] - 2, message)
    upper = clip(searchsorted(xp, x, "right"), 1, xp.shape[0] - 1)
    fraction = (x - xp[upper - 1]) / (xp[upper] - xp[upper - 1])
    fraction = where(fraction < 0, 0, where(fraction > 1, 1, fraction))
    return fp[upper - 1] * (1 - fraction) + fp[upper] * fraction
