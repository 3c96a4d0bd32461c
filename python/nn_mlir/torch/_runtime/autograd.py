"""A computation as nodes of PyTorch's autograd graph, differentiable to any order.

From an output, autograd must reach only the inputs that it depends on. So inputs on which the same
outputs depend form a *group*, with one `Compiled` node. That node gives an empty *token*, and a
`Results` node leads from some outputs to the tokens of their groups:

    w1, x ---- Compiled --+-- Results -- features
                           \\
    w2 ------- Compiled ----+- Results -- logits

Cotangents pass between the two beside the graph, so that one program finds all the gradients. With
one group, its node gives the outputs itself. A recorded backward pass adds a `Results` node for the
residuals that it reads.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ...errors import CompileError
from .. import _internals
from .._errors import UnsupportedError
from .calls import Tensors
from .computation import Computation, Positions
from .derivatives import Derivatives, Pullback, Stages


class Differentiable:
    """Calls a computation on tensors, and records the call if they require gradients."""

    def __init__(self, computation: Computation) -> None:
        self.computation = computation
        self._reached = computation.reached_from(computation.differentiable)
        self._plans: dict[Positions, _Plan] = {}

    def __call__(self, *tensors: torch.Tensor, anchor: torch.Tensor | None = None) -> Tensors:
        """The outputs lead to `anchor` too, but give it no gradient."""
        computation = self.computation
        if (device := computation.target.device).type != "cpu":
            # Autograd sees this move, and so brings a scalar's gradient back.
            tensors = tuple(x.to(device, non_blocking=True) if x.is_cpu else x for x in tensors)
        wanted = tuple(n for n in self._reached if tensors[n].requires_grad)
        if not torch.is_grad_enabled() or (not wanted and anchor is None):
            return computation.run(tensors)
        if wanted not in self._plans:
            self._plans[wanted] = _Plan(computation, wanted)
        return self._plans[wanted].record(tensors, () if anchor is None else (anchor,))


class _Plan:
    """How to record a call in which the `wanted` inputs require gradients."""

    def __init__(self, computation: Computation, wanted: Positions) -> None:
        self.computation, self.wanted = computation, wanted
        by_reach: dict[frozenset[int], list[int]] = {}
        for output in computation.differentiable:
            if (reach := computation.reaches[output].intersection(wanted)) or not wanted:
                by_reach.setdefault(reach, []).append(output)
        groups: dict[tuple[bool, ...], list[int]] = {}
        for n in wanted:
            groups.setdefault(tuple(n in reach for reach in by_reach), []).append(n)
        self.groups = list(groups.values()) or [[]]
        # Outputs, with the groups that they lead to.
        self.branches = [(outputs, self.groups_of(reach)) for reach, outputs in by_reach.items()]
        self._outputs = tuple(sorted(n for outputs in by_reach.values() for n in outputs))
        count = len(computation.inputs) - len(computation.constants)
        self.saved = sorted(set(range(count)).difference(computation.lifetimes.transient))
        # The forward pass chooses what to store before it is known which outputs get cotangents.
        # It assumes those that did last time.
        self.given = self._outputs
        self._stages: dict[Positions, Stages] = {}
        self._pullbacks: dict[tuple[Positions, Positions], Pullback] = {}
        self._ops: dict[Pullback, Differentiable] = {}
        # As in eager, a derivative that is missing is an error only once it is asked for.
        self.error: CompileError | None = None
        try:
            self.derivatives = Derivatives(computation, wanted)
        except CompileError as error:
            self.error = error

    def groups_of(self, inputs: Iterable[int]) -> list[int]:
        reached = set(inputs)
        return [k for k, group in enumerate(self.groups) if not group or group[0] in reached]

    def _choose_stages(self) -> Stages:
        # A checkpoint needs the same tensors from the second run as from the first.
        given = self._outputs if _internals.has_saved_tensors_hooks() else self.given
        if given not in self._stages:
            try:
                self._stages[given] = Stages(self.derivatives, given)
            except CompileError:
                self._stages[given] = Stages(self.derivatives, ())
        return self._stages[given]

    def record(self, tensors: Tensors, anchors: Tensors) -> Tensors:
        computation = self.computation
        stages = None if self.error else self._choose_stages()
        if stages:
            outputs, stored = stages.forward([*tensors, *computation.constants], ())
        else:
            outputs, stored = computation.run(tensors), ()
        call, results = _Call(self, stages), list(outputs)
        tokens = [
            Compiled.apply((call, k, (), None), *(tensors[n] for n in group), *anchors)[0]
            for k, group in enumerate(self.groups[:-1])
        ]
        # The last node saves for them all.
        saved = [*tokens, *(tensors[n] for n in self.saved), *stored]
        own = () if tokens else self._outputs
        holder, *attached = Compiled.apply(
            (call, len(tokens), [results[n] for n in own], saved),
            *(tensors[n] for n in self.groups[-1]),
            *anchors,
        )
        for n, output in zip(own, attached, strict=True):
            results[n] = output
        tokens.append(holder)
        for positions, groups in self.branches if len(tokens) > 1 else ():
            branch = _Branch(call, holder, positions)
            values = [results[n] for n in positions]
            attached = Results.apply((branch, values), *(tokens[k] for k in groups))
            for n, output in zip(positions, attached, strict=True):
                results[n] = output
        return results

    @property
    def own_outputs(self) -> Positions:
        return self._outputs if len(self.groups) == 1 else ()

    def pullback(self, given: Positions, wanted: Positions) -> Pullback:
        if (given, wanted) not in self._pullbacks:
            self._pullbacks[given, wanted] = Pullback(self.derivatives, given, wanted)
        return self._pullbacks[given, wanted]

    def op_of(self, pullback: Pullback, operands: Tensors) -> Differentiable:
        if pullback not in self._ops:
            self._ops[pullback] = Differentiable(pullback.computation(operands))
        return self._ops[pullback]


@dataclass(eq=False)
class _Call:
    plan: _Plan
    stages: Stages | None


@dataclass
class _Branch:
    """What a `Results` node stands for."""

    call: _Call
    # The token of the node that has saved the tensors.
    holder: torch.Tensor
    # Those of outputs or residuals.
    positions: Sequence[int]
    # The inputs that get at least zeros if the backward pass comes this way.
    reach: Positions = ()


def _plain(cotangent: torch.Tensor) -> torch.Tensor:
    if _internals.is_under_transform() or _internals.is_batched(cotangent):
        raise UnsupportedError(
            "a compiled backward pass takes no batched cotangents and no tangents, as from "
            "vectorize=True, is_grads_batched=True, vmap or forward mode; take them one by one"
        )
    return cotangent if cotangent.layout == torch.strided else cotangent.to_dense()


def _accumulate(sums: dict[int, torch.Tensor], position: int, term: torch.Tensor) -> None:
    sums[position] = sums[position] + term if position in sums else term


class _Visit:
    """One backward pass's way through one call."""

    def __init__(self, call: _Call, holder: Any) -> None:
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
        # The inputs whose gradients the engine has a use for, and the groups that it will visit.
        self._needed: set[int] = set()
        self._waiting = 0
        for group, token in zip(plan.groups, self._tokens, strict=True):
            if count == 1 or _internals.will_execute(token.grad_fn):
                self._waiting += 1
                edges = zip(group, token.grad_fn.next_functions, strict=False)
                self._needed.update(n for n, (node, _) in edges if _internals.will_execute(node))

    def receive(
        self, positions: Iterable[int], cotangents: Iterable[Any], reach: Iterable[int] = ()
    ) -> None:
        reaches = self._call.plan.computation.reaches
        self._reached.update(reach)
        for position, cotangent in zip(positions, cotangents, strict=True):
            if cotangent is not None:
                _accumulate(self._cotangents, position, _plain(cotangent))
                self._reached.update(reaches[position] if position < len(reaches) else ())

    def hand_out(self, group: int) -> list[torch.Tensor | None]:
        """A group comes after the `Results` that lead to it, and mostly after the others too."""
        if wanted := tuple(sorted(self._reached & self._needed)):
            for position, gradient in self._pull_back(wanted).items():
                _accumulate(self._gradients, position, gradient)
        self._cotangents, self._reached = {}, set()
        gradients = [self._gradients.pop(n, None) for n in self._call.plan.groups[group]]
        self._waiting -= 1
        if not self._waiting:
            # The engine frees only the nodes that it visits.
            self._holder.maybe_clear_saved_tensors()
            self.release()
        return gradients

    def release(self) -> None:
        self._inputs, self._stored, self._tokens, self._holder = {}, (), [], None

    def _pull_back(self, wanted: Positions) -> dict[int, torch.Tensor]:
        plan, stages = self._call.plan, self._call.stages
        if stages is None:
            raise plan.error  # type: ignore[misc]
        computation, given = plan.computation, tuple(sorted(self._cotangents))
        cotangents = [self._cotangents[n] for n in given]
        anchor = None
        if given == stages.given and not torch.is_grad_enabled():
            gradients = stages.backward(self._inputs, self._stored, cotangents, wanted)
        else:
            gradients, anchor = self._pull_back_from_residuals(stages, given, cotangents, wanted)
        for n in () if computation.skips_zeros else set(wanted).difference(gradients):
            zeros = computation.inputs[n].empty(computation.target.device).zero_()
            gradients[n] = zeros if anchor is None else zeros + anchor.sum().to(zeros.dtype)
        return gradients

    def _pull_back_from_residuals(
        self, stages: Stages, given: Positions, cotangents: Tensors, wanted: Positions
    ) -> tuple[dict[int, torch.Tensor], torch.Tensor | None]:
        """If the pass is recorded, also returns a token that leads the next one back here."""
        plan, anchor = self._call.plan, None
        pullback = plan.pullback(given, wanted) if given else None
        read = pullback.residuals if pullback else ()
        residuals = dict(zip(read, stages.recover(self._inputs, self._stored, read), strict=True))
        if torch.is_grad_enabled():
            active = [n for n in read if n in plan.derivatives.differentiable_residuals]
            reach = tuple(self._reached.intersection(plan.wanted))
            *attached, anchor = Results.apply(
                (
                    _Branch(self._call, self._tokens[-1], active, reach),
                    [*map(residuals.get, active), _new_token(plan)],
                ),
                *(self._tokens[k] for k in plan.groups_of(reach)),
            )
            residuals.update(zip(active, attached, strict=True))
        elif given and given[-1] < len(plan.computation.outputs):
            plan.given = given
        if not (pullback and pullback.found):
            return {}, anchor
        inputs = [self._inputs[n] for n in pullback.inputs]
        operands = [*inputs, *residuals.values(), *cotangents]
        gradients = plan.op_of(pullback, operands)(*operands, anchor=anchor)
        return dict(zip(pullback.found, gradients, strict=True)), anchor


