"""What a NumPy index selects: a strided slice, and then a gather along one merged axis."""

from collections.abc import Sequence

import numpy as np

from .._tracing import dtypes, primitives, sizes
from .._tracing.arguments import as_size
from .._tracing.array import Array, as_extent
from .._tracing.constants import Constant, lift
from .._tracing.conversion import as_int64
from .._tracing.errors import BoundsError, TraceError
from .._tracing.sizes import Shape, Size
from .logic import where


def from_front(position: Size, extent: Size) -> Size:
    return position - extent * sizes.clamp(position, -1, 0)


def _out_of_range(x: Array, axis: int) -> str:
    return f"index {{0}} is out of range for axis {axis} of {x._describe()}, with extent {{1}}"


def checked_position(index: object, x: Array, axis: int) -> Size:
    position, extent = as_size(index), x._sizes[axis]
    slack = sizes.smallest(position + extent, extent - 1 - position)
    sizes.require_non_negative(slack, _out_of_range(x, axis), position, extent, error=BoundsError)
    return from_front(position, extent)


def checked_positions(indices: object, x: Array, axis: int) -> Array:
    """Returns i64 positions that count from the front."""
    positions, extent = as_int64(indices), x._sizes[axis]
    known = positions._known()
    if known is not None and isinstance(extent, int):
        for position in (known.min(), known.max()) if known.size else ():
            checked_position(position, x, axis)
        return Constant(np.where(known < 0, known + extent, known))
    wrapped = positions + as_extent(extent)
    positions = where((positions < 0) & (wrapped >= 0), wrapped, positions)
    return primitives.check_range(positions, extent, _out_of_range(x, axis))


def _resolve_slice(part: slice, extent: Size) -> tuple[Size, Size, int]:
    """Returns the offset, count and stride."""
    step = 1 if part.step is None else as_size(part.step)
    if not isinstance(step, int) or step == 0:
        raise BoundsError("the step of a slice must be known while tracing, and not zero")
    low, high = (0, extent) if step > 0 else (-1, extent - 1)

    def bound(given: object, default: Size) -> Size:
        if given is None:
            return default
        return sizes.clamp(from_front(as_size(given), extent), low, high)

    start, stop = (
        bound(part.start, low if step > 0 else high),
        bound(part.stop, high if step > 0 else low),
    )
    if extent in (0, start):
        return 0, 0, 1
    distance = stop - start if step > 0 else start - stop
    count = sizes.largest(sizes.quotient(distance + abs(step) - 1, abs(step)), 0)
    return sizes.largest(start, 0), count, step


def _as_part(part: object) -> object:
    if part is None or part is Ellipsis or isinstance(part, slice):
        return part
    array = lift(part)
    if array.dtype == dtypes.BOOL and (array._known() is None or not array.ndim):
        raise TraceError(
            f"the mask {array._describe()} must have an axis and be known while tracing, since it "
            "decides the result's shape; use where"
        )
    return array if array.dtype == dtypes.BOOL or array.ndim else as_size(array)


def _axes_taken(part: object) -> int:
    if isinstance(part, Array) and part.dtype == dtypes.BOOL:
        return part.ndim
    return int(part is not None and part is not Ellipsis)


def _expand(x: Array, parts: Sequence[object]) -> list[object]:
    """Replaces the ellipsis with slices, and masks with positions."""
    spare = x.ndim - sum(map(_axes_taken, parts))
    ellipses = sum(part is Ellipsis for part in parts)
    if spare < 0 or ellipses > 1:
        raise BoundsError(f"too many indices for {x._describe()}")
    expanded: list[object] = []
    for part in parts if ellipses else (*parts, Ellipsis):
        if part is Ellipsis:
            expanded += [slice(None)] * spare
        elif isinstance(part, Array) and part.dtype == dtypes.BOOL:
            axis = sum(map(_axes_taken, expanded))
            message = f"the mask {part._describe()} does not fit {x._describe()} at axis {axis}"
            for ours, theirs in zip(part._sizes, x._sizes[axis:], strict=False):
                sizes.require_non_negative(
                    sizes.smallest(ours - theirs, theirs - ours), message, error=BoundsError
                )
            expanded += map(Constant, np.nonzero(np.asarray(part)))
        else:
            expanded.append(part)
    return expanded


class Selection:
    """The elements of `x` that `index` names.

    The slice keeps whole each axis that an array indexes. Those axes are then moved together, to
    where NumPy puts their result, and merged into one: the table's axis `axis`, which `positions`
    index. Without such arrays `positions` is None and the table is the slice.
    """

    def __init__(self, x: Array, index: object) -> None:
        parts = [_as_part(part) for part in (index if isinstance(index, tuple) else (index,))]
        self.x = x
        self._slice: list[tuple[Size, Size, int]] = []
        self._dropped: list[int] = []
        view: list[Size] = []
        arrays: dict[int, Array] = {}
        for part in _expand(x, parts):
            axis = len(self._slice)
            if part is None:
                view.append(1)
            elif isinstance(part, slice):
                self._slice.append(_resolve_slice(part, x._sizes[axis]))
                view.append(self._slice[-1][1])
            elif isinstance(part, Array):
                arrays[len(view)] = checked_positions(part, x, axis)
                self._slice.append((0, x._sizes[axis], 1))
                view.append(x._sizes[axis])
            else:
                self._slice.append((checked_position(as_extent(part), x, axis), 1, 1))  # type: ignore[arg-type]
                self._dropped.append(axis)
        self._view = tuple(view)

        # NumPy counts integers too when it asks whether the index arrays stand side by side.
        places = [n for n, x in enumerate(parts) if isinstance(x, Array | int | sizes.Symbolic)]
        self.axis = min(arrays) if arrays and places[-1] - places[0] < len(places) else 0
        others = [axis for axis in range(len(view)) if axis not in arrays]
        self._order = [*others[: self.axis], *arrays, *others[self.axis :]]
        self.positions = self._merge(arrays)
        before, after = (
            [view[n] for n in others[: self.axis]],
            [view[n] for n in others[self.axis :]],
        )
        merged = [sizes.product(view[axis] for axis in arrays)] if arrays else []
        self.table_shape: Shape = (*before, *merged, *after)
        chosen = () if self.positions is None else self.positions._sizes
        self.shape: Shape = (*before, *chosen, *after)

    def _merge(self, arrays: dict[int, Array]) -> Array | None:
        merged = None
        if arrays:
            primitives.broadcast_shapes(*(x._sizes for x in arrays.values()))
        for axis, positions in arrays.items():
            merged = (
                positions if merged is None else merged * as_extent(self._view[axis]) + positions
            )
        return merged

    def _columns(self) -> tuple[list[Size], list[Size], list[int]]:
        rows = self._slice
        return [row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows]

    def table(self) -> Array:
        view = primitives.extract_slice(self.x, *self._columns(), self._dropped)
        view = primitives.transpose(primitives.reshape(view, self._view), self._order)
        return primitives.reshape(view, self.table_shape)

    def with_table(self, table: Array) -> Array:
        """Returns `x` with `table` put back in its place."""
        moved = primitives.reshape(table, [self._view[axis] for axis in self._order])
        view = primitives.transpose(moved, [self._order.index(n) for n in range(moved.ndim)])
        offsets, counts, strides = self._columns()
        kept = [count for axis, count in enumerate(counts) if axis not in self._dropped]
        part = primitives.reshape(view, kept)
        return primitives.insert_slice(self.x, part, offsets, counts, strides)

    def read(self) -> Array:
        if self.positions is None:
            return self.table()
        return primitives.gather(self.table(), self.positions, self.axis)
