"""Attention, and the fused transformer ops that PyTorch has for inference."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import nn_mlir as nn
from nn_mlir import Array

from .images import widen
from .registry import Result, UnsupportedError, aten, lowering
from .softmax import is_masked_out


def _share_heads(x: Array, heads: int) -> Array:
    """In grouped-query attention, neighbouring heads have one key and one value."""
    return x if x.shape[1] == heads else nn.repeat(x, heads // x.shape[1], 1)


@lowering(aten._scaled_dot_product_flash_attention_for_cpu.default)
def flash_attention(
    out: Sequence[Result],
    query: Array,
    key: Array,
    value: Array,
    dropout_p: float,
    is_causal: bool,
    mask: Array | None,
    scale: float | None,
) -> tuple[Array, Array | None]:
    if dropout_p:
        raise UnsupportedError("eager has no dropout in this op either")
    y, find_totals = _attention(query, key, value, is_causal, mask, scale, lambda x: x)
    totals = find_totals().astype(out[1].dtype).reshape(out[1].shape) if out[1].used else None
    return y.astype(out[0].dtype), totals


def _on_gpu(
    out: Sequence[Result], seed: Array, tensors: Sequence[Array], rate: float, *options: Any
) -> list[Array | None]:
    """As in the fused kernels, the weights are rounded to suit the tensor cores."""
    query, key, value = tensors

    def finish(weights: Array) -> Array:
        if rate:
            is_kept = nn.random_uniform(seed, 0, weights.shape, weights.dtype) >= rate
            weights = weights * nn.where(is_kept, 1 / (1 - rate) if rate < 1 else 0.0, 0.0)
        return widen(weights.astype(value.dtype))

    is_causal, mask, scale = options
    y, _ = _attention(query, key, value, is_causal, mask, scale, finish)
    return [y.astype(out[0].dtype), *[None] * (len(out) - 1)]


@lowering(aten._scaled_dot_product_flash_attention.default, random=True)
def gpu_flash_attention(out: Sequence[Result], seed: Array, *args: Any) -> list[Array | None]:
    *tensors, rate, is_causal, _, scale = args
    if is_causal and tensors[0].shape[-2] != tensors[1].shape[-2]:
        raise UnsupportedError("its causal mask starts from the last key")
    return _on_gpu(out, seed, tensors, rate, is_causal, None, scale)


@lowering(aten._scaled_dot_product_efficient_attention.default, random=True)
@lowering(aten._scaled_dot_product_cudnn_attention.default, random=True)
def gpu_masked_attention(out: Sequence[Result], seed: Array, *args: Any) -> list[Array | None]:
    mask, _, rate, is_causal = args[3:7]
    return _on_gpu(out, seed, args[:3], rate, is_causal, mask, args[-1])


def _attention(
    query: Array,
    key: Array,
    value: Array,
    is_causal: bool,
    mask: Array | None,
    scale: float | None,
    finish_weights: Callable[[Array], Array],
) -> tuple[Array, Callable[[], Array]]:
    """Tensors are `[batch, heads, positions, features]`. A query that sees no key gives zeros.

    Also returns a function for the logarithm of each query's total.
    """
    key, value = (_share_heads(widen(each), query.shape[1]) for each in (key, value))
    scale = 1 / math.sqrt(query.shape[-1]) if scale is None else scale
    scores = widen(query) @ key.mT * scale
    is_seen = nn.tri(query.shape[-2], key.shape[-2], dtype=bool) if is_causal else None

    def hide_future(x: Array) -> Array:
        return x if is_seen is None else nn.where(is_seen, x, -math.inf)

    # Find fully masked rows from the mask, which is smaller than the scores.
    is_fully_masked = None
    if mask is not None:
        is_fully_masked = is_masked_out(hide_future(widen(mask)), -1)
        scores += nn.where(is_fully_masked, 0, widen(mask))
    scores = hide_future(scores)

    def zero_masked_rows(x: Array) -> Array:
        return x if is_fully_masked is None else nn.where(is_fully_masked, 0, x)

    y = zero_masked_rows(finish_weights(nn.softmax(scores)) @ value)
    return y, lambda: zero_masked_rows(nn.logsumexp(nn.stop_gradient(scores), -1, keepdims=True))


def _linear(x: Array, weight: Array, bias: Array) -> Array:
    return x @ weight.T + bias


def _attend(
    sources: Sequence[Array],
    heads: int,
    qkv_weight: Array,
    qkv_bias: Array,
    mask: Array | None,
    mask_type: int | None,
) -> tuple[Array, Array]:
    """The joined heads, and the weights. `sources` are `[batch, positions, features]`."""
    batch, length, width = sources[0].shape

    def project(x: Array, weight: Array, bias: Array) -> Array:
        split = _linear(x, weight, bias).reshape(batch, x.shape[1], heads, width // heads)
        return nn.swapaxes(split, 1, 2)

    query, key, value = map(project, sources, nn.split(qkv_weight, 3), nn.split(qkv_bias, 3))
    scores = query / math.sqrt(width // heads) @ key.mT
    if mask is not None:
        is_key_padding = mask_type == 1 and mask.ndim == 2
        # Eager hides every score whose mask is not zero, rather than adding the mask.
        is_hidden = (mask[:, None, None] if is_key_padding else mask).astype(bool)
        scores = nn.where(is_hidden, -math.inf, scores)
    weights = nn.softmax(scores)
    return nn.swapaxes(weights @ value, 1, 2).reshape(batch, length, width), weights


@lowering(aten._native_multi_head_attention.default)
def multi_head_attention(
    out: Sequence[Result],
    query: Array,
    key: Array,
    value: Array,
    embed_dim: int,
    heads: int,
    qkv_weight: Array,
    qkv_bias: Array,
    proj_weight: Array,
    proj_bias: Array,
    mask: Array | None,
    need_weights: bool,
    average_weights: bool,
    mask_type: int | None,
) -> tuple[Array, Array | None]:
    joined, weights = _attend((query, key, value), heads, qkv_weight, qkv_bias, mask, mask_type)
    y = _linear(joined, proj_weight, proj_bias)
    if not need_weights:
        return y, None
    return y, weights.mean(1) if average_weights else weights


@lowering(aten._transformer_encoder_layer_fwd.default)
def encoder_layer(
    out: Result,
    x: Array,
    embed_dim: int,
    heads: int,
    qkv_weight: Array,
    qkv_bias: Array,
    proj_weight: Array,
    proj_bias: Array,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    scale_1: Array,
    shift_1: Array,
    scale_2: Array,
    shift_2: Array,
    weight_1: Array,
    bias_1: Array,
    weight_2: Array,
    bias_2: Array,
    mask: Array | None,
    mask_type: int | None,
) -> Array:
    def attend(x: Array) -> Array:
        joined, _ = _attend((x, x, x), heads, qkv_weight, qkv_bias, mask, mask_type)
        return _linear(joined, proj_weight, proj_bias)

    def feed_forward(x: Array) -> Array:
        hidden = _linear(x, weight_1, bias_1)
        return _linear(nn.gelu(hidden) if use_gelu else nn.relu(hidden), weight_2, bias_2)

    for block, scale, shift in (attend, scale_1, shift_1), (feed_forward, scale_2, shift_2):
        if norm_first:
            x += block(nn.layer_norm(x, scale, shift, epsilon=eps))
        else:
            x = nn.layer_norm(x + block(x), scale, shift, epsilon=eps)
    return x
