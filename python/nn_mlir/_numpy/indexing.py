"""Reading and updating by index."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from .._tracing import dtypes, primitives, sizes
from .._tracing.arguments import as_shape, as_size
from .._tracing.array import Array, ArrayLike, as_extent
from .._tracing.constants import lift
from .._tracing.conversion import as_int64, cast, from_signed_keys, signed_keys
from .._tracing.elements import Element
from .._tracing.entry import operation
from .._tracing.errors import BoundsError, ShapeError, TraceError
from .._tracing.primitives import gather, replaced, scatter_add
from .._transforms.control_flow import fori_loop
from . import arithmetic
from .joining import concatenate
from .logic import where
from .notation import read_element, read_filled
from .selection import Selection, checked_positions, from_front
from .shapes import along_axis, moveaxis, ravel

_FEW_ROWS = 8


def last_writers(positions: Array, extent: sizes.Size) -> Array:
    """For each place, one more than the number of the last update that names it, or 0."""
    positions = ravel(positions)
    numbers = primitives.iota(positions._sizes) + 1
    return arithmetic.maximum(primitives.scatter("max", numbers, positions, (extent,), 0), 0)


def gather_along(x: Array, axis: int, index: Array) -> Array:
    """`index` has the shape of `x`, but for `axis`."""
    last = x.ndim - 1
    rows, places = moveaxis(x, axis, last), moveaxis(index, axis, last)
    return moveaxis(gather(rows, places, last, last), last, axis)


def _as_update(values: ArrayLike, x: Array, shape: sizes.Shape) -> Array:
    update = lift(values)
    if dtypes.is_float(update.dtype) and not dtypes.is_float(x.dtype):
        raise TraceError(f"{x._describe()} cannot hold {update._describe()}; use astype")
    while update.ndim > len(shape) and update._sizes[0] == 1:
        update = update[0]
    return primitives.broadcast(cast(update, x.dtype, x._weak), shape)


def _names_few_rows(selection: Selection) -> bool:
    """Writing those one by one touches no others, so a loop over a table stays linear."""
    if selection.positions is None or 0 in selection.shape:
        return False
    count, extent = sizes.product(selection.positions._sizes), selection.table_shape[selection.axis]
    is_long = not isinstance(extent, int) or extent > _FEW_ROWS**2
    return isinstance(count, int) and count <= _FEW_ROWS and is_long


def _update_in_turn(
    selection: Selection, update: Array, combine: Callable[[Array, Array], Array]
) -> Array:
    """Repeated indices see each other's results."""
    assert selection.positions is not None
    positions, before = ravel(selection.positions), (slice(None),) * selection.axis
    shape = replaced(selection.table_shape, selection.axis, *positions._sizes)
    rows = primitives.reshape(update, shape)

    def step(number: ArrayLike, table: Array) -> Array:
        place = table.at[(*before, positions[number])]
        return place.set(combine(place.get(), rows[(*before, number)]))

    table = selection.table()
    if not _names_few_rows(selection):
        return selection.with_table(fori_loop(0, positions.size, step, table))
    for number in range(positions.size):
        table = step(number, table)
    return selection.with_table(table)


