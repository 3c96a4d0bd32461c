"""`unfold` and `fold`, which move pixels into channels and back."""

import math
from collections.abc import Sequence

import numpy as np

import nn_mlir as nn
from nn_mlir import Array

from ..._tracing.arguments import as_shape
from ..._tracing.primitives import scatter_add
from .images import arange, batched, flat_positions, per_axis
from .registry import Result, aten, lowering


def _patch_positions(
    padded: Sequence[int], kernel: Sequence[int], dilation: Sequence[int], stride: Sequence[int]
) -> Array:
    """Row-major positions in a padded image, for `[tap y, tap x, patch y, patch x]`."""
    options = [per_axis(each, 2) for each in (kernel, dilation, stride)]
    tables = [
        np.arange(taps)[:, None] * gap + arange((extent - (taps - 1) * gap - 1) // step + 1) * step
        for extent, taps, gap, step in zip(padded, *options, strict=True)
    ]
    return nn.swapaxes(flat_positions(tables, padded), 1, 2)


@lowering(aten.im2col.default)
def unfold(
    out: Result,
    x: Array,
    kernel: Sequence[int],
    dilation: Sequence[int],
    padding: Sequence[int],
    stride: Sequence[int],
) -> Array:
    x = nn.pad(batched(x, 2), [(width, width) for width in (0, 0, *per_axis(padding, 2))])
    pixels = x.reshape(*x.shape[:2], math.prod(x.shape[2:]))
    positions = _patch_positions(x.shape[2:], kernel, dilation, stride)
    return nn.gather(pixels, positions, 2).reshape(out.shape)


@lowering(aten.col2im.default)
def fold(
    out: Result,
    patches: Array,
    size: Sequence[int],
    kernel: Sequence[int],
    dilation: Sequence[int],
    padding: Sequence[int],
    stride: Sequence[int],
) -> Array:
    *planes, height, width = out.shape
    top, left = per_axis(padding, 2)
    padded = height + 2 * top, width + 2 * left
    positions = _patch_positions(padded, kernel, dilation, stride)
    terms = patches.reshape(*planes, *positions.shape)
    if terms.dtype == bool:
        terms = terms.astype(np.int32)
    sums = scatter_add(terms, positions, as_shape((*planes, math.prod(padded))), len(planes))
    image = sums.reshape(*planes, *padded)[..., top : top + height, left : left + width]
    return image.astype(out.dtype)
