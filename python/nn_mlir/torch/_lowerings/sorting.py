"""Sorting, order statistics and searching. NaN is largest, and ties keep their order."""

from collections.abc import Sequence

import numpy as np

import nn_mlir as nn

from ..._numpy.indexing import gather_along
from ..._numpy.sorting import first_in_order
from ..._tracing import primitives
from ..._tracing.arguments import as_size
from ..._tracing.array import Array
from .operands import along, common_dtype, convert, finish, is_empty, spread
from .reductions import share_among_equals
from .registry import Operand, Result, aten, lowering


def _picked(out: Sequence[Result], x: Array, axis: int, order: Array) -> tuple[Array, Array]:
    return finish(gather_along(x, axis, order), out[0]), finish(order, out[1])


@lowering(aten.sort.default)
def sort(out: Sequence[Result], x: Array, dim: int, descending: bool) -> tuple[Array, Array]:
    x, axis = along(x, dim)
    return _picked(out, x, axis, nn.argsort(x, axis, descending=descending))


lowering(aten.sort.stable)(lambda out, x, stable, dim, descending: sort(out, x, dim, descending))


@lowering(aten.topk)
def topk(out: Sequence[Result], x: Array, k: int, dim: int, largest: bool) -> tuple[Array, Array]:
    x, axis = along(x, dim)
    return _picked(out, x, axis, first_in_order(x, axis, k if out[0].shape else 1, largest))


@lowering(aten.kthvalue.default)
def kthvalue(out: Sequence[Result], x: Array, k: int, dim: int) -> tuple[Array, Array]:
    x, axis = along(x, dim)
    return _picked(
        out, x, axis, primitives.slice_along(nn.argsort(x, axis), axis, as_size(k) - 1, 1)
    )


def _middle(x: Array, axis: int, skips_nan: bool) -> Array:
    """The position of the lower median. Unless it skips them, the first NaN is the median."""
    numbers = nn.count_nonzero(~nn.isnan(x), axis, keepdims=True)
    rank = nn.maximum(numbers - 1, 0) // 2
    if not skips_nan:
        rank = nn.where(numbers < x.shape[axis], numbers, rank)
    return gather_along(nn.argsort(x, axis), axis, rank)


def _median(over_all: object, over_dim: object, skips_nan: bool) -> None:
    @lowering(over_all)
    def of_all(out: Result, x: Array) -> Array:
        if is_empty(x):
            return spread(np.nan, out)
        x = x.ravel()
        value = primitives.gather(x, _middle(x, 0, skips_nan), 0)
        return share_among_equals(x, finish(value, out))

    @lowering(over_dim)
    def of_dim(out: Sequence[Result], x: Array, dim: int) -> tuple[Array, Array]:
        x, axis = along(x, dim)
        return _picked(out, x, axis, _middle(x, axis, skips_nan))


_median(aten.median.default, aten.median.dim, skips_nan=False)
_median(aten.nanmedian.default, aten.nanmedian.dim, skips_nan=True)


@lowering(aten.searchsorted)
def searchsorted(
    out: Result,
    table: Array,
    keys: Operand,
    out_int32: bool,
    right: bool,
    side: str | None = None,
    sorter: Array | None = None,
) -> Array:
    """Bisects as eager does, so that even a table that is out of order gives its answers."""
    dtype, last, count = common_dtype(table, keys), table.ndim - 1, table.shape[-1]
    rows, wanted = nn.stop_gradient((convert(table, dtype), convert(keys, dtype)))
    if sorter is not None:
        rows = gather_along(rows, last, sorter)
    if is_empty(table) or is_empty(wanted):
        return spread(0, out)

    def halve(_: Array, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bounds
        middle = (low + high) >> 1
        entry = primitives.gather(rows, nn.minimum(middle, count - 1), last, last)
        is_past = entry > wanted if right or side == "right" else entry >= wanted
        return nn.where(is_past | (low == high), low, middle + 1), nn.where(is_past, middle, high)

    whole = (nn.full(wanted.shape, 0, np.int64), nn.full(wanted.shape, count, np.int64))
    return finish(
        nn.fori_loop(0, 64 if isinstance(count, Array) else count.bit_length(), halve, whole)[0],
        out,
    )


@lowering(aten.bucketize)
def bucketize(out: Result, keys: Operand, table: Array, out_int32: bool, right: bool) -> Array:
    return searchsorted(out, table, keys, out_int32, right)


@lowering(aten.isin)
def isin(out: Result, elements: Operand, members: Operand, unique: bool, invert: bool) -> Array:
    dtype = common_dtype(elements, members)
    return nn.isin(convert(elements, dtype), convert(members, dtype)) ^ invert
