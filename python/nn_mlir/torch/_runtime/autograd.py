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

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import torch

from ...errors import CompileError
from .. import _internals
from .backward import Branch, Compiled, Recorded
from .calls import Tensors
from .computation import Computation, Positions
from .derivatives import Derivatives, Pullback, ResidualStages, Stages, Watch
from .habits import Habits
from .taps import Tap

# Gives the view that stands for the tap at a position, from the outputs that come before it.
TakeView: TypeAlias = Callable[[int, Tensors], torch.Tensor] | None


class Differentiable:
    """Calls a computation on tensors, and records the call if they require gradients."""

    def __init__(self, computation: Computation, habits: Habits | None = None) -> None:
        self.computation, self._habits = computation, habits or Habits()
        self._reached = computation.reached_from(computation.differentiable)
        self._plans: dict[Positions, Plan] = {}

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
            self._plans[wanted] = Plan(computation, wanted, self._habits)
        return self._plans[wanted].record(tensors, () if anchor is None else (anchor,), take_view)


class Plan:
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
        call, results = Recorded(self, stages), list(outputs)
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
            branch = Branch(call, holder, positions, [taps[n] for n in sorted(passed)])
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
