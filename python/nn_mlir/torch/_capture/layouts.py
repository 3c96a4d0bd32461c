"""The type of a tensor and how it lies in memory, with extents that may be symbolic."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch

from ..._tracing.array import tensor_type
from .._runtime.tensors import TensorType, numpy_dtype
from .symbols import Extent, Hints, is_symbolic, substitute, symbols_in

# Serves to compare strides where an extent depends on data.
_ANY_EXTENT = 7


class Layout(NamedTuple):
    shape: tuple[Extent, ...]
    strides: tuple[Extent, ...]
    dtype: torch.dtype
    device: torch.device

    @staticmethod
    def dense(shape: Sequence[Extent], like: Layout) -> Layout:
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return Layout(tuple(shape), strides, like.dtype, like.device)

    @property
    def is_inexact(self) -> bool:
        return bool(self.dtype.is_floating_point or self.dtype.is_complex)

    @property
    def is_expanded(self) -> bool:
        """Whether several elements are one in memory."""
        axes = zip(self.shape, self.strides, strict=True)
        return any(step == 0 and extent not in (0, 1) for extent, step in axes)

    @property
    def mlir_type(self) -> str:
        return tensor_type(self.shape, numpy_dtype(self.dtype))

    def replace(self, replacements: Mapping[Any, Any]) -> Layout:
        shape, strides = (tuple(substitute(x, replacements) for x in each) for each in self[:2])
        return Layout(shape, strides, self.dtype, self.device)

    def example(self, hints: Hints) -> torch.Tensor:
        """Has no memory."""
        symbols = symbols_in((*self.shape, *self.strides))
        shape, strides, dtype, _ = self.replace({x: hints[x] or _ANY_EXTENT for x in symbols})
        return torch.empty_strided(shape, strides, dtype=dtype, device="meta")

    def as_type(self, hints: Hints) -> TensorType:
        shape = tuple(None if is_symbolic(x) else x for x in self.shape)
        return TensorType(shape, self.dtype, TensorType.of(self.example(hints)).order)
