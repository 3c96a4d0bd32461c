"""Batch, layer, RMS, group and weight norms. Instance norms arrive as other ops."""

import math
from collections.abc import Sequence

import numpy as np

import nn_mlir as nn
from nn_mlir import Array

from .images import along, widen
from .registry import Result, aten, lowering


def _widen_optional(*arrays: Array | None) -> list[Array | None]:
    return [None if array is None else widen(array) for array in arrays]


def _fit(out: Sequence[Result], *arrays: Array) -> tuple[Array, ...]:
    """Statistics come in the dtype of the input or of the parameters, and in several shapes."""
    return tuple(
        array.astype(result.dtype).reshape(result.shape)
        for array, result in zip(arrays, out, strict=True)
    )


def _saved(mean: Array, variance: Array, eps: float) -> tuple[Array, Array]:
    """What eager returns for its own backward pass. It has no derivative."""
    return nn.stop_gradient(mean), nn.rsqrt(nn.stop_gradient(variance) + eps)


@lowering(aten._native_batch_norm_legit.no_stats)
def batch_norm_without_statistics(
    out: Sequence[Result],
    x: Array,
    weight: Array | None,
    bias: Array | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Array, ...]:
    scale, shift = _widen_optional(weight, bias)
    y, mean, variance = nn.batch_norm(widen(x), scale, shift, epsilon=eps)
    return _fit(out, y, *_saved(mean, variance, eps))


@lowering(aten._native_batch_norm_legit_no_training.default)
def batch_norm_for_inference(
    out: Sequence[Result],
    x: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array,
    running_var: Array,
    momentum: float,
    eps: float,
) -> tuple[Array, ...]:
    mean, variance = (widen(nn.stop_gradient(each)) for each in (running_mean, running_var))
    scale, shift = _widen_optional(weight, bias)
    y = nn.batch_norm(widen(x), scale, shift, statistics=(mean, variance), epsilon=eps)
    # Eager saves nothing here on the CPU, and these on a GPU.
    return _fit(out[:3], y, *(each[: out[1].shape[0]] for each in _saved(mean, variance, eps)))


@lowering(aten._native_batch_norm_legit_functional.default)
def batch_norm(
    out: Sequence[Result],
    x: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array,
    running_var: Array,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Array, ...]:
    if not training:
        running = running_mean, running_var
        return *batch_norm_for_inference(out, x, weight, bias, *running, momentum, eps), *running
    scale, shift = _widen_optional(weight, bias)
    y, mean, variance = nn.batch_norm(widen(x), scale, shift, epsilon=eps)

    def update(running: Array, measured: Array) -> Array:
        return nn.stop_gradient(momentum * measured + (1 - momentum) * widen(running))

    count = x.shape[0] * math.prod(x.shape[2:])
    unbiased = variance * (
        count / (count - 1) if isinstance(count, Array) or count > 1 else math.nan
    )
    updated = update(running_mean, mean), update(running_var, unbiased)
    return _fit(out, y, *_saved(mean, variance, eps), *updated)


@lowering(aten.native_layer_norm.default)
def layer_norm(
    out: Sequence[Result],
    x: Array,
    normalized_shape: Sequence[int],
    weight: Array | None,
    bias: Array | None,
    eps: float,
) -> tuple[Array | None, ...]:
    x, first = widen(x), x.ndim - len(normalized_shape)
    scale, shift = _widen_optional(weight, bias)
    y = nn.layer_norm(x, scale, shift, begin_norm_axis=first, epsilon=eps)
    if not (out[1].used or out[2].used):
        return y.astype(out[0].dtype), None, None
    axes = tuple(range(first, x.ndim))
    # Eager takes the mean of nothing to be zero.
    mean = x.sum(axes) / nn.maximum(math.prod(normalized_shape), 1)
    return _fit(out, y, *_saved(mean, x.var(axes), eps))


@lowering(aten._fused_rms_norm.default)
def rms_norm(
    out: Sequence[Result],
    x: Array,
    normalized_shape: Sequence[int],
    weight: Array | None,
    eps: float | None,
) -> tuple[Array, ...]:
    """Only a GPU's comes as one op."""
    x = widen(x)
    axes = tuple(range(x.ndim - len(normalized_shape), x.ndim))
    eps = float(np.finfo(x.dtype).eps) if eps is None else eps
    gain = nn.rsqrt((x * x).mean(axes, keepdims=True) + eps)
    y = x * gain if weight is None else x * gain * widen(weight)
    return _fit(out, y, nn.stop_gradient(gain))


@lowering(aten.native_group_norm.default)
def group_norm(
    out: Sequence[Result],
    x: Array,
    weight: Array | None,
    bias: Array | None,
    batch: int,
    channels: int,
    area: int,
    groups: int,
    eps: float,
) -> tuple[Array, ...]:
    """Only sums by channel are reshaped into groups, so the image may keep any layout."""
    x, members = widen(x), channels // groups
    spatial = tuple(range(2, x.ndim))

    def group_means(image: Array) -> Array:
        return image.sum(spatial).reshape(batch, groups, members).sum(2) / (members * area)

    def spread(by_group: Array) -> Array:
        return nn.repeat(by_group, members, 1).reshape(batch, channels, *[1] * len(spatial))

    # A second pass takes out the mean's rounding, so that a constant is centred to 0.
    mean = group_means(x)
    mean += nn.stop_gradient(group_means(x - spread(mean)))
    centred = x - spread(mean)
    inverse_deviation = nn.rsqrt(group_means(centred * centred) + eps)
    gain = spread(inverse_deviation)
    if weight is not None:
        gain *= along(widen(weight), 1, x.ndim)
    y = centred * gain
    if bias is not None:
        y += along(widen(bias), 1, x.ndim)
    return _fit(out, y, mean, inverse_deviation)


@lowering(aten._weight_norm_interface.default)
def weight_norm(out: Sequence[Result], v: Array, g: Array, dim: int) -> tuple[Array, ...]:
    v = widen(v)
    others = tuple(axis for axis in range(v.ndim) if axis != dim % v.ndim)
    norms = nn.sqrt((v * v).sum(others, keepdims=True))
    return _fit(out, v * (widen(g).reshape(norms.shape) / norms), nn.stop_gradient(norms))
