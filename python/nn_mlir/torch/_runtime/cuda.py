"""Calls on a GPU. They are queued on PyTorch's current stream, in memory from its allocator."""

from __future__ import annotations

import atexit
import functools
import itertools
import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch

from ... import _native
from ...program import Function, Parameter
from .. import _internals
from .._errors import as_check_error
from .calls import Call, Entry, Tensors
from .tensors import TensorType

# What compiled code asks of an address, and what is fastest.
_ALIGNMENT, _BEST_ALIGNMENT = 16, 256
_TF32_MODES = {(0, 0): "none", (1, 0): "conv", (0, 1): "matmul", (1, 1): "all"}
# Held until what a call has lent is queued to be copied.
_lending = threading.Lock()


@functools.cache
def _open_stream(device: int, handle: int) -> _native.Stream:
    stream = _native.Stream(_native.Target.CUDA, device, handle, _internals.LIBRARY_PATH)
    # A forward pass leaves its checks to a backward pass that may never come.
    atexit.register(stream.await_checks)
    return stream


@dataclass(frozen=True)
class Cuda:
    name: ClassVar[str] = "cuda"
    device: torch.device
    tf32: str = "none"
    tune: bool = False

    @classmethod
    def following_pytorch(cls, device: torch.device) -> Cuda:
        allowed = _internals.allows_tf32("conv"), _internals.allows_tf32("matmul")
        return cls(device, _TF32_MODES[allowed], torch.backends.cudnn.benchmark)

    def load(self, entry: Entry) -> Function:
        return entry.program.compile(
            entry.name,
            target="cuda",
            device=self.device.index,
            tf32=self.tf32,
            tune=self.tune,
            results=entry.results,
        )

    def current_stream(self) -> _native.Stream:
        index = self.device.index
        return _open_stream(index, _internals.current_stream(index))

    def view_bytes(self, address: int, count: int) -> torch.Tensor:
        return torch.as_tensor(_Lent(address, count), device=self.device)

    def compile(self, entry: Entry) -> Call:
        return _QueuedCall(self, entry)

    def await_checks(self) -> None:
        as_check_error(self.current_stream().await_checks)


class _Lent:
    """Bytes that the stream lends until its next call."""

    def __init__(self, address: int, count: int) -> None:
        self.__cuda_array_interface__ = {
            "shape": (count,),
            "typestr": "|u1",
            "data": (address, False),
            "version": 2,
        }


def _offsets(residuals: Sequence[Parameter]) -> list[int]:
    """Where each static one lies in the one tensor that holds them all, and then where they end."""
    sizes = (math.prod(n or 0 for n in x.shape) * x.dtype.itemsize for x in residuals)
    return [0, *itertools.accumulate(size + -size % _BEST_ALIGNMENT for size in sizes)]


def _addresses(parameters: Sequence[Parameter], places: Sequence[int], held: Tensors) -> list[int]:
    """`held` has the tensor of the static residuals, and then any dynamic ones."""
    others = iter(held[1:])
    return [
        held[0].data_ptr() + offset if None not in x.shape else _address_of(next(others, None))
        for x, offset in zip(parameters, places, strict=False)
    ]


def _address_of(tensor: torch.Tensor | None) -> int:
    return 0 if tensor is None else int(tensor.data_ptr())


class _QueuedCall:
    def __init__(self, target: Cuda, entry: Entry) -> None:
        self._target, self._entry = target, entry
        self._function = function = target.load(entry)
        self._outputs = entry.outputs_of(function)
        self._taken = function.arguments[: len(function.arguments) - len(entry.arguments)]
        self._made = function.results[len(self._outputs) :]
        self._taken_at, self._made_at = _offsets(self._taken), _offsets(self._made)
        made = map(TensorType.declared, self._made)
        self._lent = [type for type in (*self._outputs, *made) if type.is_dynamic]

    def __call__(self, inputs: Tensors, residuals: Tensors) -> tuple[Tensors, Tensors]:
        device, entry = self._target.device, self._entry
        arguments = [
            type.lay_out(x, device, _ALIGNMENT)
            for type, x in zip(entry.arguments, inputs, strict=True)
        ]
        # A hook that moves saved tensors gives back the same bytes, aligned as any allocation is.
        taken = [x.contiguous() for x in residuals]
        outputs = [None if type.is_dynamic else type.empty(device) for type in self._outputs]
        made = (
            [torch.empty(self._made_at[-1], dtype=torch.uint8, device=device)] if self._made else []
        )
        with _lending:
            places = as_check_error(
                self._target.current_stream().queue,
                self._function,
                _addresses(self._taken, self._taken_at, taken) + list(map(_address_of, arguments)),
                [n for x in taken[1:] for n in x.shape] + entry.extents_of(inputs),
                list(map(_address_of, outputs)) + _addresses(self._made, self._made_at, made),
            )
            copies = iter(
                [self._keep(type, *x) for type, x in zip(self._lent, places, strict=True)]
            )
        return [next(copies) if x is None else x for x in outputs], [*made, *copies]

    def _keep(self, type: TensorType, address: int, shape: Sequence[int]) -> torch.Tensor:
        tensor = type.empty(self._target.device, type.shape_of(shape))
        if tensor.numel():
            own = tensor.new_empty(0, dtype=torch.uint8).set_(tensor.untyped_storage())
            own.copy_(self._target.view_bytes(address, tensor.nbytes))
        return tensor
