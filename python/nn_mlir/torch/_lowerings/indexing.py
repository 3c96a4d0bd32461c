"""Gathers and scatters. An index out of range fails the call.

As in eager, only `index`, `index_put`, `index_fill`, `take` and `put` count negative ones from the
end.
"""

from collections.abc import Sequence

import numpy as np

import nn_mlir as nn

from ..._numpy.indexing import gather_along, last_writers
from ..._numpy.selection import Selection, checked_positions
from ..._tracing import dtypes, primitives, sizes
from ..._tracing.array import Array
from ..._tracing.conversion import as_int64
from ..._tracing.primitives import replaced
from ..._tracing.sizes import Shape
from .operands import (
    along,
    convert,
    finish,
    is_empty,
    limits_of,
    require,
    spread,
    with_derivatives_of,
)
from .pointwise import scaled
from .registry import Operand, Result, UnsupportedError, aten, lowering
from .selection import true_indices


def _checked(index: Array, x: Array, axis: int) -> Array:
    message = f"index {{0}} is out of bounds for dimension {axis} with size {{1}}"
    return primitives.check_range(as_int64(index), x._sizes[axis], message)


def _corner(x: Array, shape: Shape) -> Array:
    return primitives.extract_slice(x, [0] * x.ndim, shape)


def _on_axis(vector: Array, x: Array, axis: int) -> Array:
    return primitives.reshape(vector, replaced([1] * x.ndim, axis, x._sizes[axis]))


def _added(table: Array, axis: int, index: Array, rows: Array, batch_dims: int = 0) -> Array:
    counted = convert(rows, dtypes.INT64) if rows.dtype == bool else rows
    totals = primitives.scatter_add(counted, index, table._sizes, axis, batch_dims)
    return table + convert(totals, table.dtype)


def _rows_of_writers(rows: Array, writers: Array, axis: int) -> Array:
    if isinstance(rows._sizes[axis], int):
        return primitives.gather(rows, nn.maximum(writers - 1, 0), axis)
    # There may be no rows.
    padding = [(int(n == axis), 0) for n in range(rows.ndim)]
    return primitives.gather(nn.pad(rows, padding), writers, axis)


def _written(table: Array, axis: int, index: Array, rows: Operand) -> Array:
    """`table` with `rows`, or one value for all, at the positions `index` along `axis`.

    Of several writes to one place the last wins. As in eager, each gets that place's gradient.
    """
    if is_empty(index):
        return table
    rows = convert(rows, table.dtype)
    is_uniform, extent = not rows.ndim, table._sizes[axis]
    writers = last_writers(index, extent)
    is_written = _on_axis(writers > 0, table, axis)
    if is_uniform and (rows._known() is not None or not dtypes.is_float(rows.dtype)):
        return nn.where(is_written, rows, table)
    shape = replaced(table._sizes, axis, sizes.product(index._sizes))
    flat = primitives.broadcast(rows, shape) if is_uniform else primitives.reshape(rows, shape)
    new = (
        primitives.broadcast(rows, table._sizes)
        if is_uniform
        else _rows_of_writers(flat, writers, axis)
    )
    if dtypes.is_float(table.dtype):
        new = with_derivatives_of(
            primitives.scatter_add(flat, index.ravel(), new._sizes, axis), new
        )
    return nn.where(is_written, new, table)


def _subscript(x: Array, indices: Sequence[Array | None]) -> tuple[Array | slice, ...]:
    subscript: list[Array | slice] = []
    for index in indices:
        if index is None or index.dtype not in (bool, np.uint8):
            subscript.append(slice(None) if index is None else nn.atleast_1d(index))
            continue
        if not index.ndim:
            raise UnsupportedError("it takes a mask with no axes")
        for own, extent in zip(index._sizes, x._sizes[len(subscript) :], strict=False):
            sizes.require_equal(own, extent, "a mask has the extent {0}, where its tensor has {1}")
        subscript += true_indices(index != 0)
    return tuple(subscript)


@lowering(aten.index.Tensor, aten._unsafe_index.Tensor)
def index(out: Result, x: Array, indices: Sequence[Array | None]) -> Array:
    picked = x[_subscript(x, indices)]
    return picked if out.known_sizes is None else finish(picked, out)


