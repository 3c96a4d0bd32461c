"""Views, the scatters that write through them, and joining."""

import itertools
import operator
from collections.abc import Sequence
from typing import Any

import nn_mlir as nn

from ..._tracing import dtypes, primitives, sizes
from ..._tracing.arguments import as_size
from ..._tracing.array import Array
from .operands import along, axes_of, convert, finish, is_empty, spread
from .registry import Result, UnsupportedError, aten, lowering


def _views(*names: str) -> list[Any]:
    """Each view has a twin that copies, and values cannot tell them apart."""
    return [getattr(aten, name + suffix) for name in names for suffix in ("", "_copy")]


@lowering(*_views("squeeze", "unsqueeze"), aten.alias_copy)
@lowering(aten.view.default, aten.view_copy.default, aten._unsafe_view)
def reshape(out: Result, x: Array) -> Array:
    return primitives.reshape(x, out.sizes)


@lowering(aten.view.dtype, aten.view_copy.dtype)
def reinterpret(out: Result, x: Array) -> Array:
    if x.itemsize != out.dtype.itemsize or dtypes.BOOL in (x.dtype, out.dtype):
        raise UnsupportedError(f"it views {x.dtype} as {out.dtype}")
    x = nn.stop_gradient(x)
    if dtypes.format_type(x.dtype) == dtypes.format_type(out.dtype):
        return convert(x, out.dtype)
    return primitives.elementwise("arith.bitcast", x, dtype=out.dtype)


lowering(*_views("expand"))(lambda out, x: spread(x, out))
lowering(*_views("permute"))(lambda out, x, dims: nn.transpose(x, dims))
lowering(*_views("t"))(lambda out, x: x.T)


@lowering(aten.transpose.int, aten.transpose_copy.int)
def transpose(out: Result, x: Array, first: int, second: int) -> Array:
    return nn.swapaxes(x, first, second) if x.ndim else x


def _on_axis(x: Array, dim: int, index: int | slice) -> tuple[int | slice, ...]:
    return (*[slice(None)] * (dim % x.ndim), index)


def _start(x: Array, axis: int, start: Any, count: sizes.Size) -> sizes.Size:
    """Where a slice of `count` elements begins, as Python would clamp it."""
    first, extent = as_size(0 if start is None else start), x._sizes[axis]
    if sizes.is_non_negative(first):
        return first if isinstance(count, int) and count else sizes.smallest(first, extent)
    if not isinstance(first, int):
        first = as_size(nn.where(start < 0, start + x.shape[axis], start))
        return sizes.clamp(first, 0, extent)
    return sizes.largest(first + extent, 0)


@lowering(aten.slice.Tensor, aten.slice_copy.Tensor)
def slice_(out: Result, x: Array, dim: int, start: int | None, end: int | None, step: int) -> Array:
    if out.known_sizes is None:
        return x[_on_axis(x, dim, slice(start, end, step))]
    axis = dim % x.ndim
    first = _start(x, axis, start, out.sizes[axis])
    return primitives.slice_along(x, axis, first, out.sizes[axis], operator.index(step))


@lowering(aten.slice_scatter)
def slice_scatter(
    out: Result, x: Array, part: Array, dim: int, start: int | None, end: int | None, step: int
) -> Array:
    axis = dim % x.ndim
    offsets = primitives.replaced([0] * x.ndim, axis, _start(x, axis, start, part._sizes[axis]))
    strides = [operator.index(step) if n == axis else 1 for n in range(x.ndim)]
    return primitives.insert_slice(x, convert(part, x.dtype), offsets, part._sizes, strides)


@lowering(aten.select.int, aten.select_copy.int)
def select(out: Result, x: Array, dim: int, index: int) -> Array:
    return x[_on_axis(x, dim, index)]


@lowering(aten.select_scatter)
def select_scatter(out: Result, x: Array, part: Array, dim: int, index: int) -> Array:
    return x.at[_on_axis(x, dim, index)].set(convert(part, x.dtype))


@lowering(aten.split.Tensor, aten.split_copy.Tensor, aten.unsafe_split.Tensor)
@lowering(*_views("split_with_sizes"), aten.unsafe_split_with_sizes)
def split(out: Sequence[Result], x: Array, _: object, dim: int) -> list[Array]:
    counts = [part.sizes[dim] for part in out]
    starts = itertools.accumulate(counts[:-1], initial=0)
    return [
        primitives.slice_along(x, dim % x.ndim, start, count)
        for start, count in zip(starts, counts, strict=True)
    ]


@lowering(aten.unbind.int, aten.unbind_copy.int)
def unbind(out: Sequence[Result], x: Array, dim: int) -> list[Array]:
    return [x[_on_axis(x, dim, index)] for index in range(len(out))]


@lowering(*_views("diagonal"))
def diagonal(out: Result, x: Array, offset: int, first: int, second: int) -> Array:
    return nn.diagonal(x, offset, first, second)


@lowering(aten.diagonal_scatter)
def diagonal_scatter(
    out: Result, x: Array, part: Array, offset: int, first: int, second: int
) -> Array:
    matrices = nn.moveaxis(x, (first, second), (-2, -1))
    rows, columns = matrices.shape[-2:]
    if is_empty(part):
        return x
    before = max(offset, 0)
    widths = [(0, 0)] * (part.ndim - 1) + [(before, columns - before - part.shape[-1])]
    by_column = nn.pad(convert(part, x.dtype), widths)[..., None, :]
    merged = nn.where(nn.eye(rows, columns, offset, bool), by_column, matrices)
    return nn.moveaxis(merged, (-2, -1), (first, second))


lowering(aten.tril)(lambda out, x, offset: nn.tril(x, offset))
lowering(aten.triu)(lambda out, x, offset: nn.triu(x, offset))


@lowering(*_views("unfold"))
def unfold(out: Result, x: Array, dim: int, size: int, step: int) -> Array:
    if out.is_empty:
        return spread(0, out)
    x, axis = along(x, dim)
    count = (x.shape[axis] - size) // step + 1
    windows = nn.fromfunction(
        lambda *i: x[*i[:axis], i[axis] * step + i[-1], *i[axis + 1 : -1]],
        (*x.shape[:axis], count, *x.shape[axis + 1 :], size),
    )
    return finish(windows, out)


@lowering(aten.cat.default)
def cat(out: Result, parts: Sequence[Array], dim: int) -> Array:
    """An empty vector may stand among tensors of any rank."""
    if out.is_empty:
        return spread(0, out)
    return nn.concatenate([convert(x, out.dtype) for x in parts if not is_empty(x)], dim)


lowering(aten.repeat)(lambda out, x, counts: nn.tile(x, counts))


@lowering(aten.flip)
def flip(out: Result, x: Array, dims: Sequence[int]) -> Array:
    return nn.flip(x, axes_of(x, dims)) if dims else x


@lowering(aten.roll)
def roll(out: Result, x: Array, shifts: Sequence[int], dims: Sequence[int]) -> Array:
    return nn.roll(x, shifts, dims or None) if x.ndim and not is_empty(x) else x
