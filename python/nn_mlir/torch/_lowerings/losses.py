"""Losses."""

from collections.abc import Sequence

import nn_mlir as nn

from ..._numpy.indexing import gather_along
from ..._tracing import primitives, sizes
from ..._tracing.array import Array
from ..._tracing.conversion import as_int64
from .operands import convert, finish, require, widen
from .registry import Result, aten, lowering

# The values of PyTorch's `reduction` arguments.
_NONE, _MEAN = 0, 1


def _reduced(out: Result, losses: Array, reduction: int, weight: Array | None = None) -> Array:
    if weight is not None:
        losses = losses * convert(weight, losses.dtype)
    if reduction != _NONE:
        losses = losses.mean() if reduction == _MEAN else losses.sum()
    return finish(losses, out)


@lowering(aten.nll_loss_forward, aten.nll_loss2d_forward)
def nll_loss(
    out: Sequence[Result],
    x: Array,
    target: Array,
    weight: Array | None,
    reduction: int,
    ignore_index: int,
) -> tuple[Array, Array]:
    """The second result is the sum of the weights, which eager leaves 0 for unreduced batches."""
    is_batched = x.ndim > 1
    x, target = (x, as_int64(target)) if is_batched else (x[None], as_int64(target).reshape(1))
    is_kept = target != ignore_index
    labels = primitives.check_range(
        nn.where(is_kept, target, 0), sizes.largest(x._sizes[1], 1), "target {0} is out of bounds"
    )
    losses = -widen(gather_along(x, 1, labels[:, None])[:, 0])
    weights = convert(is_kept, losses.dtype)
    if weight is not None:
        weights = nn.where(is_kept, widen(primitives.gather(weight, labels, 0)), 0)
    losses = nn.where(is_kept, losses, 0)
    if weight is not None:
        losses = losses * weights
    total = nn.stop_gradient(weights.sum())
    if reduction == _NONE:
        return finish(losses, out[0]), finish(convert(0, x.dtype) if is_batched else total, out[1])
    loss = losses.sum() / total if reduction == _MEAN else losses.sum()
    return finish(loss, out[0]), finish(total, out[1])


@nn.custom_jvp
def _cross_entropy(p: Array, target: Array) -> Array:
    """Eager bounds the logarithms, and separately their slope."""
    return (target - 1) * nn.maximum(nn.log1p(-p), -100) - target * nn.maximum(nn.log(p), -100)


_cross_entropy.defjvps(
    lambda d, _, p, target: d * (p - target) / nn.maximum((1 - p) * p, 1e-12),
    lambda d, _, p, target: -d * nn.log(p / (1 - p)),
)


@lowering(aten.binary_cross_entropy)
def binary_cross_entropy(
    out: Result, p: Array, target: Array, weight: Array | None, reduction: int
) -> Array:
    for name, x in (("input", p), ("target", target)):
        require((x >= 0) & (x <= 1), f"all elements of {name} should be between 0 and 1")
    losses = _cross_entropy(widen(p), widen(target).reshape(p.shape))
    return _reduced(out, losses, reduction, weight)


@lowering(aten.binary_cross_entropy_with_logits)
def binary_cross_entropy_with_logits(
    out: Result,
    x: Array,
    target: Array,
    weight: Array | None,
    positive_weight: Array | None,
    reduction: int,
) -> Array:
    x, target = widen(x), widen(target)
    share = target if positive_weight is None else widen(positive_weight) * target
    # Each label has its own term, so that a confident logit's small slope does not cancel.
    losses = (1 - target) * nn.softplus(x) + share * nn.softplus(-x)
    return _reduced(out, losses, reduction, weight)


def _error(out: Result, x: Array, target: Array) -> Array:
    return widen(x, out.dtype) - widen(target, out.dtype)


def _huber(error: Array, width: float) -> Array:
    is_small = abs(error) < width
    small = nn.where(is_small, error, 0)
    return nn.where(is_small, small * small / 2, width * (abs(error) - width / 2))


@lowering(aten.huber_loss)
def huber_loss(out: Result, x: Array, target: Array, reduction: int, delta: float) -> Array:
    return _reduced(out, _huber(_error(out, x, target), delta), reduction)


@lowering(aten.smooth_l1_loss)
def smooth_l1_loss(out: Result, x: Array, target: Array, reduction: int, beta: float) -> Array:
    error = _error(out, x, target)
    return _reduced(out, _huber(error, beta) / beta if beta else abs(error), reduction)


@lowering(aten.soft_margin_loss)
def soft_margin_loss(out: Result, x: Array, target: Array, reduction: int) -> Array:
    """As in eager, the target has no gradient."""
    return _reduced(out, nn.softplus(-widen(x) * nn.stop_gradient(widen(target))), reduction)
