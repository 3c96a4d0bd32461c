"""PyTorch's tensors as the contiguous buffers that compiled code takes and returns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from ..._arrays import MAX_RANK, Parameter, dtype_named
from ..._tracing.array import Array
from ..._tracing.dtypes import DType
from .._internals import contiguous_strides, is_dense, is_zero_tensor

T = TypeVar("T")

_NAMES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
_NAMES += ["bfloat16", "complex64", "complex128"]
_NUMPY_DTYPES = {getattr(torch, name): dtype_named(name) for name in _NAMES}
TORCH_DTYPES = {numpy: dtype for dtype, numpy in _NUMPY_DTYPES.items()}


def numpy_dtype(dtype: torch.dtype) -> DType:
    return _NUMPY_DTYPES[dtype]


def why_foreign(tensor: torch.Tensor) -> str | None:
    """Says what keeps compiled code from holding `tensor`, if anything does."""
    if tensor.device.type not in ("cpu", "cuda") or (tensor.is_cuda and torch.version.hip):
        return f"a tensor is on the device {tensor.device}"
    if tensor.is_nested or tensor.layout != torch.strided:
        return "a tensor is sparse or nested"
    if tensor.dtype not in _NUMPY_DTYPES:
        return f"a tensor holds {tensor.dtype}"
    if tensor.ndim > (most := MAX_RANK - tensor.is_complex()):
        return f"a tensor has more than {most} axes"
    return None


@dataclass(frozen=True)
class TensorType:
    """A tensor's axes may lie in memory in any order, such as channels last, at no cost."""

    # None is an extent that may differ between calls.
    shape: tuple[int | None, ...]
    dtype: torch.dtype
    # The axes from the outermost to the innermost, or None for the usual order.
    order: tuple[int, ...] | None = None

    @staticmethod
    def of(tensor: torch.Tensor) -> TensorType:
        order = None
        if not tensor.is_contiguous() and is_dense(tensor):
            order = tuple(sorted(range(tensor.ndim), key=lambda axis: -tensor.stride(axis)))
        return TensorType(tuple(tensor.shape), tensor.dtype, order)

    @staticmethod
    def declared(parameter: Parameter) -> TensorType:
        return TensorType(parameter.shape, TORCH_DTYPES[parameter.dtype])

    @property
    def is_differentiable(self) -> bool:
        return bool(self.dtype.is_floating_point or self.dtype.is_complex)

    @cached_property
    def is_dynamic(self) -> bool:
        return None in self.shape

    def in_memory_order(self, items: Sequence[T]) -> tuple[T, ...]:
        """Takes an item for each axis."""
        return tuple(items[axis] for axis in self.order) if self.order else tuple(items)

    def buffer_shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        return self.in_memory_order(shape) + ((2,) if self.dtype.is_complex else ())

    def _strides_for(self, shape: Sequence[Any]) -> tuple[int, ...]:
        dense = contiguous_strides(self.in_memory_order(shape))
        return tuple(dense[axis] for axis in self._inverse) if self.order else tuple(dense)

    @cached_property
    def strides(self) -> tuple[int, ...] | None:
        return None if self.is_dynamic else self._strides_for(self.shape)

    @cached_property
    def _inverse(self) -> tuple[int, ...]:
        return tuple(np.argsort(self.order or ()).tolist())

    def empty(self, device: torch.device, shape: Sequence[int] | None = None) -> torch.Tensor:
        """A dynamic type needs a `shape`."""
        if not self.is_dynamic:
            return torch.empty_strided(self.shape, self.strides, dtype=self.dtype, device=device)
        assert shape is not None
        return torch.empty_strided(shape, self._strides_for(shape), dtype=self.dtype, device=device)

    def lay_out(self, tensor: torch.Tensor, device: torch.device, alignment: int) -> torch.Tensor:
        """Copies only a tensor that compiled code cannot read where it lies."""
        shape = tensor.shape
        fits = len(shape) == len(self.shape) if self.is_dynamic else shape == self.shape
        if not fits or tensor.dtype != self.dtype:
            raise RuntimeError(
                f"a {self.dtype} tensor of shape {self.shape} that nn_mlir saved has become a "
                f"{tensor.dtype} one of shape {tuple(shape)}"
            )
        address = tensor.data_ptr()
        if not address and tensor.numel():
            if not is_zero_tensor(tensor):
                raise RuntimeError(f"a tensor of shape {self.shape} has had its storage freed")
            return self.empty(device, shape).zero_()
        if self.order:
            is_dense = tensor.stride() == (self.strides or self._strides_for(shape))
        else:
            is_dense = tensor.is_contiguous()
        if (
            is_dense
            and tensor.device == device
            and address % alignment == 0
            and not tensor.is_neg()
            and not tensor.is_conj()
        ):
            return tensor
        return self.empty(device, shape).copy_(tensor.detach(), non_blocking=True)

    def shape_of(self, buffer_shape: Sequence[int]) -> tuple[int, ...]:
        shape = buffer_shape[: len(self.shape)]
        return tuple(shape[axis] for axis in self._inverse) if self.order else tuple(shape)

    def load(self, buffer: Array) -> Array:
        return buffer.transpose(self._inverse) if self.order else buffer

    def store(self, array: Array) -> Array:
        return array.transpose(self.order) if self.order else array


def view_as_tensor(array: NDArray[Any]) -> torch.Tensor:
    if array.dtype.kind == "V":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
