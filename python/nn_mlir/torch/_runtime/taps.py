"""Outputs from which other outputs are computed, such as hidden states or a KV cache.

Autograd's graph leads from the later outputs to such a *tap*, so that its gradient can be asked
for, or changed by a hook. Only if that may be happening does the compiled backward pass show it.
"""

from __future__ import annotations

import weakref
from typing import Any

import torch

from .. import _internals


class _Link(_internals.PlainFunction):
    """Stands for a tensor in the graph, without its memory and whatever is later done to it."""

    @staticmethod
    def forward(ctx: Any, tensor: torch.Tensor, bystander: torch.Tensor) -> torch.Tensor:
        ctx.set_materialize_grads(False)
        return tensor.new_empty_strided(tensor.shape, [0] * tensor.ndim)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor | None) -> tuple[torch.Tensor | None, None]:
        return gradient, None


class Tap:
    def __init__(self, position: int, output: torch.Tensor, is_view: bool = False) -> None:
        self.position, self._is_view = position, is_view
        bystander = torch.empty(0, device=output.device, requires_grad=True)
        self.link = _Link.apply(output, bystander)
        self._output, self._hooks = weakref.ref(output), _internals.hooks_of(output)

    @property
    def takes_over(self) -> bool:
        """Whether a gradient that it is shown must go on from there, as a hook may change it."""
        return self._is_view or bool(self._hooks)

    @property
    def may_be_seen(self) -> bool:
        """Whether the running backward pass may show the gradient to someone."""
        node = self.link.grad_fn
        if not _internals.will_execute(node):
            return False
        # Only a pass that has no `inputs` visits every leaf.
        has_inputs = not _internals.will_execute(node.next_functions[1][0])
        output = self._output()
        return has_inputs or bool(self._hooks) or (output is not None and output.retains_grad)
