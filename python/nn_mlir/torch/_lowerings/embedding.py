"""Embeddings and bags of them. With `max_norm`, which rewrites the table, they run in eager."""

import enum
from collections.abc import Sequence

import numpy as np

import nn_mlir as nn
from nn_mlir import Array

from ..._tracing.primitives import check_range, scatter_add
from .images import widen
from .registry import Result, UnsupportedError, aten, lowering


class _BagMode(enum.IntEnum):
    SUM = 0
    MEAN = 1
    MAX = 2


@nn.custom_jvp
def _divide_gradient(x: Array, divisor: Array) -> Array:
    return x


_divide_gradient.defjvps(lambda d, _, x, divisor: d / divisor, None)


def _checked(indices: Array, table: Array) -> Array:
    return check_range(indices, table._sizes[0], "index {0} is out of range for {1} embeddings")


def _refuse_sparse(sparse: bool) -> None:
    if sparse:
        raise UnsupportedError("compiled gradients are dense, but sparse=True asks for sparse ones")


@lowering(aten.embedding.default)
def embedding(
    out: Result,
    table: Array,
    indices: Array,
    padding_idx: int,
    scale_grad_by_freq: bool,
    sparse: bool,
) -> Array:
    _refuse_sparse(sparse)
    indices = _checked(indices, table)
    rows = nn.gather(table, indices)
    if scale_grad_by_freq:
        counts = nn.gather(nn.bincount(indices, length=table.shape[0]), indices)
        rows = _divide_gradient(rows, counts[..., None].astype(rows.dtype))
    if padding_idx >= 0:
        rows = nn.where(indices[..., None] == padding_idx, nn.stop_gradient(rows), rows)
    return rows


@lowering(aten._embedding_bag.default, aten._embedding_bag_forward_only.default)
def embedding_bag(
    out: Sequence[Result],
    table: Array,
    indices: Array,
    offsets: Array,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    weights: Array | None,
    include_last_offset: bool,
    padding_idx: int,
) -> tuple[Array | None, ...]:
    """The other results serve only eager's backward pass."""
    _refuse_sparse(sparse)
    if mode == _BagMode.MAX or scale_grad_by_freq:
        raise UnsupportedError('neither mode="max" nor scale_grad_by_freq is compiled')
    count = out[0].shape[0]
    rows = widen(nn.gather(table, _checked(indices, table)))
    if weights is not None:
        rows *= widen(weights)[:, None]
    # One more bag takes the padding, and whatever lies past a last offset.
    starts = scatter_add(nn.ones(offsets.shape, np.int64), offsets, (indices._sizes[0] + 1,), 0)
    bags = nn.where(indices == padding_idx, count, nn.cumsum(starts)[:-1] - 1)
    sums = scatter_add(rows, bags, (out[0].sizes[0] + 1, out[0].sizes[1]), 0)
    if mode == _BagMode.MEAN:
        sums /= nn.maximum(nn.bincount(bags, length=count + 1), 1)[:, None]
    return sums[:count].astype(out[0].dtype), None, None, None
