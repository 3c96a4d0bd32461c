"""`torch.autograd.grad` inside a compiled part. It becomes one op, and then an `nn.vjp`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._errors import UnsupportedError


@torch.library.custom_op("nn_mlir::grad", mutates_args=())
def _grad(
    outputs: Sequence[torch.Tensor],
    inputs: Sequence[torch.Tensor],
    cotangents: Sequence[torch.Tensor],
) -> list[torch.Tensor]:
    raise UnsupportedError("this op stands for its graph, and has no meaning on tensors alone")


_grad.register_fake(lambda outputs, inputs, cotangents: [torch.empty_like(x) for x in inputs])
GRAD = torch.ops.nn_mlir.grad.default


class _Recorded(torch.autograd.Function):
    """Tells autograd what the gradients depend on. The compiler takes their derivatives."""

    is_inlined_by_nn_mlir = True

    @staticmethod
    def forward(ctx: Any, count: int, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return tuple(_grad(tensors[:count], tensors[count:-count], tensors[-count:]))


def _listed(tensors: Any) -> list[Any]:
    if isinstance(tensors, tuple | list):
        return list(tensors)
    if not isinstance(tensors, torch.Tensor):
        raise UnsupportedError(f"it takes a {type(tensors).__name__}")
    return [tensors]


@dataclass
class GradCall:
    """The arguments of `torch.autograd.grad`."""

    outputs: Any
    inputs: Any
    grad_outputs: Any = None
    retain_graph: bool | None = None
    create_graph: bool = False
    only_inputs: bool = True
    allow_unused: bool | None = None
    is_grads_batched: bool = False
    materialize_grads: bool = False

    def __post_init__(self) -> None:
        self.outputs, self.inputs = _listed(self.outputs), _listed(self.inputs)
        are_plain = all(
            isinstance(x, torch.Tensor) and x.requires_grad for x in (*self.outputs, *self.inputs)
        )
        if self.is_grads_batched or not (are_plain and self.outputs and self.inputs):
            raise UnsupportedError("it is not a plain call")

    def _cotangents(self) -> list[torch.Tensor]:
        given = self.grad_outputs
        cotangents = []
        for output, cotangent in zip(
            self.outputs,
            [None] * len(self.outputs) if given is None else _listed(given),
            strict=True,
        ):
            if output.numel() != 1 if cotangent is None else cotangent.shape != output.shape:
                raise UnsupportedError("a cotangent does not fit its output")
            cotangents.append(
                torch.ones_like(output) if cotangent is None else cotangent.to(output)
            )
        return cotangents

    def run(self, edges: set[tuple[Any, int]]) -> tuple[torch.Tensor | None, ...]:
        """`edges` are the values that the outputs depend on, as (grad_fn, output_nr)."""
        leaves = {id(getattr(function, "variable", None)) for function, _ in edges}
        leaves.update(map(id, self.outputs))
        used = {
            id(x): x for x in self.inputs if id(x) in leaves or (x.grad_fn, x.output_nr) in edges
        }
        unused = [x for x in self.inputs if id(x) not in used]
        if unused and (self.materialize_grads or not self.allow_unused):
            raise UnsupportedError("one of its inputs is not used")
        tensors = [*self.outputs, *used.values(), *self._cotangents()]
        with torch.set_grad_enabled(self.create_graph):
            gradients = _Recorded.apply(len(self.outputs), *tensors) if used else ()
        by_input = dict(zip(used, gradients, strict=True))
        return tuple(by_input.get(id(x)) for x in self.inputs)
