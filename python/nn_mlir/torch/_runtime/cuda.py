"""Calls on a GPU. They are queued on PyTorch's current stream, in memory from its allocator."""

from __future__ import annotations

import atexit
import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from ... import _native
from ...program import Function, Parameter
from .. import _internals
from .._errors import as_check_error
from .calls import Call, Entry, Tensors

# What compiled code asks of an address, and what is fastest.
_ALIGNMENT, _BEST_ALIGNMENT = 16, 256
_TF32_MODES = {(0, 0): "none", (1, 0): "conv", (0, 1): "matmul", (1, 1): "all"}


@functools.cache
def _open_stream(device: int, handle: int) -> _native.Stream:
    stream = _native.Stream(_native.Target.CUDA, device, handle, _internals.LIBRARY_PATH)
    # A forward pass leaves its checks to a backward pass that may never come.
    atexit.register(stream.await_checks)
    return stream


@dataclass(frozen=True)
class Cuda:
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

    def compile(self, entry: Entry) -> Call:
        return _QueuedCall(self, entry)

    def await_checks(self) -> None:
        as_check_error(self.current_stream().await_checks)


def _offsets(residuals: Sequence[Parameter]) -> list[int]:
    """Where each lies in the one tensor that holds them all, and then where they end."""
    sizes = (math.prod(n or 0 for n in x.shape) * x.dtype.itemsize for x in residuals)
    return [0, *itertools.accumulate(size + -size % _BEST_ALIGNMENT for size in sizes)]


class _QueuedCall:
    def __init__(self, target: Cuda, entry: Entry) -> None:
        self._target, self._arguments = target, entry.arguments
        self._function = function = target.load(entry)
        self._outputs = entry.outputs_of(function)
        taken = function.arguments[: len(function.arguments) - len(entry.arguments)]
        *self._taken_at, _ = _offsets(taken)
        *self._made_at, self._residual_bytes = _offsets(function.results[len(self._outputs) :])

    def __call__(self, inputs: Tensors, residuals: Tensors) -> tuple[Tensors, Tensors]:
        device = self._target.device
        arguments = [
            type.lay_out(x, device, _ALIGNMENT)
            for type, x in zip(self._arguments, inputs, strict=True)
        ]
        # A hook that moves saved tensors gives back the same bytes, aligned as any allocation is.
        taken = [x.contiguous() for x in residuals]
        outputs = [type.empty(device) for type in self._outputs]
        made = []
        if self._made_at:
            made.append(torch.empty(self._residual_bytes, dtype=torch.uint8, device=device))
        stream = self._target.current_stream()
        as_check_error(
            stream.queue,
            self._function,
            _addresses(taken, self._taken_at) + [x.data_ptr() for x in arguments],
            [x.data_ptr() for x in outputs] + _addresses(made, self._made_at),
        )
        return outputs, made


def _addresses(holders: Tensors, offsets: Sequence[int]) -> list[int]:
    return [start + offset for start in map(torch.Tensor.data_ptr, holders) for offset in offsets]
