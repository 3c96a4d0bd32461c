"""What the rules for images share. An image is `[batch, channels, spatial...]`."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

import nn_mlir as nn
from nn_mlir import Array

from .registry import UnsupportedError

# Has an entry or a row for each output along one axis. It is NumPy's array if the extents are
# static, and otherwise a traced one, which NumPy's functions take too.
Table: TypeAlias = Any

# From this many channels on, a pixel fills a vector.
_MANY_CHANNELS = 8


def is_static(*extents: object) -> bool:
    return not any(isinstance(extent, Array) for extent in extents)


def arange(count: int) -> Table:
    return np.arange(count) if is_static(count) else nn.arange(count)


def position_dtype(extents: Sequence[int]) -> Any:
    return np.int32 if is_static(*extents) and math.prod(extents) < 2**31 else np.int64


def per_axis(numbers: Sequence[int], rank: int) -> list[int]:
    """ATen lets one number stand for every spatial axis."""
    return list(numbers) * (rank // len(numbers))


def batched(x: Array, rank: int) -> Array:
    """ATen lets an image of `rank` spatial axes lack its batch axis."""
    return x if x.ndim == rank + 2 else x[None]


def require_floats(x: Array) -> None:
    if x.dtype.kind in "biu":
        raise UnsupportedError(f"it is compiled for floats, but the input is {x.dtype}")


def widen(x: Array) -> Array:
    """Eager computes half-precision layers in float32, and rounds once."""
    require_floats(x)
    return x.astype(np.float32) if x.itemsize < 4 else x


def along(values: Table | Array, axis: int, rank: int) -> Array:
    """Shapes a vector so that it broadcasts along `axis` of `rank` axes."""
    return nn.asarray(values).reshape(values.shape[0], *[1] * (rank - axis - 1))


def flat_positions(tables: Sequence[Table], extents: Sequence[int]) -> Array:
    """Combines a table of positions for each axis into row-major ones, with the axes of all."""
    dtype = position_dtype(extents)
    positions = nn.zeros((), dtype)
    for table, extent in zip(tables, extents, strict=True):
        spread = positions.reshape(*positions.shape, *[1] * table.ndim)
        positions = spread * extent + nn.asarray(table.astype(dtype))
    return positions


def over_pixels(x: Array, transform: Callable[[Array, int], Array]) -> Array:
    """Calls `transform(image, first spatial axis)` in the layout that moves pixels fastest.

    Convolutions put channels last too, so between them the transposes cancel.
    """
    if is_static(x.shape[1]) and x.shape[1] < _MANY_CHANNELS:
        return transform(x, 2)
    return nn.moveaxis(transform(nn.moveaxis(x, 1, -1), 1), -1, 1)


def take_pixels(x: Array, tables: Sequence[Table]) -> Array:
    """`result[n, c, i, j] = x[n, c, tables[0][i], tables[1][j]]`, and likewise for any rank."""
    extents = x.shape[2:]

    def take(image: Array, first: int) -> Array:
        before, after = image.shape[:first], image.shape[first + len(extents) :]
        pixels = image.reshape(*before, math.prod(extents), *after)
        return nn.gather(pixels, flat_positions(tables, extents), first)

    return over_pixels(x, take)
