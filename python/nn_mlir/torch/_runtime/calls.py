"""What the CPU and a GPU have in common: compiled functions on PyTorch's tensors."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol, TypeAlias

import torch

from ...program import Function, Program
from .tensors import TensorType

Tensors: TypeAlias = Sequence[torch.Tensor]
# Maps the inputs and what a forward pass has stored to the outputs and what this one stores. How
# that lies in tensors is the target's own business.
Call: TypeAlias = Callable[[Tensors, Tensors], tuple[Tensors, Tensors]]


class Spent(list[torch.Tensor]):
    """Stored tensors that a call may take out, so that each is freed after its last use."""


@dataclass(frozen=True)
class Entry:
    """A function of a program. Stored values come before `arguments` and after `outputs`."""

    program: Program
    name: str
    arguments: Sequence[TensorType]
    outputs: Sequence[TensorType]
    # The positions of the results to compute, if not all.
    results: Sequence[int] | None = None
    # If not, the further results are outputs too, in the usual order of axes.
    stores: bool = True

    def outputs_of(self, function: Function) -> Sequence[TensorType]:
        others = () if self.stores else function.results[len(self.outputs) :]
        return [*self.outputs, *map(TensorType.declared, others)]

    def extents_of(self, inputs: Tensors) -> list[int]:
        """The shapes of the buffers of those that are dynamic, in a row."""
        pairs = zip(self.arguments, inputs, strict=True)
        return [n for type, x in pairs if type.is_dynamic for n in type.buffer_shape(x.shape)]


class Target(Hashable, Protocol):
    """Equal targets make the same code."""

    name: ClassVar[str]

    @property
    def device(self) -> torch.device: ...

    def compile(self, entry: Entry) -> Call: ...

    def await_checks(self) -> None:
        """Raises the error of a check on data that an earlier call left to run on its own."""
