"""What the CPU and a GPU have in common: compiled functions on PyTorch's tensors."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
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
# The type of an input, or the value of a constant.
Argument: TypeAlias = TensorType | NDArray[Any]


@dataclass(frozen=True)
class Entry:
    """A function of a program. Residuals come before its `arguments` and after its `outputs`."""

    program: Program
    name: str
    arguments: Sequence[Argument]
    outputs: Sequence[TensorType]
    # The positions of the results to compute, if not all.
    results: Sequence[int] | None = None


class Target(Hashable, Protocol):
    """Equal targets make the same code."""

    @property
    def device(self) -> torch.device: ...

    def compile(self, entry: Entry) -> Call: ...

    def await_checks(self) -> None:
        """Raises the error of a check on data that an earlier call left to run on its own."""
