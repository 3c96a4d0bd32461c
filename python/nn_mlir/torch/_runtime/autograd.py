"""A computation as nodes of PyTorch's autograd graph, differentiable to any order.

From an output, autograd must reach only the inputs that it depends on. So inputs on which the same
outputs depend form a *group*, with one `Compiled` node. That node gives an empty *token*, and a
`Results` node leads from some outputs to the tokens of their groups:

    w1, x ---- Compiled --+-- Results -- features
                           \\
    w2 ------- Compiled ----+- Results -- logits

Cotangents pass between the two beside the graph, so that one program finds all the gradients. With
one group, its node gives the outputs itself. A recorded backward pass adds a `Results` node for the
residuals that it reads. A `Results` node also leads to the taps that its outputs come from.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import torch

from ...errors import CompileError
from .. import _internals
from .._internals.transforms import is_under_functorch, without_transforms
from .calls import Tensors
from .computation import Computation, Positions
from .derivatives import NO_WATCH, Derivatives, Pullback, ResidualStages, Stages, Watch
from .taps import Tap
from .transformed import call_transformed, is_transformed

# Gives the view that stands for the tap at a position, from the outputs that come before it.
TakeView: TypeAlias = Callable[[int, Tensors], torch.Tensor] | None


class Habits:
    """How a function has been differentiated. Its code for other sizes expects the same."""

    def __init__(self, is_pullback: bool = False) -> None:
        # By the inputs that require gradients: the outputs that got cotangents, or None if a
        # backward pass was recorded. The positions of a pullback's operands depend on the sizes.
        self._given: dict[Positions, Positions | None] = {}
        self._is_pullback = is_pullback

    @cached_property
    def of_pullbacks(self) -> Habits:
        return Habits(is_pullback=True)

    def expect(self, wanted: Positions, otherwise: Positions) -> Positions | None:
        return self._given.get(() if self._is_pullback else wanted, otherwise)

    def note(self, wanted: Positions, given: Positions | None) -> None:
        if not self._is_pullback or given is None:
            self._given[() if self._is_pullback else wanted] = given


class Differentiable:
    """Calls a computation on tensors, and records the call if they require gradients."""

    def __init__(self, computation: Computation, habits: Habits | None = None) -> None:
        self.computation, self._habits = computation, habits or Habits()
        self._reached = computation.reached_from(computation.differentiable)
        self._plans: dict[Positions, _Plan] = {}

    def __call__(
        self, *tensors: torch.Tensor, anchor: torch.Tensor | None = None, take_view: TakeView = None
    ) -> Tensors:
        """The outputs lead to `anchor` too, but give it no gradient."""
        computation = self.computation
        if (device := computation.target.device).type != "cpu":
            # Autograd sees this move, and so brings a scalar's gradient back.
            tensors = tuple(x.to(device, non_blocking=True) if x.is_cpu else x for x in tensors)
        wanted = tuple(n for n in self._reached if tensors[n].requires_grad)
        if not torch.is_grad_enabled() or (not wanted and anchor is None):
            return computation.run(tensors)
        if wanted not in self._plans:
            self._plans[wanted] = _Plan(computation, wanted, self._habits)
        return self._plans[wanted].record(tensors, () if anchor is None else (anchor,), take_view)


class _Plan:
    """How to record a call in which the `wanted` inputs require gradients."""

    def __init__(self, computation: Computation, wanted: Positions, habits: Habits) -> None:
        self.computation, self.wanted, self._habits = computation, wanted, habits
        by_reach: dict[frozenset[int], list[int]] = {}
        for output in computation.differentiable:
            if (reach := computation.reaches[output].intersection(wanted)) or not wanted:
                by_reach.setdefault(reach, []).append(output)
        groups: dict[tuple[bool, ...], list[int]] = {}
        for n in wanted:
            groups.setdefault(tuple(n in reach for reach in by_reach), []).append(n)
        self.groups = list(groups.values()) or [[]]
        self._outputs = tuple(sorted(n for outputs in by_reach.values() for n in outputs))
        passes = dict(enumerate(computation.dependencies.passes))
        passes = {n: passes.get(n, frozenset()).intersection(self._outputs) for n in self._outputs}
        self.taps = frozenset().union(*passes.values())
        # Outputs, with the groups and the taps that they lead to. A tap has a branch to itself.
        self.branches: list[tuple[list[int], list[int], frozenset[int]]] = []
        for reach, outputs in by_reach.items():
            alike: dict[Any, list[int]] = {}
            for n in outputs:
                alike.setdefault(n if n in self.taps else passes[n], []).append(n)
            self.branches += ((x, self.groups_of(reach), passes[x[0]]) for x in alike.values())
        self.branches.sort(key=lambda branch: len(branch[2]))
        self.is_one_node = len(self.groups) == 1 and not self.taps
        count = len(computation.inputs) - len(computation.constants)
        self.saved = sorted(set(range(count)).difference(computation.lifetimes.transient))
        # The forward pass chooses what to store before it is known which outputs get cotangents.
        # It assumes those that did last time, and at first those that no others come from.
        self.given = habits.expect(wanted, tuple(n for n in self._outputs if n not in self.taps))
        if self.given:
            self.given = tuple(n for n in self.given if n in self._outputs)
        self._stages: dict[Positions | None, Stages | ResidualStages] = {}
        self._pullbacks: dict[tuple[Positions, Positions, Watch], Pullback] = {}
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

    def _choose_stages(self) -> Stages | ResidualStages:
        # A checkpoint needs the same tensors from the second run as from the first.
        given = self._outputs if _internals.has_saved_tensors_hooks() else self.given
        if given is None and given not in self._stages:
            self._stages[given] = ResidualStages(self.derivatives)
        elif given is not None and given not in self._stages:
            try:
                self._stages[given] = Stages(self.derivatives, given)
            except CompileError:
                self._stages[given] = Stages(self.derivatives, ())
        return self._stages[given]

    def learn(self, given: Positions | None) -> None:
        """Compiles now, so that a later call at these sizes need not."""
        if given != self.given and self.given is not None:
            self.given = given
            self._habits.note(self.wanted, given)
            self._choose_stages()

    def record(self, tensors: Tensors, anchors: Tensors, take_view: TakeView) -> Tensors:
        computation = self.computation
        stages = None if self.error else self._choose_stages()
        if stages:
            outputs, stored = stages.forward([*tensors, *computation.constants], ())
        else:
            outputs, stored = computation.run(tensors), ()
        call, results = _Call(self, stages), list(outputs)
        if computation.is_dynamic:
            call.shapes = [x.shape for x in (*tensors, *computation.constants, *outputs)]
        tokens = [
            Compiled.apply((call, k, (), None), *(tensors[n] for n in group), *anchors)[0]
            for k, group in enumerate(self.groups[:-1])
        ]
        # The last node saves for them all.
        saved = [*tokens, *(tensors[n] for n in self.saved), *stored]
        own = self.own_outputs
        holder, *attached = Compiled.apply(
            (call, len(tokens), [results[n] for n in own], saved),
            *(tensors[n] for n in self.groups[-1]),
            *anchors,
        )
        for n, output in zip(own, attached, strict=True):
            results[n] = output
        tokens.append(holder)
        taps: dict[int, Tap] = {}
        for positions, groups, passed in () if self.is_one_node else self.branches:
            if take_view and (n := positions[0]) in computation.dependencies.views:
                taps[n] = Tap(n, take_view(n, results), is_view=True)
                continue
            branch = _Branch(call, holder, positions, [taps[n] for n in sorted(passed)])
            attached = branch.attach([results[n] for n in positions], [tokens[k] for k in groups])
            for n, output in zip(positions, attached, strict=True):
                results[n] = output
                if n in self.taps:
                    taps[n] = Tap(n, output)
        return results

    @property
    def own_outputs(self) -> Positions:
        return self._outputs if self.is_one_node else ()

    def pullback(self, given: Positions, wanted: Positions, watch: Watch) -> Pullback:
        if (key := (given, wanted, watch)) not in self._pullbacks:
            self._pullbacks[key] = Pullback(self.derivatives, *key)
        return self._pullbacks[key]

    def op_of(self, pullback: Pullback, operands: Tensors) -> Differentiable:
        if pullback not in self._ops:
            self._ops[pullback] = Differentiable(
                pullback.computation(operands), self._habits.of_pullbacks
            )
        return self._ops[pullback]


@dataclass(eq=False)
class _Call:
    plan: _Plan
    stages: Stages | ResidualStages | None
    # Of the inputs and then the outputs, if any is dynamic.
    shapes: Sequence[Sequence[int]] = ()

    def zeros(self, position: int) -> torch.Tensor:
        """Like an input, or counting on from those, an output."""
        computation = self.plan.computation
        type = (*computation.inputs, *computation.outputs)[position]
        shape = self.shapes[position] if self.shapes else None
        return type.empty(computation.target.device, shape).zero_()


@dataclass
class _Branch:
    """What a `Results` node stands for."""

    call: _Call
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

    def enter(self, branch: _Branch, cotangents: Iterable[Any]) -> list[torch.Tensor | None]:
        """Returns the gradients of the branch's taps. If no one can see those, the work waits."""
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

    def hand_out(self, group: int) -> list[torch.Tensor | None]:
        """A group comes after the `Results` that lead to it, and mostly after the others too."""
        self._flush()
        gradients = [self._gradients.pop(n, None) for n in self._call.plan.groups[group]]
        self._waiting -= 1
        if not self._waiting:
            # The engine frees only the nodes that it visits.
            self._holder.maybe_clear_saved_tensors()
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
        shapes = call.shapes[len(plan.computation.inputs) :] or [None] * len(
            plan.computation.outputs
        )
        values = stages.recover(self._inputs, self._stored, read, shapes)
        if not torch.is_grad_enabled():
            return values, None
        residuals = dict(zip(read, values, strict=True))
        active = [n for n in read if n in plan.derivatives.differentiable_residuals]
        reach = tuple(self._reached.intersection(plan.wanted))
        taps = [self._taps[n] for n in sorted(self._taps)]
        *attached, anchor = _Branch(call, self._tokens[-1], active, taps, reach).attach(
            [*map(residuals.__getitem__, active), _new_token(plan)],
            [self._tokens[k] for k in plan.groups_of(reach)],
        )
        residuals.update(zip(active, attached, strict=True))
        return list(residuals.values()), anchor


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
    def backward(ctx: Any, *cotangents: Any) -> tuple[torch.Tensor | None, ...]:
        branch = ctx.branch
        key = branch.call, _internals.current_backward_pass()
        if (visit := _visits.get(key)) is None:
            visit = _visits[key] = _Visit(branch.call, branch.holder.grad_fn)
            _internals.at_end_of_backward_pass(visit.release)
        gradients = visit.enter(branch, cotangents[: len(branch.positions)])
        return None, *gradients, *[None] * (len(ctx.needs_input_grad) - 1 - len(gradients))
