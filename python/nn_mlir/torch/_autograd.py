"""A computation as a node of PyTorch's autograd graph, differentiable to any order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..errors import CompileError
from ._computation import Computation, Positions
from ._errors import UnsupportedError
from ._stages import Stages


def is_under_transform() -> bool:
    """Compiled code would drop the tangents or the batch axis that a tensor then carries."""
    in_forward_mode = torch.autograd.forward_ad._current_level >= 0
    return in_forward_mode or torch._C._functorch.peek_interpreter_stack() is not None


@dataclass(frozen=True)
class Custody:
    """How the inputs that eager would not save are kept, since the caller may change them."""

    copied: frozenset[int] = frozenset()
    # Too large to copy at each call, in case the backward pass is a recorded one. A change that
    # autograd can see is then an error.
    watched: frozenset[int] = frozenset()


class Differentiable:
    """Calls a computation on tensors, and records the call if they require gradients."""

    def __init__(self, computation: Computation, custody: Custody | None = None) -> None:
        self.computation = computation
        self._custody = custody or Custody()
        # The forward part must choose residuals before it is known which outputs get cotangents.
        # It assumes those that did last time.
        self.given = computation.differentiable
        self._stages: dict[tuple[Positions, Positions], Stages | None] = {}
        self._pullbacks: dict[tuple[Positions, Positions], Differentiable] = {}

    def __call__(self, *tensors: torch.Tensor) -> Sequence[torch.Tensor]:
        computation = self.computation
        if (device := computation.target.device).type != "cpu":
            # Autograd sees this move, and so brings a scalar's gradient back.
            tensors = tuple(x.to(device, non_blocking=True) if x.is_cpu else x for x in tensors)
        if torch.is_grad_enabled() and any(
            tensors[n].requires_grad for n in computation.reached_from(computation.differentiable)
        ):
            return self._record(tensors)
        return computation.run(tensors)

    def _record(self, tensors: Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
        stages, custody = self._choose_stages(tensors), self._custody
        kept = stages.kept if stages else ()
        watched = {n for n in custody.watched if tensors[n].is_leaf}.difference(kept)
        operands = list(tensors)
        for position in (custody.copied | custody.watched) - watched:
            operands[position] = operands[position].clone()
        outputs: Sequence[torch.Tensor] = Compiled.apply((self, stages, watched), *operands)
        return outputs

    def _choose_stages(self, tensors: Sequence[torch.Tensor]) -> Stages | None:
        """None if some derivative is missing: as in eager, only asking for that one is an error."""
        every = self.computation.differentiable
        # A checkpoint needs the same residuals from the second run as from the first.
        has_hooks = torch._C._autograd._top_saved_tensors_default_hooks(True) is not None
        for given in (every if has_hooks else self.given, every):
            reached = self.computation.reached_from(given)
            wanted = tuple(n for n in reached if tensors[n].requires_grad)
            if wanted:
                break
        if (given, wanted) not in self._stages:
            try:
                self._stages[given, wanted] = Stages(self.computation, given, wanted)
            except CompileError:
                self._stages[given, wanted] = None
        return self._stages[given, wanted]

    def pullback(self, given: Positions, wanted: Positions) -> Differentiable:
        if (given, wanted) not in self._pullbacks:
            pullback = self.computation.pullback(given, wanted)
            self._pullbacks[given, wanted] = Differentiable(pullback)
        return self._pullbacks[given, wanted]


def _engine_wants(node: Any) -> bool:
    """False for the weights in `autograd.grad(output, x)`, whose gradients would be dropped."""
    try:
        return bool(torch._C._will_engine_execute_node(node))
    except RuntimeError:
        # It has no answer for a leaf that `autograd.grad` was asked about.
        return True


def _version(tensor: torch.Tensor) -> int:
    return 0 if tensor.is_inference() else int(tensor._version)


def _watch(tensor: torch.Tensor) -> tuple[torch.Tensor, int]:
    # A write could give the tensor itself a history that leads back to whoever holds it.
    return tensor if tensor.requires_grad else tensor.detach(), _version(tensor)


def _unchanged(tensor: torch.Tensor, version: int) -> torch.Tensor:
    if _version(tensor) != version:
        raise RuntimeError(
            "one of the variables needed for gradient computation has been modified by an "
            f"inplace operation: an input of shape {tuple(tensor.shape)} to a part that "
            f"nn_mlir compiled is at version {tensor._version}; expected version {version}"
        )
    return tensor


def _plain(cotangent: torch.Tensor) -> torch.Tensor:
    if is_under_transform() or torch._C._functorch.is_legacy_batchedtensor(cotangent):
        raise UnsupportedError(
            "a compiled backward pass takes no batched cotangents and no tangents, as from "
            "vectorize=True, is_grads_batched=True, vmap or forward mode; take them one by one"
        )
    return cotangent if cotangent.layout == torch.strided else cotangent.to_dense()


class Compiled(torch.autograd.Function):
    """Residuals are not differentiable, so they serve only a backward pass that is not recorded.

    One that is recorded is the computation's pullback, called on the inputs as any other is.
    """

    @staticmethod
    def forward(
        ctx: Any, call: tuple[Differentiable, Stages | None, set[int]], *tensors: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        op, stages, watched = call
        computation, needs_gradient = op.computation, ctx.needs_input_grad[1:]
        outputs, residuals = stages.forward(tensors) if stages else (computation.run(tensors), ())
        ctx.op, ctx.stages = op, stages
        inputs = (None if n in watched else x for n, x in enumerate(tensors))
        ctx.save_for_backward(*inputs, *residuals)
        ctx.watched = {n: _watch(tensors[n]) for n in watched}
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(
            *(
                output
                for output, reached in zip(outputs, computation.reaches, strict=True)
                if not any(needs_gradient[n] for n in reached)
            )
        )
        return tuple(outputs)

    # Dynamo would trace this too, when a compiled function calls `autograd.grad`.
    @staticmethod
    @torch.compiler.disable
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        op, stages, saved = ctx.op, ctx.stages, ctx.saved_tensors
        computation, edges = op.computation, ctx.next_functions
        inputs, residuals = saved[: len(computation.inputs)], saved[len(computation.inputs) :]
        given = tuple(n for n in computation.differentiable if cotangents[n] is not None)
        seeds = {n: _plain(cotangents[n]) for n in given}
        wanted = tuple(
            n
            for n in computation.reached_from(given)
            if edges[n][0] is not None and _engine_wants(edges[n][0])
        )
        gradients: Sequence[torch.Tensor] = ()
        if wanted and stages and given == stages.given and not torch.is_grad_enabled():
            kept = [inputs[n] for n in stages.kept]
            gradients = stages.backward(kept, residuals, list(seeds.values()), wanted)
        elif wanted:
            op.given = given
            inputs = [_unchanged(*ctx.watched[n]) if x is None else x for n, x in enumerate(inputs)]
            gradients = op.pullback(given, wanted)(*inputs, *seeds.values())
        by_position = dict(zip(wanted, gradients, strict=True))
        return None, *map(by_position.get, range(len(computation.inputs)))
