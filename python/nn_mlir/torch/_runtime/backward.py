"""The nodes of a recorded call, and the way of a backward pass through them."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import torch

from .. import _internals
from .._internals.transforms import is_under_functorch, without_transforms
from .calls import Spent, Tensors
from .computation import Positions
from .derivatives import NO_WATCH, ResidualStages, Stages, Watch
from .taps import Tap
from .transformed import call_transformed, is_transformed

if TYPE_CHECKING:
    from .autograd import Plan


@dataclass(eq=False)
class Recorded:
    plan: Plan
    stages: Stages | ResidualStages | None
    # Of the inputs and then the outputs, if any is dynamic.
    shapes: Sequence[Sequence[int]] = ()
    # Its `Results` nodes.
    results: list[weakref.ref[Any]] = field(default_factory=list)

    def zeros(self, position: int) -> torch.Tensor:
        """Like an input, or counting on from those, an output."""
        computation = self.plan.computation
        type = (*computation.inputs, *computation.outputs)[position]
        shape = self.shapes[position] if self.shapes else None
        return type.empty(computation.target.device, shape).zero_()


@dataclass
class Branch:
    """What a `Results` node stands for."""

    call: Recorded
    # The token of the node that has saved the tensors.
    holder: torch.Tensor
    # Those of outputs or residuals.
    positions: Sequence[int]
    taps: Sequence[Tap]
    # The inputs that get at least zeros if the backward pass comes this way.
    reach: Positions = ()

    def attach(self, values: Tensors, tokens: Tensors) -> Tensors:
        attached: Tensors = Results.apply((self, values), *(x.link for x in self.taps), *tokens)
        return attached


def _accumulate(sums: dict[int, torch.Tensor], position: int, term: torch.Tensor) -> None:
    sums[position] = sums[position] + term if position in sums else term


class _Visit:
    """One backward pass's way through one call."""

    def __init__(self, call: Recorded, holder: Any) -> None:
        plan, saved = call.plan, holder.saved_tensors
        self._call, self._holder, count = call, holder, len(plan.groups)
        self._tokens = [*saved[1:count], saved[0]]
        self._stored = saved[count + len(plan.saved) :]
        self._inputs = dict(zip(plan.saved, saved[count:], strict=False))
        first = len(plan.computation.inputs) - len(plan.computation.constants)
        self._inputs.update(enumerate(plan.computation.constants, first))
        self._cotangents: dict[int, torch.Tensor] = {}
        self._gradients: dict[int, torch.Tensor] = {}
        self._reached: set[int] = set()
        self._entered: set[int] = set()
        # The taps behind the cotangents, and what each was shown of gradients that went on past it.
        self._taps: dict[int, Tap] = {}
        self._shown: dict[int, torch.Tensor] = {}
        # The inputs whose gradients the engine has a use for, and the groups that it will visit.
        self._needed: set[int] = set()
        self._waiting = 0
        for group, token in zip(plan.groups, self._tokens, strict=True):
            if plan.is_one_node or _internals.will_execute(token.grad_fn):
                self._waiting += 1
                edges = zip(group, token.grad_fn.next_functions, strict=False)
                self._needed.update(n for n, (node, _) in edges if _internals.will_execute(node))

    def receive(
        self, positions: Iterable[int], cotangents: Iterable[Any], reach: Iterable[int] = ()
    ) -> None:
        reaches = self._call.plan.computation.reaches
        self._reached.update(reach)
        for position, cotangent in zip(positions, cotangents, strict=True):
            if cotangent is not None and (shown := self._shown.pop(position, None)) is not None:
                cotangent = None if cotangent is shown else cotangent - shown
            if cotangent is not None:
                dense = cotangent if cotangent.layout == torch.strided else cotangent.to_dense()
                _accumulate(self._cotangents, position, dense)
                self._reached.update(reaches[position] if position < len(reaches) else ())

    def enter(self, branch: Branch, cotangents: Iterable[Any]) -> list[torch.Tensor | None]:
        """Returns the gradients of the branch's taps. If no one can see those, the work waits."""
        self._entered.add(id(branch))
        seen = [tap for tap in branch.taps if tap.may_be_seen]
        waiting = self._cotangents, self._reached, self._taps
        if seen:
            self._cotangents, self._reached, self._taps = {}, set(), {}
        self._taps.update((tap.position, tap) for tap in branch.taps)
        self.receive(branch.positions, cotangents, branch.reach)
        if not seen:
            return [None] * len(branch.taps)
        stops = tuple(tap.position for tap in seen if tap.takes_over)
        if self._cotangents or self._reached:
            self._flush(Watch(tuple(tap.position for tap in seen), stops))
        self._cotangents, self._reached, self._taps = waiting
        first = len(self._call.plan.computation.inputs)
        gradients = {x.position: self._gradients.pop(first + x.position, None) for x in branch.taps}
        for position, gradient in gradients.items():
            if gradient is not None and position not in stops:
                _accumulate(self._shown, position, gradient)
        return list(gradients.values())

    def _flush(self, watch: Watch = NO_WATCH) -> None:
        if (wanted := tuple(sorted(self._reached & self._needed))) or watch.taps:
            for position, gradient in self._pull_back(wanted, watch).items():
                _accumulate(self._gradients, position, gradient)
        self._cotangents, self._reached, self._taps = {}, set(), {}

    def _expects_cotangents(self) -> bool:
        return any(
            id(node.branch) not in self._entered and _internals.will_execute(node)
            for reference in self._call.results
            if (node := reference()) is not None
        )

    def hand_out(self, group: int) -> list[torch.Tensor | None]:
        """A group comes after the `Results` that lead to it, and mostly after the others too."""
        self._waiting -= 1
        if not (self._waiting and self._expects_cotangents()):
            # The engine frees only the nodes that it visits, and only afterwards.
            self._holder.maybe_clear_saved_tensors()
            self._stored = Spent(self._stored)
        self._flush()
        gradients = [self._gradients.pop(n, None) for n in self._call.plan.groups[group]]
        if not self._waiting:
            self.release()
        return gradients

    def release(self) -> None:
        self._inputs, self._stored, self._tokens, self._holder = {}, (), [], None

    def _pull_back(self, wanted: Positions, watch: Watch) -> dict[int, torch.Tensor]:
        plan, stages = self._call.plan, self._call.stages
        if stages is None:
            raise plan.error  # type: ignore[misc]
        computation, given = plan.computation, tuple(sorted(self._cotangents))
        cotangents = [self._cotangents[n] for n in given]
        anchor = None
        is_plain = not (torch.is_grad_enabled() or watch.taps or is_transformed(cotangents))
        if isinstance(stages, Stages) and given == stages.given and is_plain:
            gradients = stages.backward(self._inputs, self._stored, cotangents, wanted)
        else:
            gradients, anchor = self._pull_back_from_residuals(stages, given, wanted, watch)
        expected = [*wanted, *(len(computation.inputs) + n for n in watch.taps)]
        for n in () if computation.skips_zeros else set(expected).difference(gradients):
            zeros = self._call.zeros(n)
            gradients[n] = zeros if anchor is None else zeros + anchor.sum().to(zeros.dtype)
        return gradients

    def _pull_back_from_residuals(
        self, stages: Stages | ResidualStages, given: Positions, wanted: Positions, watch: Watch
    ) -> tuple[dict[int, torch.Tensor], torch.Tensor | None]:
        """If the pass is recorded, also returns a token that leads the next one back here."""
        plan = self._call.plan
        pullback = plan.pullback(given, wanted, watch) if given else None
        with without_transforms() if is_under_functorch() else contextlib.nullcontext():
            residuals, anchor = self._recover(stages, pullback.residuals if pullback else ())
        if anchor is not None:
            plan.learn(None)
        elif given and given[-1] < len(plan.computation.outputs) and not watch.taps:
            plan.learn(given)
        if not (pullback and pullback.found):
            return {}, anchor
        operands = [self._inputs[n] for n in pullback.inputs]
        operands += (*residuals, *(self._cotangents[n] for n in given))
        op = plan.op_of(pullback, operands)
        gradients = call_transformed(op, operands, anchor, may_be_batched=True)
        return dict(zip(pullback.found, gradients, strict=True)), anchor

    def _recover(
        self, stages: Stages | ResidualStages, read: Positions
    ) -> tuple[Tensors, torch.Tensor | None]:
        call, plan = self._call, self._call.plan
        unknown = [None] * len(plan.computation.outputs)
        shapes: Sequence[Sequence[int] | None] = call.shapes[len(plan.computation.inputs) :]
        values = stages.recover(self._inputs, self._stored, read, shapes or unknown)
        if not torch.is_grad_enabled():
            return values, None
        residuals = dict(zip(read, values, strict=True))
        active = [n for n in read if n in plan.derivatives.differentiable_residuals]
        reach = tuple(self._reached.intersection(plan.wanted))
        taps = [self._taps[n] for n in sorted(self._taps)]
        *attached, anchor = Branch(call, self._tokens[-1], active, taps, reach).attach(
            [*map(residuals.__getitem__, active), _new_token(plan)],
            [self._tokens[k] for k in plan.groups_of(reach)],
        )
        residuals.update(zip(active, attached, strict=True))
        return list(residuals.values()), anchor


