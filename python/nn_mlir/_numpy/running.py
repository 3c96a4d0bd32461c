"""Running sums, products and extremes."""

import numpy as np
from numpy.typing import DTypeLike

from .._tracing import dtypes, primitives, sizes
from .._tracing.array import Array, ArrayLike
from .._tracing.constants import lift
from .._tracing.conversion import as_accumulator, as_float, from_signed_keys, signed_keys
from .._tracing.entry import operation
from .._tracing.pairs import refuse_complex
from .._tracing.primitives import elementwise, nn_op
from .elementary import exp, log
from .joining import concatenate
from .logic import isfinite, where
from .reductions import reversed_order
from .shapes import along_axis


@operation
def cumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    a, axis = along_axis(as_accumulator(a, dtype), axis)
    if a.dtype == bool:
        return cumsum(a, axis, dtypes.INT64) != 0
    return nn_op("cumsum", [a], a._sizes, axis=axis)


@operation
def cumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    a, axis = along_axis(as_accumulator(a, dtype), axis)
    if a.dtype == bool:
        return cumprod(a, axis, dtypes.INT64) != 0
    refuse_complex("cumprod", [a])
    # Adding -0 changes no sign.
    zero = -0.0 if dtypes.is_float(a.dtype) else 0
    start = where(primitives.iota(a._sizes, axis) == 0, a, zero)
    return nn_op("cumsum", [start, a], a._sizes, axis=axis)


@operation
def cummax(a: ArrayLike, axis: int | None = None) -> Array:
    """The greatest so far, or NaN after one. Of equal elements the latest gets the gradient."""
    a, axis = along_axis(a, axis)
    return from_signed_keys(nn_op("cummax", [signed_keys(a)], a._sizes, axis=axis), a)


@operation
def cummin(a: ArrayLike, axis: int | None = None) -> Array:
    """The least so far. See `cummax`."""
    return reversed_order(cummax(reversed_order(lift(a)), axis))


@operation
def cumlogsumexp(a: ArrayLike, axis: int | None = None) -> Array:
    """`log(cumsum(exp(a)))`, without overflow."""
    a, axis = along_axis(as_float(a), axis)
    # Each total is kept relative to the peak so far, and so is rescaled when that rises.
    peak = cummax(elementwise("nn.stop_gradient", a), axis)
    first = sizes.smallest(a._sizes[axis], 1)
    pieces = [primitives.slice_along(peak, axis, 0, n) for n in (first, a._sizes[axis] - first)]
    earlier = primitives.conform(concatenate(pieces, axis), a._sizes)
    is_finite = isfinite(peak)
    terms = exp(where(is_finite, a - peak, -np.inf))
    factors = exp(where(is_finite, earlier - peak, -np.inf))
    totals = nn_op("cumsum", [terms, factors], a._sizes, axis=axis)
    return peak + log(where(is_finite, totals, 1))
