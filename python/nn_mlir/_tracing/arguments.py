"""Reads the shapes and axes that users pass."""

import operator
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from . import sizes
from .array import Array, Axes, Extent
from .conversion import as_int64
from .errors import ShapeError, TraceError
from .sizes import Shape, Size

ShapeLike: TypeAlias = int | Array | Sequence[int | Array]


def as_size(size: object) -> Size:
    """Takes an int, a dynamic extent or a traced integer."""
    if isinstance(size, Extent):
        return size.formula
    if isinstance(size, Array) and size._known() is None and size.ndim == 0:
        return sizes.number_in(as_int64(size, "a size or position")._value())
    try:
        return operator.index(size)  # type: ignore[arg-type]
    except TypeError:
        raise TraceError(f"expected an integer, but got {size!r}") from None


def as_sequence(items: object) -> list[object]:
    """One item stands for a list of one."""
    is_scalar = isinstance(items, Array | np.ndarray) and items.ndim == 0
    return list(items) if isinstance(items, Iterable) and not is_scalar else [items]


def as_shape(shape: object) -> Shape:
    result = tuple(map(as_size, as_sequence(shape)))
    for size in result:
        message = f"shape {sizes.describe(result)} has the negative extent {{0}}"
        sizes.require_non_negative(size, message, size)
    return result


def as_axis(axis: int, shape: Shape, added: int = 0) -> int:
    """Counts from the front of an array with `added` more axes than `shape`."""
    rank = len(shape) + added
    if not -rank <= operator.index(axis) < rank:
        raise ShapeError(f"axis {axis} is out of range for shape {sizes.describe(shape)}")
    return operator.index(axis) % rank


def as_axes(axes: Axes, shape: Shape, added: int = 0) -> list[int]:
    """None stands for all."""
    if axes is None:
        return list(range(len(shape)))
    result = [as_axis(axis, shape, added) for axis in as_sequence(axes)]  # type: ignore[arg-type]
    if len(set(result)) < len(result):
        raise ShapeError(f"axes {axes} name an axis of shape {sizes.describe(shape)} twice")
    return result
