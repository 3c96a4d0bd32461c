"""Pools. The dialect's own serve wherever they have the same windows."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import nn_mlir as nn
from nn_mlir import Array

from ..._tracing import syntax
from ..._tracing.inference import inferred_op
from ..._tracing.primitives import check_range, extract_slice
from .images import (
    Table,
    arange,
    batched,
    flat_positions,
    is_static,
    per_axis,
    require_floats,
    widen,
)
from .operands import with_derivatives_of
from .registry import Result, UnsupportedError, aten, lowering

# Eager gives a tie's gradient to the first maximum, as the dialect does, but to the last NaN.
_LAST_NAN = {"nn.last_nan": True}


@dataclass(frozen=True)
class _Windows:
    """A pool's windows along one axis. Eager's result gives their count."""

    extent: int
    count: int
    taps: int
    stride: int
    padding: int
    dilation: int
    ceil_mode: bool

    def positions(self) -> Table:
        """Has a row of taps for each window."""
        starts = arange(self.count) * self.stride - self.padding
        return starts[:, None] + np.arange(self.taps) * self.dilation

    def is_inside(self, margin: int = 0) -> Table:
        return (self.positions() >= -margin) & (self.positions() < self.extent + margin)

    def widths(self) -> tuple[int, int]:
        """The padding that gives at least `count` windows when rounding down."""
        if not is_static(self.extent):
            return self.padding, self.padding + (self.stride - 1) * self.ceil_mode
        return self.padding, max(int(self.positions()[-1, -1]) + 1 - self.extent, self.padding)

    def inner_positions(self) -> Table:
        """A tap in the padding repeats another of its window, which changes no maximum."""
        positions, is_inside = self.positions(), self.is_inside()
        if self.dilation == 1:
            return positions.clip(0, self.extent - 1)
        if not is_inside.any(axis=1).all():
            raise UnsupportedError("a window lies wholly in the padding")
        first = np.take_along_axis(positions, is_inside.argmax(axis=1)[:, None], axis=1)
        return np.where(is_inside, positions, first)


def _windows(
    rank: int,
    out: Result,
    x: Array,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    ceil_mode: bool,
) -> list[_Windows]:
    options = [per_axis(each, rank) for each in (kernel, stride or kernel, padding, dilation)]
    axes = zip(x.shape[2:], out.shape[-rank:], *options, strict=True)
    return [_Windows(*each, ceil_mode) for each in axes]  # type: ignore[call-arg]


def _counted(pooled: Array, out: Result, rank: int) -> Array:
    """Drops a last window that `ceil_mode` would start in the padding."""
    shape = (*pooled._sizes[:2], *out.sizes[-rank:])
    return extract_slice(pooled, [0] * pooled.ndim, shape).reshape(out.shape)


def _covering_positions(extent: int, count: int) -> Table:
    """The taps of each adaptive window. A short window repeats its last."""
    window = np.arange(count)[:, None]
    start, end = window * extent // count, -(-(window + 1) * extent // count)
    return np.minimum(start + np.arange((end - start).max()), end - 1)


def _locate_maxima(out: Result, x: Array, tables: Sequence[Table]) -> tuple[Array, Array]:
    """The maximum of each window and its position: that of the last NaN, or else the first."""
    area = math.prod(x.shape[2:])
    pixels = x.reshape(*x.shape[:2], area)
    # Both are [..., window, tap, window, tap, ...].
    positions = flat_positions(tables, x.shape[2:])
    taps = nn.gather(nn.stop_gradient(pixels), positions, 2)
    within = tuple(range(3, taps.ndim, 2))
    is_largest = taps == taps.max(within, keepdims=True)
    first = nn.where(is_largest, positions, area).min(within)
    last_nan = nn.where(taps != taps, positions, -1).max(within)
    indices = nn.where(last_nan >= 0, last_nan, first)
    values = nn.gather(pixels, indices, 2, batch_dims=2)
    return values.reshape(out.shape), indices.astype(np.int64).reshape(out.shape)


def _max_pool(
    rank: int,
    out: Sequence[Result],
    x: Array,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    ceil_mode: bool,
) -> tuple[Array, Array | None]:
    values, indices = out
    x = batched(x, rank)
    axes = _windows(rank, values, x, kernel, stride, padding, dilation, ceil_mode)
    if indices.used or x.dtype.kind in "biu" or any(a.dilation > 1 and a.taps > 1 for a in axes):
        return _locate_maxima(values, x, [axis.inner_positions() for axis in axes])
    (y,) = inferred_op(
        "max_pool",
        [x],
        window=[axis.taps for axis in axes],
        strides=[axis.stride for axis in axes],
        padding=[width for axis in axes for width in axis.widths()],
        attributes=_LAST_NAN,
    )
    return _counted(y, values, rank), None


@lowering(aten.adaptive_max_pool2d.default, aten.adaptive_max_pool3d.default)
def adaptive_max_pool(
    out: Sequence[Result], x: Array, size: Sequence[int]
) -> tuple[Array, Array | None]:
    values, indices = out
    x = batched(x, len(size))
    if indices.used or x.dtype.kind in "biu":
        return _locate_maxima(values, x, list(map(_covering_positions, x.shape[2:], size)))
    chosen = [None, None, *values.sizes[-len(size) :]]
    (y,) = inferred_op(
        "adaptive_max_pool",
        [x],
        chosen=chosen,
        windows=syntax.enum("nn.windows", "covering"),
        attributes=_LAST_NAN,
    )
    return y.reshape(values.shape), None


def _avg_pool(
    rank: int,
    out: Result,
    x: Array,
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None,
) -> Array:
    x = widen(batched(x, rank))
    axes = _windows(rank, out, x, kernel, stride, padding, [1], ceil_mode)
    means = nn.avg_pool(x, kernel, stride or kernel, padding=[axis.widths() for axis in axes])

    # The dialect divides by the pixels in a window. Eager may count the padding too, though never
    # what `ceil_mode` adds beyond it.
    def count_taps(with_padding: bool) -> Table:
        counts = [axis.is_inside(axis.padding * with_padding).sum(axis=1) for axis in axes]
        return functools.reduce(lambda a, b: a[..., None] * b, counts).astype(np.float64)

    means = _counted(means, out, rank).reshape(*x.shape[:2], *out.shape[-rank:])
    if divisor_override or (count_include_pad and any(padding)):
        correction = count_taps(False) / (divisor_override or count_taps(count_include_pad))
        means *= correction.astype(x.dtype)
    return means.astype(out.dtype).reshape(out.shape)


lowering(aten.max_pool2d_with_indices.default)(functools.partial(_max_pool, 2))
lowering(aten.max_pool3d_with_indices.default)(functools.partial(_max_pool, 3))
lowering(aten.avg_pool2d.default)(functools.partial(_avg_pool, 2))
lowering(aten.avg_pool3d.default)(functools.partial(_avg_pool, 3))


@lowering(aten._adaptive_avg_pool2d.default, aten._adaptive_avg_pool3d.default)
def adaptive_avg_pool(out: Result, x: Array, size: Sequence[int]) -> Array:
    require_floats(x)
    return nn.adaptive_avg_pool(batched(x, len(size)), size, windows="covering").reshape(out.shape)


@lowering(aten.max_unpool2d.default, aten.max_unpool3d.default)
def max_unpool(out: Result, x: Array, indices: Array, size: Sequence[int]) -> Array:
    """Of values with one index the last is kept, yet each gets that pixel's gradient."""
    planes, area = math.prod(x.shape[: -len(size)]), math.prod(size)
    message = "index {0} is out of range for an unpooled image of {1} pixels"
    within = check_range(indices.reshape(planes, math.prod(x.shape[-len(size) :])), area, message)
    positions = (within + nn.arange(planes)[:, None] * area).ravel()

    count = planes * area
    sums = nn.zeros(count, x.dtype).at[positions].add(x.ravel())
    placed = nn.zeros(count, x.dtype).at[positions].set(x.ravel())
    return with_derivatives_of(sums, placed).reshape(out.shape)
