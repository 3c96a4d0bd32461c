"""Random draws. They have eager's distributions, but not its numbers, and no gradient."""

from collections.abc import Sequence

import numpy as np

import nn_mlir as nn

from ..._numpy.sorting import first_in_order
from ..._tracing import dtypes
from ..._tracing.array import Array
from .operands import convert, limits_of, require, spread, widen, working_dtype
from .registry import Operand, Result, UnsupportedError, aten, lowering
from .sorting import searchsorted


def _unit(out: Result, key: Array) -> Array:
    return nn.random_uniform(key, 0, out.shape, working_dtype(out.dtype))


@lowering(aten.native_dropout, random=True)
def dropout(
    out: Sequence[Result], key: Array, x: Array, rate: float, train: bool | None
) -> tuple[Array, Array]:
    if train is False or rate == 0:
        return x, spread(True, out[1])
    # The same draw as in the other way that PyTorch spells a dropout.
    is_kept = nn.random.bernoulli(key, 1 - rate, x.shape)
    wide = widen(x)
    # A product, so that a dropped NaN stays one, as in eager.
    factor = nn.where(is_kept, convert(1 / (1 - rate) if rate < 1 else 0, wide.dtype), 0)
    return convert(wide * factor, x.dtype), is_kept


@lowering(aten.bernoulli.p, aten.bernoulli.Tensor, random=True)
def bernoulli(out: Result, key: Array, model: Array, p: Operand) -> Array:
    if isinstance(p, Array):
        require((p >= 0) & (p <= 1), "bernoulli's probabilities must lie between 0 and 1")
    return convert(nn.random.bernoulli(key, p, out.shape), out.dtype)


lowering(aten.bernoulli.default, random=True)(lambda out, key, p: bernoulli(out, key, p, p))


@lowering(aten.rand.default, aten.rand_like.default, random=True)
def rand(out: Result, key: Array) -> Array:
    return nn.random_uniform(key, 0, out.shape, out.dtype)


@lowering(aten.uniform.default, random=True)
def uniform(out: Result, key: Array, model: Array, low: float, high: float) -> Array:
    """What rounds up to `high` becomes `low`."""
    drawn = convert(low + _unit(out, key) * (high - low), out.dtype)
    return nn.where(drawn == convert(high, out.dtype), convert(low, out.dtype), drawn)


@lowering(aten.randn.default, aten.randn_like.default, random=True)
def randn(out: Result, key: Array) -> Array:
    return nn.random_normal(key, 0, out.shape, out.dtype)


@lowering(aten.normal.Tensor_float, aten.normal.float_Tensor, random=True)
@lowering(aten.normal.Tensor_Tensor, aten.normal.float_float, random=True)
def normal(out: Result, key: Array, mean: Operand, deviation: Operand) -> Array:
    if isinstance(deviation, Array):
        require(deviation >= 0, "normal's standard deviations must not be negative")
    noise = nn.random_normal(key, 0, out.shape, working_dtype(out.dtype))
    drawn = widen(mean, out.dtype) + widen(deviation, out.dtype) * noise
    return nn.stop_gradient(convert(drawn, out.dtype))


@lowering(aten.normal_functional, random=True)
def normal_like(out: Result, key: Array, model: Array, mean: float, deviation: float) -> Array:
    return normal(out, key, mean, deviation)


@lowering(aten.exponential.default, random=True)
def exponential(out: Result, key: Array, model: Array, rate: float) -> Array:
    """From 53 random bits, so that a logarithm of the result, as in Gumbel noise, is finite."""
    return convert(-nn.log1p(-nn.random_uniform(key, 0, out.shape, np.float64)) / rate, out.dtype)


@lowering(aten.randint.low, random=True)
def randint(out: Result, key: Array, low: int, high: int) -> Array:
    lowest, highest = limits_of(out.dtype)
    if low < lowest or high - 1 > highest:
        raise UnsupportedError(f"its range does not fit in {out.dtype}")
    return convert(nn.random.randint(key, out.shape, low, high), out.dtype)


lowering(aten.randint.default, random=True)(lambda out, key, high: randint(out, key, 0, high))
lowering(aten.randint_like.default, random=True)(
    lambda out, key, _, high: randint(out, key, 0, high)
)
lowering(aten.randint_like.low_dtype, random=True)(
    lambda out, key, _, low, high: randint(out, key, low, high)
)


@lowering(aten.randperm.default, random=True)
def randperm(out: Result, key: Array, count: int) -> Array:
    return convert(nn.random_permutation(key, 0, count), out.dtype)


@lowering(aten.multinomial.default, random=True)
def multinomial(out: Result, key: Array, weights: Array, count: int, replacement: bool) -> Array:
    weights = nn.stop_gradient(convert(weights, dtypes.FLOAT64))
    is_valid = ((weights >= 0) & nn.isfinite(weights)).all(-1) & (weights > 0).any(-1)
    require(is_valid, "multinomial's weights must be finite, not negative, and not all 0")
    if replacement and count > 1:
        ends = nn.cumsum(weights, -1)
        points = (1 - nn.random_uniform(key, 0, out.shape, np.float64)) * ends[..., -1, None]
        return searchsorted(out, ends, points, out_int32=False, right=False)
    # The first of several exponential clocks to ring is drawn in proportion to its rate.
    speeds = weights / -nn.log(nn.random_uniform(key, 0, weights.shape, np.float64))
    return first_in_order(speeds, weights.ndim - 1, count, descending=True)


@lowering(aten.rrelu_with_noise_functional, random=True)
def rrelu(
    out: Sequence[Result], key: Array, x: Array, noise: Array, low: float, high: float, train: bool
) -> tuple[Array, Array]:
    wide = widen(x)
    slope = (
        low + _unit(out[0], key) * (high - low) if train else convert((low + high) / 2, wide.dtype)
    )
    factor = nn.where(wide > 0, 1, slope)
    return convert(wide * factor, x.dtype), convert(factor, x.dtype) if train else noise
