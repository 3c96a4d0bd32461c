"""Padding. Circular padding arrives as copies of slices."""

from collections.abc import Callable, Sequence

import nn_mlir as nn
from nn_mlir import Array

from ..._tracing import sizes
from ..._tracing.arguments import as_size
from ..._tracing.array import as_extent
from .images import Table, arange, batched, take_pixels
from .registry import Result, aten, lowering


def _pairs(widths: Sequence[int]) -> list[tuple[int, int]]:
    """ATen lists the last axis first. A negative width crops."""
    return list(zip(widths[::2], widths[1::2], strict=True))[::-1]


def _at_least_0(width: int) -> int:
    return as_extent(sizes.largest(as_size(width), 0))


@lowering(aten.constant_pad_nd.default)
def constant_pad(out: Result, x: Array, widths: Sequence[int], value: float) -> Array:
    pairs = [(0, 0)] * (x.ndim - len(widths) // 2) + _pairs(widths)
    if not pairs:
        return x
    grown = [(_at_least_0(before), _at_least_0(after)) for before, after in pairs]
    kept = tuple(
        slice(_at_least_0(-before), extent - _at_least_0(-after))
        for (before, after), extent in zip(pairs, x.shape, strict=True)
    )
    return nn.pad(x[kept], grown, constant_values=value)


def _pad_from_within(
    out: Result, x: Array, widths: Sequence[int], source: Callable[[Table, int], Table]
) -> Array:
    """`source(positions, last)` moves positions into `[0, last]`."""
    x = batched(x, len(widths) // 2)
    tables = [
        source(arange(before + extent + after) - before, extent - 1)
        for (before, after), extent in zip(_pairs(widths), x.shape[2:], strict=True)
    ]
    return take_pixels(x, tables).reshape(out.shape)


@lowering(
    aten.reflection_pad1d.default, aten.reflection_pad2d.default, aten.reflection_pad3d.default
)
def reflection_pad(out: Result, x: Array, widths: Sequence[int]) -> Array:
    return _pad_from_within(out, x, widths, lambda at, last: last - abs(last - abs(at)))


@lowering(
    aten.replication_pad1d.default, aten.replication_pad2d.default, aten.replication_pad3d.default
)
def replication_pad(out: Result, x: Array, widths: Sequence[int]) -> Array:
    return _pad_from_within(out, x, widths, lambda at, last: at.clip(0, last))