@dataclass
class Place:
    """`at(x)[index]`. Each update returns a new array, and broadcasts its values to `x[index]`."""

    _x: ArrayLike
    _index: object

    @operation
    def get(self, *, fill_value: ArrayLike | None = None) -> Array:
        """`x[index]`.

        With `fill_value`, `index` has an integer or an array of them for each axis, and a place
        outside `x`, a negative one too, gives that value instead of an error.
        """
        x = lift(self._x)
        parts = self._index if isinstance(self._index, tuple) else (self._index,)
        if any(isinstance(part, Element) for part in parts):
            return read_element(x, parts, fill_value)
        if fill_value is None:
            return Selection(x, self._index).read()
        return read_filled(x, parts, fill_value, lambda safe: x[tuple(safe)])

    @operation
    def set(self, values: ArrayLike, *, unique_indices: bool = False) -> Array:
        """Where indices repeat, the last wins."""
        if (masked := self._under_mask(lambda _, new: new, values)) is not None:
            return masked
        selection = Selection(lift(self._x), self._index)
        is_uniform = lift(values).ndim == 0
        update = _as_update(values, selection.x, selection.shape)
        if selection.positions is None:
            return selection.with_table(update)
        if 0 in selection.shape:
            return selection.x
        if _names_few_rows(selection):
            return _update_in_turn(selection, update, lambda _, new: new)
        axis, shape = selection.axis, selection.table_shape
        writers = last_writers(selection.positions, shape[axis])
        if is_uniform:
            chosen = _as_update(values, selection.x, ())
        else:
            count = sizes.product(selection.positions._sizes)
            # Entry 0 serves the places that no update names, even if there are no updates.
            rows = primitives.reshape(update, replaced(shape, axis, count))
            none = [0] * len(shape)
            rows = primitives.pad(
                rows, replaced(none, axis, 1), none, primitives.number(0, rows.dtype)
            )
            chosen = gather(rows, writers, axis)
        is_written = primitives.reshape(writers > 0, replaced([1] * len(shape), axis, shape[axis]))
        return selection.with_table(where(is_written, chosen, selection.table()))

    @operation
    def add(self, values: ArrayLike, *, unique_indices: bool = False) -> Array:
        """Where indices repeat, all their values are added, as by `numpy.add.at`."""
        if (masked := self._under_mask(arithmetic.add, values)) is not None:
            return masked
        selection = Selection(lift(self._x), self._index)
        update = _as_update(values, selection.x, selection.shape)
        if _names_few_rows(selection):
            return _update_in_turn(selection, update, arithmetic.add)
        if selection.positions is not None:
            counted = cast(update, dtypes.INT64) if update.dtype == bool else update
            totals = scatter_add(
                counted, selection.positions, selection.table_shape, selection.axis
            )
            update = cast(totals, update.dtype, update._weak)
        return selection.with_table(selection.table() + update)

    @operation
    def subtract(self, values: ArrayLike, *, unique_indices: bool = False) -> Array:
        x = lift(self._x)
        return self.add(-_as_update(values, x, lift(values)._sizes))

    def multiply(self, values: ArrayLike, *, unique_indices: bool = False) -> Array:
        return self._combine(arithmetic.multiply, values, unique_indices)

    def divide(self, values: ArrayLike, *, unique_indices: bool = False) -> Array:
        return self._combine(arithmetic.divide, values, unique_indices)

    def min(self, values: ArrayLike, *, unique_indices: bool = False) -> Array:
        """Ties share the gradient evenly."""
        return self._extreme("min", arithmetic.minimum, values)

    def max(self, values: ArrayLike, *, unique_indices: bool = False) -> Array:
        """Ties share the gradient evenly."""
        return self._extreme("max", arithmetic.maximum, values)

    @operation
    def _extreme(
        self, kind: str, combine: Callable[[Array, Array], Array], values: ArrayLike
    ) -> Array:
        if (masked := self._under_mask(combine, values)) is not None:
            return masked
        selection = Selection(lift(self._x), self._index)
        update = _as_update(values, selection.x, selection.shape)
        table, axis = selection.table(), selection.axis
        if selection.positions is None:
            return selection.with_table(combine(table, update))
        # The table's own rows compete too.
        positions, extent = ravel(selection.positions), table._sizes[axis]
        rows = primitives.reshape(update, replaced(table._sizes, axis, *positions._sizes))
        keys = signed_keys(concatenate([table, rows], axis))
        places = concatenate([primitives.iota([extent]), positions])
        best = primitives.scatter(kind, keys, places, table._sizes, axis)
        return selection.with_table(from_signed_keys(best, table))

    @operation
    def _combine(
        self, combine: Callable[[Array, Array], Array], values: ArrayLike, is_unique: bool
    ) -> Array:
        if (masked := self._under_mask(combine, values)) is not None:
            return masked
        selection = Selection(lift(self._x), self._index)
        update = _as_update(values, selection.x, selection.shape)
        if selection.positions is None or is_unique:
            return self.set(combine(selection.read(), update), unique_indices=True)
        return selection.x if 0 in selection.shape else _update_in_turn(selection, update, combine)

    def _under_mask(
        self, combine: Callable[[Array, Array], Array], values: ArrayLike
    ) -> Array | None:
        """A traced mask has no positions, but one value can still be applied under it."""
        x, mask = lift(self._x), self._index
        if not isinstance(mask, Array) or mask.dtype != bool or lift(values).ndim:
            return None
        if not sizes.may_equal_shapes(mask._sizes, x._sizes[: mask.ndim]):
            raise BoundsError(f"the mask {mask._describe()} does not fit {x._describe()}")
        mask = primitives.reshape(mask, mask._sizes + (1,) * (x.ndim - mask.ndim))
        return where(mask, _as_update(combine(x, _as_update(values, x, ())), x, x._sizes), x)