# By call and backward pass. The pass owns them, so they end with it even if it fails.
_visits: weakref.WeakValueDictionary[tuple[Recorded, int], _Visit] = weakref.WeakValueDictionary()


def _new_token(plan: Plan) -> torch.Tensor:
    # On the device, so that its node runs on the same thread and stream as the others.
    return torch.empty(0, dtype=torch.float32, device=plan.computation.target.device)


class Compiled(_internals.PlainFunction):
    @staticmethod
    def forward(
        ctx: Any, node: tuple[Recorded, int, Tensors, Tensors | None], *inputs: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        ctx.call, ctx.group, outputs, saved = node
        ctx.input_count = len(inputs)
        token = _new_token(ctx.call.plan)
        if saved is not None:
            ctx.save_for_backward(token, *saved)
        ctx.set_materialize_grads(False)
        return token, *outputs

    @staticmethod
    def backward(ctx: Any, _: Any, *cotangents: Any) -> tuple[torch.Tensor | None, ...]:
        call = ctx.call
        visit = _visits.get((call, _internals.current_backward_pass())) or _Visit(call, ctx)
        visit.receive(call.plan.own_outputs, cotangents)
        gradients = visit.hand_out(ctx.group)
        return None, *gradients, *[None] * (ctx.input_count - len(gradients))


class Results(_internals.PlainFunction):
    @staticmethod
    def forward(
        ctx: Any, node: tuple[Branch, Tensors], *tokens: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        ctx.branch, values = node
        ctx.branch.call.results.append(weakref.ref(ctx))
        ctx.set_materialize_grads(False)
        return tuple(values)

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> tuple[torch.Tensor | None, ...]:
        branch = ctx.branch
        key = branch.call, _internals.current_backward_pass()
        if (visit := _visits.get(key)) is None:
            visit = _visits[key] = _Visit(branch.call, branch.holder.grad_fn)
            _internals.at_end_of_backward_pass(visit.release)
        gradients = visit.enter(branch, cotangents[: len(branch.positions)])
        return None, *gradients, *[None] * (len(ctx.needs_input_grad) - 1 - len(gradients))
