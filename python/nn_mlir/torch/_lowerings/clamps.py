"""Ops that choose one operand. At a tie, their slopes are those of the installed PyTorch."""

import torch

import nn_mlir as nn

from ..._tracing import dtypes
from ..._tracing.array import Array
from .operands import elementwise, with_derivatives_of
from .registry import aten

# Since 2.14, tensors that tie share the gradient, and a bound that is a number takes it all.
# Before, the first operand had it all.
_SHARES_TIES = torch.__version__ >= "2.14.0.dev0"


def _chosen(value: Array, *choices: tuple[Array, Array, Array | bool]) -> Array:
    """`value`, where each choice is an operand, where it has a slope, and where that is halved."""
    if not dtypes.is_float(value.dtype):
        return value
    parts = [nn.where(has_slope, nn.where(is_tie, x / 2, x), 0) for x, has_slope, is_tie in choices]
    return with_derivatives_of(nn.broadcast_to(sum(parts[1:], parts[0]), value.shape), value)


def _choose(takes_first: Array, a: Array, b: Array) -> Array:
    value = nn.where(takes_first, a, b)
    if not _SHARES_TIES:
        return value
    return _chosen(value, (a, takes_first, a == b), (b, ~takes_first | (a == b), a == b))


@elementwise(aten.fmax, operands=2)
def fmax(a: Array, b: Array) -> Array:
    return _choose((a >= b) | nn.isnan(b), a, b)


@elementwise(aten.fmin, operands=2)
def fmin(a: Array, b: Array) -> Array:
    return _choose((a <= b) | nn.isnan(b), a, b)


def _is_below(a: Array, b: Array) -> Array:
    return a < b if _SHARES_TIES else a <= b


@elementwise(aten.clamp.default, operands=3)
def clamp_to_numbers(x: Array, low: Array | None, high: Array | None) -> Array:
    is_inside = (low is None or _is_below(low, x)) & (high is None or _is_below(x, high))
    return nn.where(is_inside, x, nn.stop_gradient(nn.clip(x, low, high)))


elementwise(aten.clamp_min.default, operands=2)(lambda x, low: clamp_to_numbers(x, low, None))
elementwise(aten.clamp_max.default, operands=2)(lambda x, high: clamp_to_numbers(x, None, high))


def _bounded(value: Array, x: Array, bound: Array, is_inside: Array, is_outside: Array) -> Array:
    if _SHARES_TIES:
        return _chosen(value, (x, ~is_outside, x == bound), (bound, ~is_inside, x == bound))
    return _chosen(value, (x, is_inside | (x == bound), False), (bound, is_outside, False))


@elementwise(aten.clamp_min.Tensor, operands=2)
def clamp_min(x: Array, low: Array) -> Array:
    return _bounded(nn.maximum(x, low), x, low, x > low, x < low)


@elementwise(aten.clamp_max.Tensor, operands=2)
def clamp_max(x: Array, high: Array) -> Array:
    return _bounded(nn.minimum(x, high), x, high, x < high, x > high)


@elementwise(aten.clamp.Tensor, operands=3)
def clamp(x: Array, low: Array | None, high: Array | None) -> Array:
    if low is None or high is None:
        return clamp_max(x, high) if low is None else clamp_min(x, low)
    value, takes_high = nn.clip(x, low, high), (x > high) | (high < low)
    if not _SHARES_TIES:
        is_inside, takes_low = (x >= low) & (x <= high), (x < low) & (low < high)
        return _chosen(
            value, (x, is_inside, False), (low, takes_low, False), (high, takes_high, False)
        )
    at_low, at_high = (x == low) & (low < high), (x == high) & (low < high)
    return _chosen(
        value,
        (x, ~((x < low) | (x > high)), at_low | at_high),
        (low, ((x < low) & (low <= high)) | at_low, at_low),
        (high, (takes_high & ~nn.isnan(low)) | at_high, at_high),
    )
