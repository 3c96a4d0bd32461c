"""Ops whose sizes depend on what a tensor holds."""

from collections.abc import Sequence

import nn_mlir as nn

from ..._tracing import dtypes, primitives, sizes
from ..._tracing.arguments import as_size
from ..._tracing.array import Array
from .operands import convert, require, spread
from .registry import Result, UnsupportedError, aten, lowering


def _extent(count: Array) -> sizes.Size:
    return sizes.largest(as_size(count), 0)


def true_positions(mask: Array) -> Array:
    """Those in `mask.ravel()`, in order."""
    chosen = convert(mask.ravel(), dtypes.INT64)
    count = _extent(chosen.sum())
    # The others all go to one more place.
    places = nn.where(mask.ravel(), nn.cumsum(chosen) - 1, chosen.sum())
    positions = primitives.scatter_add(primitives.iota(chosen._sizes), places, (count + 1,), 0)
    return primitives.slice_along(positions, 0, 0, count)


def true_indices(mask: Array) -> list[Array]:
    """A vector for each axis."""
    rest, indices = true_positions(mask), []
    for extent in reversed(mask.shape[1:]):
        divisor = nn.maximum(extent, 1)
        outer = primitives.elementwise("arith.divsi", rest, convert(divisor, dtypes.INT64))
        indices.append(rest - outer * divisor)
        rest = outer
    return [rest, *reversed(indices)]


@lowering(aten.nonzero.default)
def nonzero(out: Result, x: Array) -> Array:
    indices = nn.stack(true_indices(nn.atleast_1d(x != 0)), 1)
    return indices if x.ndim else indices[:, :0]


@lowering(aten.masked_select.default)
def masked_select(out: Result, x: Array, mask: Array) -> Array:
    x, mask = nn.broadcast_arrays(x, mask)
    return primitives.gather(x.ravel(), true_positions(mask != 0), 0)


@lowering(aten.repeat_interleave.Tensor)
def repeat_interleave(out: Result, counts: Array) -> Array:
    require(counts >= 0, "repeats can not be negative")
    ends = nn.cumsum(convert(nn.maximum(counts, 0).ravel(), dtypes.INT64))
    total = _extent(nn.maximum(counts, 0).sum())
    if out.known_sizes is not None:
        sizes.require_equal(out.sizes[0], total, "output_size is {0}, but the repeats sum to {1}")
    # A position's number is that of the runs that end before it or at it.
    endings = primitives.scatter_add(nn.ones_like(ends), ends, (total + 1,), 0)
    return convert(primitives.slice_along(nn.cumsum(endings), 0, 0, total), out.dtype)


@lowering(aten._local_scalar_dense.default)
def item(out: None, x: Array) -> Array:
    if not dtypes.is_integer(x.dtype):
        raise UnsupportedError("it gives a data-dependent size or number")
    return convert(x.reshape(()), dtypes.INT64)


@lowering(aten.nonzero_static.default)
def nonzero_static(out: Result, x: Array, size: int, fill: int) -> Array:
    if not x.ndim:
        return spread(0, out)
    found = nonzero(out, x)
    padded = nn.concatenate([found, spread(fill, out)])
    return primitives.slice_along(padded, 0, 0, out.sizes[0])


def _runs(x: Array, wants_inverse: bool, wants_counts: bool) -> list[Array | None]:
    """The first of each run in the vector `x`, each element's run, and each run's length."""
    is_first = (x != nn.roll(x, 1)) | (primitives.iota(x._sizes) == 0)
    starts = true_positions(is_first)
    inverse = nn.cumsum(convert(is_first, dtypes.INT64)) - 1
    counts = primitives.scatter_add(nn.ones_like(inverse), inverse, starts._sizes, 0)
    first = primitives.gather(nn.stop_gradient(x), starts, 0)
    return [first, inverse if wants_inverse else None, counts if wants_counts else None]


@lowering(aten._unique2.default)
def unique(out: Sequence[Result], x: Array, sorted: bool, *wants: bool) -> list[Array | None]:
    order = nn.argsort(nn.stop_gradient(x).ravel())
    values, inverse, counts = _runs(primitives.gather(x.ravel(), order, 0), *wants)
    if inverse is not None:
        inverse = primitives.scatter_add(inverse, order, order._sizes, 0).reshape(x.shape)
    return [values, inverse, counts]


@lowering(aten.unique_consecutive.default)
def unique_consecutive(
    out: Sequence[Result], x: Array, wants_inverse: bool, wants_counts: bool, dim: int | None
) -> list[Array | None]:
    # With a negative axis, PyTorch's fake result has one too many.
    if dim is not None and (x.ndim != 1 or len(out[0].shape) != 1):
        raise UnsupportedError("it compares whole slices")
    values, inverse, counts = _runs(x.ravel(), wants_inverse, wants_counts)
    return [values, inverse if inverse is None else inverse.reshape(x.shape), counts]


@lowering(aten.bincount.default)
def bincount(out: Result, x: Array, weights: Array | None, least: int) -> Array:
    require(x >= 0, "bincount only supports non-negative inputs")
    x = convert(nn.maximum(x, 0), dtypes.INT64)
    count = sizes.largest(_extent(nn.max(x, initial=-1) + 1), as_size(least))
    terms = nn.ones_like(x) if weights is None else nn.stop_gradient(weights)
    return primitives.scatter_add(convert(terms, out.dtype), x, (count,), 0)
