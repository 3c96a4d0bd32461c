"""Attention, and the fused transformer ops that PyTorch has for inference."""

import math
from collections.abc import Sequence
from typing import Any

import nn_mlir as nn
from nn_mlir import Array

from ..._layers.attention import as_scores, attend
from .images import widen
from .registry import Result, UnsupportedError, aten, lowering


def _attention(
    tensors: Sequence[Array],
    is_causal: bool,
    mask: Array | None,
    scale: float | None,
    rate: float = 0,
    seed: Array | None = None,
) -> list[Array]:
    """Tensors are `[batch, heads, positions, features]`, and `mask` is added to the scores."""
    query, key, value = tensors
    scores = (*query._sizes[:3], key._sizes[2])
    bias = None if mask is None else as_scores("mask", mask, scores)
    return attend(query, key, value, None, bias, is_causal, scale, rate, seed)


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
    y, peak, total = _attention([widen(x) for x in (query, key, value)], is_causal, mask, scale)
    logarithm = nn.stop_gradient(nn.where(total == 0, 0, peak + nn.log(total)))
    return y.astype(out[0].dtype), logarithm.astype(out[1].dtype).reshape(out[1].shape)


def _on_gpu(
    out: Sequence[Result], seed: Array, tensors: Sequence[Array], rate: float, *options: Any
) -> list[Array | None]:
    is_causal, mask, scale = options
    return [_attention(tensors, is_causal, mask, scale, rate, seed)[0], *[None] * (len(out) - 1)]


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
    def mix(x: Array) -> Array:
        joined, _ = _attend((x, x, x), heads, qkv_weight, qkv_bias, mask, mask_type)
        return _linear(joined, proj_weight, proj_bias)

    def feed_forward(x: Array) -> Array:
        hidden = _linear(x, weight_1, bias_1)
        return _linear(nn.gelu(hidden) if use_gelu else nn.relu(hidden), weight_2, bias_2)

    for block, scale, shift in (mix, scale_1, shift_1), (feed_forward, scale_2, shift_2):
        if norm_first:
            x += block(nn.layer_norm(x, scale, shift, epsilon=eps))
        else:
            x = nn.layer_norm(x + block(x), scale, shift, epsilon=eps)
    return x