def _put_under_mask(x: Array, axis: int, mask: Array, value: Array, accumulate: bool) -> Array:
    """`value` is the same for all that the mask selects."""
    after = x.ndim - axis - mask.ndim
    if value.ndim > after:
        split = value.ndim - after
        before = value.shape[: split - 1][-axis:] if axis else ()
        value = value.reshape(*before, *[1] * mask.ndim, *value.shape[split:])
    return nn.where(mask.reshape(*mask.shape, *[1] * after), x + value if accumulate else value, x)


@lowering(aten.index_put.default)
def index_put(
    out: Result, x: Array, indices: Sequence[Array | None], values: Array, accumulate: bool
) -> Array:
    values = convert(values, x.dtype)
    given = [(axis, index) for axis, index in enumerate(indices) if index is not None]
    if len(given) == 1 and given[0][1].dtype == bool:
        after = x.ndim - given[0][0] - given[0][1].ndim
        if values.ndim <= after or values._sizes[-after - 1] == 1:
            return _put_under_mask(x, *given[0], values, accumulate)
    selection = Selection(x, _subscript(x, indices))
    table, axis, positions = selection.table(), selection.axis, selection.positions
    assert positions is not None
    if not any(index.ndim for _, index in given):
        positions = positions[0]
    shape = replaced(table._sizes, axis, *positions._sizes)
    if values.ndim > len(shape):
        values = values.reshape(values.shape[values.ndim - len(shape) :])
    if accumulate:
        rows = primitives.broadcast(values, shape)
        return selection.with_table(_added(table, axis, positions, rows))
    rows = primitives.broadcast(values, shape) if values.ndim else values
    return selection.with_table(_written(table, axis, positions, rows))


@lowering(aten.take)
def take(out: Result, x: Array, index: Array) -> Array:
    return nn.take(x, index)


@lowering(aten.put)
def put(out: Result, x: Array, index: Array, source: Array, accumulate: bool) -> Array:
    table = x.ravel()
    update = _added if accumulate else _written
    return finish(update(table, 0, checked_positions(index.ravel(), table, 0), source.ravel()), out)


@lowering(aten.index_select.default)
def index_select(out: Result, x: Array, dim: int, index: Array) -> Array:
    x, axis = along(x, dim)
    return finish(primitives.gather(x, _checked(index.ravel(), x, axis), axis), out)


def _rows(x: Array, dim: int, index: Array, source: Array) -> tuple[Array, int, Array, Array]:
    x, axis = along(x, dim)
    rows = primitives.reshape(source, replaced(x._sizes, axis, sizes.product(index._sizes)))
    return x, axis, _checked(index.ravel(), x, axis), rows


@lowering(aten.index_add.default)
def index_add(out: Result, x: Array, dim: int, index: Array, source: Array, alpha: float) -> Array:
    return finish(_added(*_rows(x, dim, index, scaled(source, alpha))), out)


@lowering(aten.index_copy.default)
def index_copy(out: Result, x: Array, dim: int, index: Array, source: Array) -> Array:
    return finish(_written(*_rows(x, dim, index, source)), out)


@lowering(aten.index_fill.int_Scalar, aten.index_fill.int_Tensor)
def index_fill(out: Result, x: Array, dim: int, index: Array, value: Operand) -> Array:
    """A place that is named twice counts once in the gradient of `value`."""
    x, axis = along(x, dim)
    counts = nn.bincount(checked_positions(index.ravel(), x, axis), length=x.shape[axis])
    is_named = _on_axis(counts > 0, x, axis)
    return finish(nn.where(is_named, convert(value, x.dtype), x), out)


@lowering(aten.gather.default)
def gather(out: Result, x: Array, dim: int, index: Array) -> Array:
    if is_empty(index):
        return spread(0, out)
    (x, axis), index = along(x, dim), nn.atleast_1d(index)
    covered = _corner(x, replaced(index._sizes, axis, x._sizes[axis]))
    return finish(gather_along(covered, axis, _checked(index, x, axis)), out)


def _flat_places(x: Array, axis: int, index: Array) -> Array:
    """The positions in `x.ravel()` that a scatter along `axis` names."""
    places = convert(0, dtypes.INT64)
    for each, extent in enumerate(x.shape):
        coordinate = index if each == axis else primitives.iota(index._sizes, each)
        places = places * extent + coordinate
    return places.ravel()


