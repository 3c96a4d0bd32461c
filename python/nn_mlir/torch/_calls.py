"""What the CPU and a GPU have in common: compiled functions on PyTorch's tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import torch
from numpy.typing import NDArray

from ..program import Program
from ._tensors import TensorType

Tensors: TypeAlias = Sequence[torch.Tensor]
# Maps the inputs and any residuals to the outputs and any residuals. How residuals are stored in
# tensors is the target's own business.
Call: TypeAlias = Callable[[Tensors, Tensors], tuple[Tensors, Tensors]]


@dataclass(frozen=True)
class Entry:
    """A function of a program. Residuals come before its `arguments` and after its `outputs`."""

    program: Program
    name: str
    # The type of each input, and the value of each constant.
    arguments: Sequence[TensorType | NDArray[Any]]
    outputs: Sequence[TensorType]
    # The positions of the results to compute, if not all.
    results: Sequence[int] | None = None


class Target(Protocol):
    """Equal targets make the same code."""

    @property
    def device(self) -> torch.device: ...

    def compile(self, entry: Entry) -> Call: ...

    def await_checks(self) -> None:
        """Raises the error of a check on data that an earlier call left to run on its own."""
