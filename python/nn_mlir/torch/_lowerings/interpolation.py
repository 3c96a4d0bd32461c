"""Resizing. The taps along each axis depend only on shapes, so they are tables.

Those are worked out in the precision that eager uses: a rounding decides which pixel is nearest.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

import nn_mlir as nn
from nn_mlir import Array

from .images import Table, along, arange, is_static, over_pixels, take_pixels, widen
from .registry import Result, UnsupportedError, aten, lowering

Distances = TypeVar("Distances", Table, Array)

# The positions and the weights, each with a row for each output.
_Taps: TypeAlias = tuple[Table, Table]

# Up to this many taps are added one by one, which fuses. More are a reduction.
_UNROLLED_TAPS = 4


@dataclass(frozen=True)
class _Axis:
    inputs: int
    outputs: int
    scale_factor: float | None
    align_corners: bool
    real: Any

    @property
    def is_static(self) -> bool:
        return is_static(self.inputs, self.outputs)

    def _rounded(self, number: Any) -> Any:
        return number.astype(self.real) if isinstance(number, Array) else self.real(number)

    def step(self) -> Any:
        """The inputs for each output."""
        if self.align_corners:
            return self._rounded(self.inputs - 1) / self._rounded(np.maximum(self.outputs - 1, 1))
        if self.scale_factor is not None and self.scale_factor > 0:
            return self.real(1 / self.scale_factor)
        return self._rounded(self.inputs) / self._rounded(self.outputs)

    def times_step(self, offset: float) -> Table:
        """For each output's number plus `offset`, in float64."""
        return (arange(self.outputs).astype(np.float64) + offset) * self.step().astype(np.float64)

    def centres(self) -> Table:
        """Where each output lies, if input `i` lies at `i`."""
        offset = 0 if self.align_corners else 0.5
        # Eager's fused multiply-add rounds once.
        return (self.times_step(offset) - offset).astype(self.real)

    def between(self, centres: Table) -> tuple[Table, Table]:
        """The input at or before each centre, and the distance from it, as columns."""
        if not self.is_static:
            # Eager copies an axis that keeps its extent.
            same = arange(self.outputs).astype(self.real)
            centres = nn.where(nn.equal(self.inputs, self.outputs), same, centres)
        pixel = np.minimum(np.floor(centres), self.inputs - 1)
        return pixel.astype(np.int64)[:, None], (centres - pixel).clip(0, 1)[:, None]

    def ambiguity(self) -> UnsupportedError:
        return UnsupportedError(
            f"eager's own kernels disagree on resizing {self.inputs} pixels to {self.outputs} "
            f"in steps of {self.step():.6g}"
        )

    def is_unchanged(self) -> bool:
        """Some cubic and antialiasing kernels go by the extents here, and others by the step."""
        if not self.is_static:
            return False
        if self.inputs == self.outputs and not self.align_corners and self.step() != 1:
            raise self.ambiguity()
        return self.inputs == self.outputs


def _axes(
    out: Result, x: Array, factors: Sequence[float | None], align_corners: bool, real: Any
) -> list[_Axis]:
    extents = zip(x.shape[2:], out.shape[2:], factors, strict=True)
    return [_Axis(*each, align_corners, real) for each in extents]


def _round_down(positions: Table, axis: _Axis) -> Table:
    return positions.astype(np.float32).astype(np.int64).clip(None, axis.inputs - 1)


