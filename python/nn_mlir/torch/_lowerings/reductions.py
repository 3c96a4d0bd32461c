"""Sums, moments, extremes, norms and running totals."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import nn_mlir as nn

from ..._numpy.indexing import gather_along
from ..._tracing import dtypes, primitives
from ..._tracing.array import Array
from .operands import (
    Dims,
    along,
    axes_of,
    convert,
    finish,
    is_complex,
    root,
    widen,
    with_derivatives_of,
)
from .registry import Result, aten, lowering


def _in_result_dtype(x: Array, out: Result) -> Array:
    """Eager casts the input to the `dtype` argument before it reduces."""
    return widen(convert(x, out.dtype))


def _reduction(function: Callable[..., Array], over_all: object, over_dims: object) -> None:
    @lowering(over_dims)
    def rule(out: Result, x: Array, dim: Dims) -> Array:
        return finish(function(_in_result_dtype(x, out), axes_of(x, dim)), out)

    if over_all is not None:
        lowering(over_all)(lambda out, x: rule(out, x, None))


_reduction(nn.sum, aten.sum.default, aten.sum.dim_IntList)
_reduction(nn.mean, aten.mean.default, aten.mean.dim)
_reduction(nn.prod, aten.prod.default, aten.prod.dim_int)
_reduction(nn.max, None, aten.amax.default)
_reduction(nn.min, None, aten.amin.default)
_reduction(nn.logsumexp, None, aten.logsumexp.default)


@lowering(aten.any)
def any_(out: Result, x: Array, dim: Dims = None) -> Array:
    """Unlike for a sum, an empty list of dims reduces nothing."""
    return finish(nn.any(x, [] if dim in ([], ()) else axes_of(x, dim)), out)


@lowering(aten.all)
def all_(out: Result, x: Array, dim: Dims = None) -> Array:
    return finish(nn.all(x, [] if dim in ([], ()) else axes_of(x, dim)), out)


def _variance(x: Array, dim: Dims, correction: float | None) -> Array:
    return nn.var(x, axes_of(x, dim), ddof=1 if correction is None else correction)


def _deviation(x: Array, dim: Dims, correction: float | None) -> Array:
    """As in eager, the squares are float64, so that they neither overflow nor vanish."""
    return root(_variance(convert(x, dtypes.FLOAT64), dim, correction))


def _moments(function: Callable[..., Array], alone: object, with_mean: object) -> None:
    @lowering(alone)
    def rule(out: Result, x: Array, dim: Dims, correction: float | None) -> Array:
        return finish(function(widen(x), dim, correction), out)

    @lowering(with_mean)
    def both(
        out: Sequence[Result], x: Array, dim: Dims, correction: float | None
    ) -> tuple[Array, Array]:
        return rule(out[0], x, dim, correction), finish(x.mean(axes_of(x, dim)), out[1])


_moments(_variance, aten.var.correction, aten.var_mean.correction)
_moments(_deviation, aten.std.correction, aten.std_mean.correction)


def share_among_equals(x: Array, value: Array) -> Array:
    """`value`, an element of `x`, whose gradient the elements equal to it share, NaNs too."""
    if not dtypes.is_float(x.dtype):
        return value
    is_equal = (x == value) | (nn.isnan(x) & nn.isnan(value))
    return with_derivatives_of(convert(nn.mean(widen(x), where=is_equal), x.dtype), value)


def _extremes(
    value: Callable[..., Array], position: Callable[..., Array], packet: Any, arg: object
) -> None:
    lowering(packet.default)(lambda out, x: share_among_equals(x, value(x)))

    @lowering(packet.dim)
    def with_position(out: Sequence[Result], x: Array, dim: int) -> tuple[Array, Array]:
        """Only the first of several ties has a gradient."""
        x, axis = along(x, dim)
        found = position(x, axis, keepdims=True)
        return finish(gather_along(x, axis, found), out[0]), finish(found, out[1])

    @lowering(arg)
    def only_position(out: Result, x: Array, dim: int | None) -> Array:
        return finish(position(nn.atleast_1d(x), dim), out)


_extremes(nn.max, nn.argmax, aten.max, aten.argmax)
_extremes(nn.min, nn.argmin, aten.min, aten.argmin)


def vector_norm(x: Array, order: float, axes: Sequence[int]) -> Array:
    """Where the norm or an element is 0, so is the slope."""
    if order == 0:
        return nn.sum(x != 0, axes, x.dtype)
    if math.isinf(order):
        if any(x._sizes[axis] == 0 for axis in axes):
            return x.sum(axes)
        return abs(x).max(axes) if order > 0 else abs(x).min(axes)
    if order == 1 or not axes:
        return abs(x).sum(axes)
    if order == 2:
        return root((x * x).sum(axes))
    powers = nn.where(x == 0, 0 if order > 0 else np.inf, nn.where(x == 0, 1, abs(x)) ** order)
    return root(powers.sum(axes), order)


@lowering(aten.linalg_vector_norm)
def norm(out: Result, x: Array, order: float | None, dim: Dims = None) -> Array:
    order = 2 if order is None else order
    x = abs(x) if is_complex(x) else x
    return finish(vector_norm(_in_result_dtype(x, out), order, axes_of(x, dim)), out)


lowering(aten.norm.ScalarOpt_dim, aten.norm.ScalarOpt_dim_dtype)(norm)
lowering(aten.norm.Scalar, aten.norm.ScalarOpt_dtype)(lambda out, x, order: norm(out, x, order))


@lowering(aten._cdist_forward)
def cdist(out: Result, a: Array, b: Array, order: float) -> Array:
    differences = widen(a)[..., :, None, :] - widen(b)[..., None, :, :]
    return finish(vector_norm(differences, order, [differences.ndim - 1]), out)


@lowering(aten._pdist_forward)
def pdist(out: Result, x: Array, order: float) -> Array:
    first, second = (
        primitives.gather(x, nn.asarray(rows), 0) for rows in np.triu_indices(len(x), 1)
    )
    return finish(vector_norm(widen(first) - widen(second), order, [1]), out)


@lowering(aten._euclidean_dist)
def euclidean_dist(out: Result, a: Array, b: Array) -> Array:
    """The form of `cdist` for many points, which is a matrix product."""
    a, b = widen(a), widen(b)
    squares = (a * a).sum(-1)[..., :, None] + (b * b).sum(-1)[..., None, :] - 2 * (a @ b.mT)
    return finish(root(nn.relu(squares)), out)


@lowering(aten.cumsum)
def cumsum(out: Result, x: Array, dim: int) -> Array:
    x, axis = along(_in_result_dtype(x, out), dim)
    return finish(nn.cumsum(x, axis, x.dtype), out)


@lowering(aten.cumprod)
def cumprod(out: Result, x: Array, dim: int) -> Array:
    x, axis = along(_in_result_dtype(x, out), dim)
    return finish(nn.cumprod(x, axis, x.dtype), out)


@lowering(aten.logcumsumexp)
def logcumsumexp(out: Result, x: Array, dim: int) -> Array:
    """Each total groups its terms in its own way, so rounding alone could make one fall."""
    x, axis = along(_in_result_dtype(x, out), dim)
    totals = nn.cumlogsumexp(x, axis)
    return finish(with_derivatives_of(totals, nn.cummax(totals, axis)), out)


def _running_extreme(op: object, extreme: Callable[[Array, int], Array]) -> None:
    @lowering(op)
    def rule(out: Sequence[Result], x: Array, dim: int) -> tuple[Array, Array]:
        """The last of several ties wins, and so does the last NaN."""
        x, axis = along(x, dim)
        is_record = (x == extreme(x, axis)) | nn.isnan(x)
        found = nn.cummax(nn.where(is_record, primitives.iota(x._sizes, axis), 0), axis)
        return finish(gather_along(x, axis, found), out[0]), finish(found, out[1])


_running_extreme(aten.cummax, nn.cummax)
_running_extreme(aten.cummin, nn.cummin)
