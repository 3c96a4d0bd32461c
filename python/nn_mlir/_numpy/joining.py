"""Joining, splitting, repeating and padding."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from .._tracing import primitives, sizes
from .._tracing.arguments import ShapeLike, as_axis, as_sequence, as_shape
from .._tracing.array import Array, ArrayLike, Axes, as_extent
from .._tracing.constants import lift
from .._tracing.conversion import as_int64, cast, promote
from .._tracing.entry import operation
from .._tracing.errors import ShapeError
from .._tracing.primitives import replaced
from .._tracing.sizes import Size
from .arithmetic import clip, maximum, minimum
from .creation import ndim
from .shapes import along_axis, atleast_3d, expand_dims, moveaxis, ravel, with_rank


def _shapes(arrays: Iterable[Array]) -> str:
    return ", ".join(sizes.describe(a._sizes) for a in arrays)


def _promote_all(arrays: Iterable[ArrayLike], name: str) -> list[Array]:
    parts = promote(*arrays)
    if not parts:
        raise ShapeError(f"{name} needs at least one array")
    return parts


@operation
def concatenate(arrays: Iterable[ArrayLike], axis: int | None = 0) -> Array:
    parts = _promote_all(arrays, "concatenate")
    if axis is None:
        return concatenate(map(ravel, parts))
    axis = as_axis(axis, parts[0]._sizes)
    shape = [
        sum(extents) if n == axis else primitives.common_size(extents)
        for n, extents in enumerate(zip(*(part._sizes for part in parts), strict=False))
    ]
    if None in shape or len({part.ndim for part in parts}) > 1:
        raise ShapeError(f"shapes {_shapes(parts)} cannot be concatenated along axis {axis}")
    return primitives.concatenate(parts, axis, tuple(x for x in shape if x is not None))


@operation
def stack(arrays: Iterable[ArrayLike], axis: int = 0) -> Array:
    parts = _promote_all(arrays, "stack")
    if not all(sizes.may_equal_shapes(part._sizes, parts[0]._sizes) for part in parts):
        raise ShapeError(f"stack needs arrays of one shape, but got {_shapes(parts)}")
    return concatenate([expand_dims(part, axis) for part in parts], axis)


@operation
def vstack(tup: Iterable[ArrayLike]) -> Array:
    return concatenate([with_rank(a, 2) for a in tup])


@operation
def hstack(tup: Iterable[ArrayLike]) -> Array:
    parts = [with_rank(a, 1) for a in tup]
    return concatenate(parts, int(any(part.ndim > 1 for part in parts)))


@operation
def dstack(tup: Iterable[ArrayLike]) -> Array:
    return concatenate(map(atleast_3d, tup), 2)


@operation
def column_stack(tup: Iterable[ArrayLike]) -> Array:
    return concatenate([a if a.ndim > 1 else with_rank(a, 2).T for a in map(lift, tup)], 1)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    return concatenate([arr, values], axis)


def _along(a: Array, axis: int, index: object) -> Array:
    return a[(slice(None),) * axis + (index,)]


@operation
def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    return tuple(moveaxis(x, axis, 0))


@operation
def array_split(
    ary: ArrayLike, indices_or_sections: int | Sequence[int], axis: int = 0
) -> list[Array]:
    ary, axis = along_axis(ary, axis)
    if isinstance(indices_or_sections, Iterable):
        bounds = itertools.pairwise([None, *indices_or_sections, None])
        return [_along(ary, axis, slice(*each)) for each in bounds]
    if indices_or_sections < 1:
        raise ShapeError(f"an array cannot be split into {indices_or_sections} sections")
    least = sizes.quotient(ary._sizes[axis], int(indices_or_sections))
    spare = ary._sizes[axis] - least * int(indices_or_sections)
    starts = [n * least + sizes.smallest(n, spare) for n in range(indices_or_sections + 1)]
    return [primitives.slice_along(ary, axis, a, b - a) for a, b in itertools.pairwise(starts)]


@operation
def split(ary: ArrayLike, indices_or_sections: int | Sequence[int], axis: int = 0) -> list[Array]:
    ary, axis = along_axis(ary, axis)
    if not isinstance(indices_or_sections, Iterable) and indices_or_sections > 0:
        extent, count = ary._sizes[axis], int(indices_or_sections)
        message = f"axis {axis} of {ary._describe()} has extent {{0}}, not a multiple of {count}"
        sizes.require_equal(extent, sizes.quotient(extent, count) * count, message)
    return array_split(ary, indices_or_sections, axis)


def hsplit(ary: ArrayLike, indices_or_sections: int | Sequence[int]) -> list[Array]:
    return split(ary, indices_or_sections, int(ndim(ary) > 1))


def vsplit(ary: ArrayLike, indices_or_sections: int | Sequence[int]) -> list[Array]:
    return split(ary, indices_or_sections, 0)


def _repeat_along(a: Array, axis: int, outer: Size, inner: Size) -> Array:
    extent = a._sizes[axis]
    spread = primitives.reshape(a, replaced(a._sizes, axis, 1, extent, 1))
    copies = primitives.broadcast(spread, replaced(a._sizes, axis, outer, extent, inner))
    return primitives.reshape(copies, replaced(a._sizes, axis, outer * extent * inner))


@operation
def tile(A: ArrayLike, reps: ShapeLike) -> Array:  # noqa: N803
    counts = as_shape(reps)
    result = with_rank(A, len(counts))
    for axis, count in enumerate(counts, result.ndim - len(counts)):
        result = result if count == 1 else _repeat_along(result, axis, count, 1)
    return result


@operation
def repeat(a: ArrayLike, repeats: ShapeLike, axis: int | None = None) -> Array:
    """A count for each element must be known while tracing."""
    a, axis = along_axis(a, axis)
    counts = as_shape(repeats)
    if len(counts) == 1:
        return _repeat_along(a, axis, 1, counts[0])
    if len(counts) != a._sizes[axis] or not sizes.is_static(counts):
        raise ShapeError(f"repeat needs one known count for each of axis {axis} of {a._describe()}")
    return primitives.gather(
        a, lift(np.repeat(np.arange(len(counts)), np.array(counts, int))), axis
    )


@operation
def roll(a: ArrayLike, shift: ArrayLike, axis: Axes = None) -> Array:
    a = lift(a)
    if axis is None:
        return primitives.reshape(roll(ravel(a), shift, 0), a._sizes)
    shifts, axes = as_sequence(shift), as_sequence(axis)
    count = max(len(shifts), len(axes))
    if not {len(shifts), len(axes)} <= {1, count}:
        raise ShapeError(f"roll has {len(shifts)} shifts for {len(axes)} axes")
    for step, each in itertools.islice(zip(itertools.cycle(shifts), itertools.cycle(axes)), count):
        n = as_axis(each, a._sizes)  # type: ignore[arg-type]
        extent, distance = a._sizes[n], as_int64(step, "a shift")
        if isinstance(extent, int) and distance._known() is not None:
            a = concatenate(array_split(a, [-int(distance) % max(extent, 1)], n)[::-1], n)
        else:
            sources = (primitives.iota([extent]) - distance) % maximum(as_extent(extent), 1)
            a = primitives.gather(a, sources, n)
    return a


def _padding_sources(position: Array, extent: int, mode: str) -> Array:
    if mode == "edge":
        return clip(position, 0, extent - 1)
    if mode == "wrap":
        return position % extent
    repeats_edge = int(mode == "symmetric")
    period = maximum(2 * (extent - 1 + repeats_edge), 1)
    return minimum(position % period, period - repeats_edge - position % period)


def _pairs(items: object, rank: int, name: str) -> list[list[object]]:
    """Broadcasts to a pair for each axis."""
    rows = as_sequence(items)
    pairs = [as_sequence(row) for row in rows]
    if all(pair[0] is row for pair, row in zip(pairs, rows, strict=True) if pair):
        pairs = [rows]
    if len(pairs) not in (1, rank) or any(len(pair) not in (1, 2) for pair in pairs):
        raise ShapeError(f"{name} must be a number, a pair, or {rank} pairs, but is {items}")
    return [[pair[0], pair[-1]] for pair in pairs] * (rank if len(pairs) == 1 else 1)


@operation
def pad(
    array: ArrayLike,
    pad_width: ArrayLike,
    mode: str = "constant",
    *,
    constant_values: ArrayLike = 0,
) -> Array:
    """`mode` is "constant", "edge", "reflect", "symmetric" or "wrap"."""
    a = lift(array)
    widths = [as_shape(pair) for pair in _pairs(pad_width, a.ndim, "pad_width")]
    if mode == "constant":
        return _pad_with_constants(a, widths, constant_values)
    if mode not in ("edge", "reflect", "symmetric", "wrap"):
        raise ShapeError(f"pad has no mode {mode!r}")
    for axis, (before, after) in enumerate(widths):
        extent = a._sizes[axis]
        if before or after:
            sizes.require_non_negative(
                extent - 1, f"mode {mode!r} cannot pad the empty axis {axis}"
            )
            position = primitives.iota([before + extent + after]) - as_extent(before)
            a = primitives.gather(a, _padding_sources(position, as_extent(extent), mode), axis)
    return a


def _pad_with_constants(a: Array, widths: Sequence[sizes.Shape], values: object) -> Array:
    def fill(value: object) -> Array:
        return cast(lift(value), a.dtype)

    if as_sequence(values)[0] is values:
        return primitives.pad(a, [x for x, _ in widths], [x for _, x in widths], fill(values))
    none = [0] * a.ndim
    for axis, (first, last) in enumerate(_pairs(values, a.ndim, "constant_values")):
        a = primitives.pad(a, replaced(none, axis, widths[axis][0]), none, fill(first))
        a = primitives.pad(a, none, replaced(none, axis, widths[axis][1]), fill(last))
    return a
