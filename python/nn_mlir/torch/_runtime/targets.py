"""Where compiled code runs for a tensor, and with which of PyTorch's settings."""

from __future__ import annotations

from collections.abc import Iterable

import torch

from .calls import Target
from .cuda import Cuda
from .host import Host

CPU = torch.device("cpu")


def device_of(tensors: Iterable[torch.Tensor]) -> torch.device:
    """A scalar on the CPU may join tensors on any device."""
    return next((x.device for x in tensors if not x.is_cpu), CPU)


def spans_devices(operands: Iterable[torch.Tensor], results: Iterable[torch.Tensor] = ()) -> bool:
    placed = [x for x in operands if x.ndim or not x.is_cpu]
    return len({x.device for x in (*placed, *results)}) > 1


def target_for(device: torch.device, winograd: bool = False) -> Target:
    return Cuda.following_pytorch(device) if device.type == "cuda" else Host(winograd)