def _nearest(out: Result, x: Array, factors: Sequence[float | None], offset: float) -> Array:
    """Eager has a general forward kernel, and another rule in its others and for gradients."""
    tables = []
    for axis in _axes(out, x, factors, False, np.float64 if x.dtype == np.float64 else np.float32):
        outputs = arange(axis.outputs)
        table = _round_down(replace(axis, real=np.float32).times_step(offset), axis)
        for factor in () if offset else (1, 2):
            table = np.where(np.equal(axis.outputs, factor * axis.inputs), outputs // factor, table)
        if axis.is_static and not (
            x.ndim == 4 and is_static(*out.shape[2:]) and sum(out.shape[2:]) <= 128
        ):
            general = _round_down(axis.centres() + 0.5 if offset else axis.times_step(0), axis)
            if (table != general).any():
                raise axis.ambiguity()
        tables.append(table)
    return take_pixels(x, tables)


@lowering(
    aten.upsample_nearest1d.default,
    aten.upsample_nearest2d.default,
    aten.upsample_nearest3d.default,
)
def nearest(out: Result, x: Array, size: Sequence[int], *factors: float | None) -> Array:
    return _nearest(out, x, factors, 0)


@lowering(
    aten._upsample_nearest_exact1d.default,
    aten._upsample_nearest_exact2d.default,
    aten._upsample_nearest_exact3d.default,
)
def nearest_exact(out: Result, x: Array, size: Sequence[int], *factors: float | None) -> Array:
    return _nearest(out, x, factors, 0.5)


def cubic_within_one(distance: Distances, a: float = -0.75) -> Distances:
    """Keys's cubic convolution kernel (1981), for distances in [0, 1]."""
    return ((a + 2) * distance - (a + 3)) * distance * distance + 1


def cubic_beyond_one(distance: Distances, a: float = -0.75) -> Distances:
    """The same kernel, for distances in [1, 2]."""
    return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a


def _linear_taps(axis: _Axis) -> _Taps | None:
    if axis.is_static and axis.inputs == axis.outputs:
        return None
    pixel, t = axis.between(np.maximum(axis.centres(), 0))
    return np.minimum(pixel + np.arange(2), axis.inputs - 1), np.hstack([1 - t, t])


def _cubic_taps(axis: _Axis) -> _Taps | None:
    if axis.is_unchanged():
        return None
    pixel, t = axis.between(axis.centres())
    near, far = cubic_within_one, cubic_beyond_one
    weights = np.hstack([far(1 + t), near(t), near(1 - t), far(2 - t)])
    return (pixel + np.arange(-1, 3)).clip(0, axis.inputs - 1), weights


def _antialiased_taps(kernel: Callable[[Table], Table], radius: int, axis: _Axis) -> _Taps | None:
    """Shrinking stretches the kernel. Its weights inside the image are scaled to sum to 1."""
    if axis.is_unchanged():
        return None
    step = axis.step() if axis.outputs > 1 or not axis.align_corners else axis.real(0)
    stretch = max(step, 1)
    centres = step * (np.arange(axis.outputs, dtype=axis.real)[:, None] + 0.5)
    start = np.maximum((centres - radius * stretch + 0.5).astype(int), 0)
    end = np.minimum((centres + radius * stretch + 0.5).astype(int), axis.inputs)
    positions = start + np.arange((end - start).max())
    distances = abs(positions - centres + 0.5) / stretch
    weights = np.where((positions < end) & (distances < radius), kernel(distances), 0)
    totals = weights.sum(axis=1, keepdims=True)
    return np.minimum(positions, end - 1), weights / np.where(totals == 0, 1, totals)


def _weigh(x: Array, axis: int, positions: Table, weights: Table) -> Array:
    positions, weights = positions.astype(np.int32), weights.astype(x.dtype)
    if positions.shape[1] > _UNROLLED_TAPS:
        spread = weights.reshape(*weights.shape, *[1] * (x.ndim - axis - 1))
        return nn.sum(nn.gather(x, positions, axis) * spread, axis + 1)
    terms = (
        nn.gather(x, column, axis) * along(weight, axis, x.ndim)
        for column, weight in zip(positions.T, weights.T, strict=True)
    )
    return functools.reduce(operator.add, terms)


def _resize(
    taps_of: Callable[[_Axis], _Taps | None],
    out: Result,
    x: Array,
    size: Sequence[int],
    align_corners: bool,
    *factors: float | None,
) -> Array:
    """`taps_of` gives None for an axis that stays as it is."""
    x = widen(x)
    axes = _axes(out, x, factors, align_corners, x.dtype.type)

    def resize(image: Array, first: int) -> Array:
        for number, axis in reversed(list(enumerate(axes, first))):
            if taps := taps_of(axis):
                image = _weigh(image, number, *taps)
        return image

    return over_pixels(x, resize).astype(out.dtype)


def _smooth_cubic(distance: Table) -> Table:
    return np.where(
        distance < 1, cubic_within_one(distance, -0.5), cubic_beyond_one(distance, -0.5)
    )


def _antialiased(kernel: Callable[[Table], Table], radius: int) -> Callable[[_Axis], _Taps | None]:
    return functools.partial(_antialiased_taps, kernel, radius)


for _name, _taps_of in {
    "upsample_linear1d": _linear_taps,
    "upsample_bilinear2d": _linear_taps,
    "upsample_trilinear3d": _linear_taps,
    "upsample_bicubic2d": _cubic_taps,
    "_upsample_bilinear2d_aa": _antialiased(lambda distance: 1 - distance, 1),
    "_upsample_bicubic2d_aa": _antialiased(_smooth_cubic, 2),
    "_upsample_lanczos2d_aa": _antialiased(lambda d: np.sinc(d) * np.sinc(d / 3), 3),
}.items():
    # Only recent versions of PyTorch have the last.
    if hasattr(aten, _name):
        lowering(getattr(aten, _name).default)(functools.partial(_resize, _taps_of))