def _scattered(x: Array, dim: int, index: Array, source: Operand) -> tuple[Array, Array, Array]:
    """Returns `x`, the places in it and their updates, all flat. A number stays one value."""
    (x, axis), index = along(x, dim), nn.atleast_1d(index)
    updates = convert(source, x.dtype)
    if isinstance(source, Array):
        updates = _corner(nn.atleast_1d(updates), index._sizes).ravel()
    return x.ravel(), _flat_places(x, axis, _checked(index, x, axis)), updates


@lowering(aten.scatter.src, aten.scatter.value)
def scatter(out: Result, x: Array, dim: int, index: Array, source: Operand) -> Array:
    if is_empty(index):
        return x
    table, places, updates = _scattered(x, dim, index, source)
    return finish(_written(table, 0, places, updates), out)


@lowering(aten.scatter_add.default)
def scatter_add(out: Result, x: Array, dim: int, index: Array, source: Array) -> Array:
    if is_empty(index):
        return x
    (x, axis), index = along(x, dim), nn.atleast_1d(index)
    updates = _corner(nn.atleast_1d(source), index._sizes)
    covered = replaced(index._sizes, axis, x._sizes[axis])
    last = x.ndim - 1
    table, places, rows = (
        nn.moveaxis(each, axis, last)
        for each in (_corner(x, covered), _checked(index, x, axis), updates)
    )
    totals = nn.moveaxis(_added(table, last, places, rows, last), last, axis)
    return finish(primitives.insert_slice(x, totals, [0] * x.ndim, covered), out)


def _reduced(
    table: Array, axis: int, index: Array, rows: Array, reduce: str, include_self: bool
) -> Array:
    """Combines `rows` into `table` at the positions of the vector `index` along `axis`."""
    extent, place = table.shape[axis], (*[slice(None)] * axis, index)
    counts = _on_axis(nn.bincount(index, length=extent), table, axis)
    is_kept = (counts == 0) | include_self
    if reduce in ("sum", "mean"):
        total = _added(nn.where(is_kept, table, False), axis, index, rows)
        if reduce == "sum":
            return total
        divisor = convert(counts + is_kept, table.dtype)
        return total / divisor if dtypes.is_float(table.dtype) else total // divisor
    if reduce not in ("amax", "amin"):
        raise UnsupportedError(f"it reduces by {reduce}")
    lowest, highest = limits_of(table.dtype)
    start = nn.where(is_kept, table, lowest if reduce == "amax" else highest)
    start, fixed_rows = nn.stop_gradient((start, rows))
    best = (start.at[place].max if reduce == "amax" else start.at[place].min)(fixed_rows)
    if not dtypes.is_float(table.dtype):
        return best
    # Ties share the gradient. Eager counts an equal element of `table` even if it is left out.
    stays, wins = table == best, rows == primitives.gather(best, index, axis)
    ties = _added(convert(stays, table.dtype), axis, index, convert(wins, table.dtype))
    total = _added(nn.where(stays & is_kept, table, 0), axis, index, nn.where(wins, rows, 0))
    return with_derivatives_of(total / ties, best)


@lowering(aten.scatter_reduce.two)
def scatter_reduce(
    out: Result, x: Array, dim: int, index: Array, source: Array, reduce: str, include_self: bool
) -> Array:
    if is_empty(index):
        return x
    table, places, updates = _scattered(x, dim, index, source)
    return finish(_reduced(table, 0, places, updates, reduce, include_self), out)


@lowering(aten.index_reduce)
def index_reduce(
    out: Result, x: Array, dim: int, index: Array, source: Array, reduce: str, include_self: bool
) -> Array:
    return finish(_reduced(*_rows(x, dim, index, source), reduce, include_self), out)


@lowering(aten.masked_scatter)
def masked_scatter(out: Result, x: Array, mask: Array, source: Array) -> Array:
    if out.is_empty:
        return spread(0, out)
    is_chosen = primitives.broadcast(mask, out.sizes)
    counts = nn.cumsum(is_chosen).reshape(out.shape)
    require(counts <= source.size, "masked_scatter's mask selects more than its source holds")
    if is_empty(source):
        return spread(x, out)
    taken = primitives.gather(source.ravel(), nn.clip(counts - 1, 0, source.size - 1), 0)
    return nn.where(is_chosen, taken, x)
