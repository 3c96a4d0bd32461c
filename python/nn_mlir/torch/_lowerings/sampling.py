"""`affine_grid` and `grid_sample`.

The slope in a coordinate jumps at every pixel, and an identity map samples just there. So
coordinates are rounded as eager rounds them.
"""

import enum
import functools
import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import torch

import nn_mlir as nn
from nn_mlir import Array

from ..._tracing import primitives
from .images import along, is_static, position_dtype, widen
from .interpolation import cubic_beyond_one, cubic_within_one
from .operands import convert
from .registry import Result, aten, lowering


class _Mode(enum.IntEnum):
    BILINEAR = 0
    NEAREST = 1
    BICUBIC = 2


class _Padding(enum.IntEnum):
    ZEROS = 0
    BORDER = 1
    REFLECTION = 2


@lowering(aten.affine_grid_generator.default)
def affine_grid(out: Result, theta: Array, size: Sequence[int], align_corners: bool) -> Array:
    theta, extents = widen(theta), size[2:]
    batch, rank = theta.shape[:2]
    dtype = getattr(torch, theta.dtype.name)

    def column(number: int) -> Array:
        return theta[:, :, number].reshape(batch, *[1] * rank, rank)

    def term(axis: int) -> Array:
        count = extents[axis]
        if is_static(count):
            steps = torch.linspace(-1, 1, count, dtype=dtype, device="cpu").numpy()
        else:
            steps = nn.linspace(-1, 1, count, dtype=theta.dtype)
        if not align_corners or (is_static(count) and count == 1):
            steps = steps * (count - 1) / count
        return along(steps, 1 + axis, rank + 2) * column(rank - 1 - axis)

    terms = [*map(term, reversed(range(rank))), column(rank)]
    return functools.reduce(operator.add, terms).astype(out.dtype)


@dataclass(frozen=True)
class _Axis:
    """One spatial axis of the image that is sampled."""

    extent: int
    padding: _Padding
    align_corners: bool
    # Eager's kernels for planes and volumes differ on coordinates that are not finite.
    is_planar: bool

    def to_pixels(self, coordinate: Array) -> Array:
        if self.align_corners:
            return (coordinate + 1) * ((self.extent - 1) / 2)
        # Eager's kernels round this product and sum once.
        scale, offset = (convert(each, coordinate.dtype) for each in (self.extent / 2, -0.5))
        return primitives.elementwise("math.fma", coordinate + 1, scale, offset)

    def reflect(self, position: Array) -> Array:
        low, period = (0, 2 * self.extent - 2) if self.align_corners else (-0.5, 2 * self.extent)
        if is_static(period) and not period:
            return nn.zeros_like(position)
        distance = abs(position - low)
        rest = distance - nn.floor(nn.stop_gradient(distance) / period) * period
        return nn.where(rest > period - rest, period - rest, rest) + low

    def pad(self, position: Array) -> Array:
        """A position on the border has no slope."""
        if self.padding == _Padding.ZEROS:
            return position
        if self.padding == _Padding.REFLECTION:
            position = self.reflect(position)
        last = self.extent - 1
        if self.is_planar:
            return nn.where(position > 0, nn.where(position < last, position, last), 0)
        return nn.where(position < last, nn.where(position > 0, position, 0), last)

    def taps(self, coordinate: Array, mode: _Mode) -> tuple[Array, Array | None]:
        """The pixel and the weight of each tap: `[batch, taps, samples]` for `[batch, 1, ...]`."""
        position = self.to_pixels(coordinate)
        if mode != _Mode.BICUBIC:
            position = self.pad(position)
        if mode == _Mode.NEAREST:
            return nn.rint(nn.stop_gradient(position)), None
        pixel = nn.floor(nn.stop_gradient(position))
        t = position - pixel
        if mode == _Mode.BILINEAR:
            tap = nn.iota(2)[:, None]
            return pixel + tap, nn.where(tap == 0, 1 - t, t)
        tap = nn.iota(4)[:, None] - 1
        distance = nn.where(tap <= 0, t - tap, tap - t)
        is_near = (tap == 0) | (tap == 1)
        weight = nn.where(is_near, cubic_within_one(distance), cubic_beyond_one(distance))
        return self.pad(pixel + tap), weight


@lowering(aten.grid_sampler_2d.default, aten.grid_sampler_3d.default)
def grid_sample(
    out: Result, x: Array, grid: Array, mode: int, padding: int, align_corners: bool
) -> Array:
    x, grid = widen(x), widen(grid)
    batch, channels, *extents = x.shape
    rank, samples = len(extents), math.prod(out.shape[2:])
    if (rank, mode, padding, align_corners) == (2, _Mode.BILINEAR, _Padding.ZEROS, True):
        return nn.spatial_transformer_sampler(x, nn.moveaxis(grid, -1, 1)).astype(out.dtype)

    # These gain an axis of taps for each spatial axis: [batch, taps..., samples].
    integer = position_dtype(extents)
    positions, is_inside, weights = nn.zeros((), integer), nn.asarray(True), nn.asarray(1.0)
    coordinates = grid.reshape(batch, 1, samples, rank)
    for number, extent in enumerate(extents):
        axis = _Axis(extent, _Padding(padding), align_corners, is_planar=rank == 2)
        pixel, weight = axis.taps(coordinates[..., rank - 1 - number], _Mode(mode))
        shape = batch, *[1] * number, pixel.shape[1], *[1] * (rank - 1 - number), samples
        pixel = pixel.reshape(shape)
        is_pixel = (pixel >= 0) & (pixel < extent)
        positions = positions * extent + nn.where(is_pixel, pixel, 0).astype(integer)
        is_inside &= is_pixel
        if weight is not None:
            weight = weight.reshape(shape)
            weights *= weight if axis.is_planar else nn.where(is_pixel, weight, 0)

    pixels = x.reshape(batch, channels, math.prod(extents))
    taps = nn.gather(pixels, positions, 2, batch_dims=1)
    if padding == _Padding.ZEROS:
        # A zero weight would not do: the pixel that is read instead may be NaN.
        taps = nn.where(is_inside[:, None], taps, 0)
    if mode != _Mode.NEAREST:
        taps *= weights[:, None]
    return taps.sum(tuple(range(2, 2 + rank))).astype(out.dtype).reshape(out.shape)