# By call and backward pass. The pass owns them, so they end with it even if it fails.
_visits: weakref.WeakValueDictionary[tuple[_Call, int], _Visit] = weakref.WeakValueDictionary()


def _new_token(plan: _Plan) -> torch.Tensor:
    # On the device, so that its node runs on the same thread and stream as the others.
    return torch.empty(0, dtype=torch.float32, device=plan.computation.target.device)


class Compiled(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, node: tuple[_Call, int, Tensors, Tensors | None], *inputs: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        ctx.call, ctx.group, outputs, saved = node
        ctx.input_count = len(inputs)
        token = _new_token(ctx.call.plan)
        if saved is not None:
            ctx.save_for_backward(token, *saved)
        ctx.set_materialize_grads(False)
        return token, *outputs

    # Dynamo would trace this too, when a compiled function calls `autograd.grad`.
    @staticmethod
    @torch.compiler.disable
    def backward(ctx: Any, _: Any, *cotangents: Any) -> tuple[torch.Tensor | None, ...]:
        call = ctx.call
        visit = _visits.get((call, _internals.current_backward_pass())) or _Visit(call, ctx)
        visit.receive(call.plan.own_outputs, cotangents)
        gradients = visit.hand_out(ctx.group)
        return None, *gradients, *[None] * (ctx.input_count - len(gradients))


class Results(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, node: tuple[_Branch, Tensors], *tokens: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        ctx.branch, values = node
        ctx.set_materialize_grads(False)
        return tuple(values)

    @staticmethod
    @torch.compiler.disable
    def backward(ctx: Any, *cotangents: Any) -> tuple[None, ...]:
        branch = ctx.branch
        key = branch.call, _internals.current_backward_pass()
        if (visit := _visits.get(key)) is None:
            visit = _visits[key] = _Visit(branch.call, branch.holder.grad_fn)
            _internals.at_end_of_backward_pass(visit.release)
        visit.receive(branch.positions, cotangents[: len(branch.positions)], branch.reach)
        return (None,) * len(ctx.needs_input_grad)