@dataclass
class Indexer:
    _x: ArrayLike

    def __getitem__(self, index: object) -> Place:
        return Place(self._x, index)


def at(x: ArrayLike) -> Indexer:
    """`at(x)[index].set(v)` is `x.at[index].set(v)`, and also takes a NumPy array.

    Besides `set` there are `add`, `subtract`, `multiply`, `divide`, `min`, `max` and `get`.
    """
    return Indexer(x)


@operation
def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, *, mode: str = "raise"
) -> Array:
    """`mode` says what an index out of range does: "raise", "wrap" or "clip"."""
    a, axis = along_axis(a, axis)
    positions, extent = as_int64(indices), as_extent(a._sizes[axis])
    if mode == "raise":
        return gather(a, checked_positions(positions, a, axis), axis)
    if mode not in ("wrap", "clip"):
        raise ShapeError(f"take has no mode {mode!r}")
    return gather(a, positions % extent if mode == "wrap" else positions.clip(0, extent - 1), axis)


@operation
def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    a, axis = along_axis(arr, axis)
    positions = checked_positions(indices, a, axis)
    if positions.ndim != a.ndim:
        raise ShapeError(f"indices {positions._describe()} need as many axes as {a._describe()}")
    a, positions = moveaxis(a, axis, -1), moveaxis(positions, axis, -1)
    batch = primitives.broadcast_shapes(a._sizes[:-1], positions._sizes[:-1])
    a, positions = (primitives.broadcast(x, batch + x._sizes[-1:]) for x in (a, positions))
    return moveaxis(gather(a, positions, len(batch), len(batch)), -1, axis)


def _clamped_starts(x: Array, starts: Sequence[object], shape: sizes.Shape) -> list[sizes.Size]:
    message = f"a slice of shape {sizes.describe(shape)} does not fit {x._describe()}"
    if len(shape) != x.ndim or len(starts) != x.ndim:
        raise ShapeError(f"{message} with {len(starts)} start indices")
    offsets = []
    for start, count, extent in zip(starts, shape, x._sizes, strict=True):
        sizes.require_non_negative(extent - count, message)
        offsets.append(sizes.clamp(from_front(as_size(start), extent), 0, extent - count))
    return offsets


@operation
def dynamic_slice(
    operand: ArrayLike, start_indices: Sequence[int | Array], slice_sizes: Sequence[int]
) -> Array:
    """A slice of a fixed shape from a traced start, which is clamped so that the slice fits."""
    x, shape = lift(operand), as_shape(slice_sizes)
    return primitives.extract_slice(x, _clamped_starts(x, start_indices, shape), shape)


@operation
def dynamic_update_slice(
    operand: ArrayLike, update: ArrayLike, start_indices: Sequence[int | Array]
) -> Array:
    """Returns `operand` with `update` at a start that is clamped as in `dynamic_slice`."""
    x, shape = lift(operand), lift(update)._sizes
    offsets = _clamped_starts(x, start_indices, shape)
    return primitives.insert_slice(x, _as_update(update, x, shape), offsets, shape)


@operation
def one_hot(
    x: ArrayLike, num_classes: int, *, dtype: DTypeLike = np.float32, axis: int = -1
) -> Array:
    """A label outside [0, num_classes) gives a row of zeros."""
    labels = as_int64(x, "a label")
    rows = labels[..., None] == primitives.iota(as_shape(num_classes))
    return moveaxis(rows.astype(dtype), -1, axis)


@operation
def bincount(x: ArrayLike, weights: ArrayLike | None = None, *, length: int) -> Array:
    """Unlike NumPy's, it needs the result's `length`. A larger value in `x` is an error."""
    positions = as_int64(x)
    update = lift(1 if weights is None else weights)
    update = cast(update, update.dtype if dtypes.is_float(update.dtype) else dtypes.INT64)
    return scatter_add(
        primitives.broadcast(update, positions._sizes), positions, as_shape(length), 0
    )


@operation
def unravel_index(indices: ArrayLike, shape: Sequence[int]) -> tuple[Array, ...]:
    extents = as_shape(shape)
    message = f"index {{0}} is out of range for shape {sizes.describe(extents)}"
    flat = primitives.check_range(as_int64(indices), sizes.product(extents), message)
    return tuple(
        flat // as_extent(sizes.product(extents[axis + 1 :])) % as_extent(extent)
        for axis, extent in enumerate(extents)
    )
