"""Turns a run of Dynamo's nodes into a program, or finds where it must be cut."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch.fx import Node

from ..._tracing import sizes
from ..._tracing.array import Array, Extent
from .._internals import set_grad_enabled
from .._nodes import IS_VISIBLE, is_custom_function, takes_gradients
from .._runtime.computation import Dependencies, Lifetimes, Source
from .._runtime.tensors import TensorType
from .emission import Emission, as_array
from .exports import Exports, plan_exports
from .outlines import Outline, outline_of
from .signatures import Signature, bind_operands
from .steps import Call, Derivative, Step, Term, steps_behind, terms_read_by
from .symbols import given_symbol, substitute, symbols_in
from .tensors import History, Origin, Tensor, captured_in, histories_behind
from .trace import NeedsOtherSymbols, Trace
from .translation import MISSING_RESULT
from .walk import Cuts, Walk

HIDDEN_WRITE = "it writes through an alias of which autograd knows nothing"
_NUMBER = TensorType((), torch.int64)


@dataclass
class Capture:
    """Its program takes the tensors, the `passed` sizes, and `draws` seeds unless that is 0.

    It returns what `exports` needs, the new values of the `written` inputs, and the `found` sizes.
    """

    source: Source
    outline: Outline
    # It serves the sizes of which these hold. Each has the position of the node that needs it.
    guards: dict[Any, int]
    passed: list[int]
    draws: int
    exports: Exports
    # From the position of an input to whether eager counts the write as a new version.
    written: dict[int, bool]
    found: list[sympy.Symbol]
    # Whether an output has a history, and the positions of the nodes that write to inputs or that
    # set modes for good.
    records: bool
    writers: list[int]
    switches: list[int]


def follow(
    nodes: Sequence[Node],
    operands: Mapping[Node, Any],
    signature: Signature,
    numbers: Sequence[int],
    device: torch.device,
) -> tuple[Walk, Cuts]:
    records = torch.is_grad_enabled() or any(x.target is set_grad_enabled for x in nodes)
    hints = {given_symbol(n): size for n, size in enumerate(numbers)}
    replacements: dict[sympy.Symbol, Any] = {}
    guards: dict[Any, Node | None] = {}
    while True:
        trace = Trace({x: hint for x, hint in hints.items() if x not in replacements}, device)
        trace.guards = guards
        for form in signature.tensors:
            trace.add_input(
                form.layout().replace(replacements), form.origin if records else Origin.CONSTANT
            )
        if signature.has_tangents:
            trace.live_tangents = trace.new_bit()
            for x in trace.inputs:
                x.state = x.state._replace(tangents=trace.live_tangents * x.layout.is_inexact)
        walk = Walk(trace, nodes, bind_operands(signature, operands, trace.inputs, replacements))
        try:
            return walk, walk.run()
        except NeedsOtherSymbols as needed:
            earlier = {x: substitute(y, needed.replacements) for x, y in replacements.items()}
            replacements = earlier | needed.replacements


def find_refusals(steps: Iterable[Step], read: Container[Term]) -> Iterator[tuple[Node, str]]:
    """The nodes of the steps that have no code for the terms that are `read`, and why."""
    for step in steps:
        if isinstance(step, Call) and step.node:
            is_missed = any(step.results[n] in read for n in step.summary.missing)
            if reason := step.summary.refusal or MISSING_RESULT * is_missed:
                yield step.node, reason


class _Ending:
    """What leaves a run that has been followed to its end."""

    def __init__(self, walk: Walk) -> None:
        self._walk, self._trace = walk, walk.trace
        trace, inside = walk.trace, walk.positions.keys()
        self._leaving = [node for node in walk.nodes if not inside >= node.users.keys()]
        self._shown = captured_in([walk.values[node] for node in self._leaving])
        for tensor in self._shown:
            trace.read(tensor)
        self._exports, self._computed, self._places = plan_exports(
            trace, walk.values, walk.positions, self._leaving
        )
        self._written = {n: x for n, x in enumerate(trace.inputs) if x.storage.writers}
        self._computed += self._written.values()
        self._found = [x for x in symbols_in(self._exports.numbers) if trace.hints[x] is None]
        self._results = [trace.read(x).term for x in self._computed]
        self._results += (trace.symbols[x] for x in self._found)
        self._steps = steps_behind(self._results, [x for x in trace.steps if x.has_effects])
        self._read = {*self._results, *(term for step in self._steps for term in step.inputs)}
        self._histories = [trace.history_of(x.state) for x in self._computed]
        self._taps: list[Tensor] = []

    def _reach(self, history: History | None) -> frozenset[int]:
        """The inputs that a gradient flows to."""
        bits = history.reach & (1 << len(self._trace.inputs)) - 1 if history else 0
        return frozenset(n for n in range(bits.bit_length()) if bits >> n & 1)

    def _has_only_tangent(self, tensor: Tensor) -> bool:
        """Forward mode goes on under `no_grad`."""
        state = tensor.state
        return bool(state.tangents & self._trace.live_tangents) and not self._trace.history_of(
            state
        )

    def find_cuts(self, allows_taps: bool) -> Cuts:
        walk, trace = self._walk, self._trace
        if primitives := walk.transforms.holding(self._shown):
            return walk.cut_at(primitives, "a value from inside it is needed after a cut")
        histories = [trace.history_of(x.state) for x in self._shown]
        if any(x and not self._reach(x) for x in histories):
            return walk.cut_at(list(trace.leaf_makers.values()), "autograd needs its result later")
        if any(self._histories) and any(map(self._has_only_tangent, self._computed)):
            modes = [x for x in walk.nodes if x.target is set_grad_enabled or takes_gradients(x)]
            if modes:
                return walk.cut_at(modes, "a result has a tangent but has lost its history")
        cuts = Cuts()
        for node, reason in find_refusals(self._steps, self._read):
            refused = cuts.eager if is_custom_function(node) else cuts.fallbacks
            refused.setdefault(walk.positions[node], reason)
        if len(walk.nodes) > 1:
            cuts.alone = {walk.positions[node]: HIDDEN_WRITE for node in trace.hidden_writers}
            cuts.last = self._separate_losses() | self._choose_taps(allows_taps)
        return cuts

    def _choose_taps(self, allows_taps: bool) -> dict[int, str]:
        """Finds the values that the caller sees and that other results are computed from.

        A gradient with respect to one must not miss the paths that stay inside the part. A tap
        gives it those. Where none can be set, this returns a cut.
        """
        walk = self._walk
        visible = [walk.values[node] for node in self._leaving if node.meta.get(IS_VISIBLE)]
        behind = histories_behind(self._histories)
        # A derivative has copies of the values that it covers, and a tap would miss their uses.
        derivatives = [x for x in self._steps if isinstance(x, Derivative)]
        find_curved = functools.cache(lambda: set().union(*map(terms_read_by, derivatives)))
        cuts = {}
        for tensor in dict.fromkeys([*self._written.values(), *captured_in(visible)]):
            makers = [walk.positions[x] for x in (tensor.producer, *tensor.storage.writers) if x]
            if tensor.state.history not in behind or not makers:
                continue
            if allows_taps and self._can_tap(tensor, find_curved()):
                self._tap(tensor)
            elif max(makers) < len(walk.nodes) - 1:
                cuts[max(makers)] = "the caller may differentiate a later result by it"
        return cuts

    def _can_tap(self, tensor: Tensor, curved: set[Term]) -> bool:
        if not tensor.producer or tensor.state.term in curved:
            return False
        if tensor in self._computed:
            return True
        # A view is taken during the call, before any write or number is known.
        if tensor.storage.writers or self._exports.numbers or self._found:
            return False
        parent = tensor.view.parent if tensor.view else tensor
        return not parent.producer or self._can_tap(parent, curved)

    def _tap(self, tensor: Tensor) -> None:
        if tensor in self._taps or not tensor.producer:
            return
        if tensor.view and tensor not in self._computed:
            self._tap(tensor.view.parent)
            position = len(self._computed) - len(self._written)
            self._exports.tapped_views[position] = self._places[tensor]
            self._computed.insert(position, tensor)
            self._results.insert(position, tensor.state.term)
            self._histories.insert(position, tensor.state.history)
        self._taps.append(tensor)

    def _separate_losses(self) -> dict[int, str]:
        """Finds scalars that share no history with the next one, and so have their own backward."""
        walk, sources = self._walk, {x.state.history for x in self._trace.inputs}
        losses = [
            (node, histories_behind([history]) - sources)
            for node in self._leaving
            if node.meta.get(IS_VISIBLE) and isinstance(value := walk.values[node], Tensor)
            if not value.layout.shape and (history := self._trace.history_of(value.state))
        ]
        return {
            walk.positions[node]: "it is a loss with a backward pass of its own"
            for (node, history), (_, next_history) in itertools.pairwise(losses)
            if history.isdisjoint(next_history)
        }

    def _dependencies(self) -> Dependencies:
        taps = {x.state.history: self._computed.index(x) for x in self._taps}
        histories = self._histories + [None] * len(self._found)
        passes = [
            frozenset(taps[x] for x in histories_behind([history] * bool(taps)) if x in taps)
            for history in histories
        ]
        reaches = list(map(self._reach, histories))
        inexact = frozenset(n for n, x in enumerate(self._trace.inputs) if x.layout.is_inexact)
        for position, tensor in enumerate(self._computed):
            if self._has_only_tangent(tensor):
                reaches[position] = inexact
        return Dependencies(reaches, passes, frozenset(self._exports.tapped_views))

    def _lifetimes(self) -> Lifetimes:
        trace = self._trace
        is_kept = [
            x.storage.is_saved and not x.storage.writers and x.storage not in trace.statistics
            for x in trace.inputs
        ]
        return Lifetimes(
            tuple(n for n, kept in enumerate(is_kept) if kept),
            tuple(n for n, kept in enumerate(is_kept) if not kept),
        )

    def finish(self) -> Capture:
        walk, trace = self._walk, self._trace
        # Where each symbol can be read.
        axes = {
            extent: (position, axis)
            for position, x in reversed(list(enumerate(trace.inputs)))
            for axis, extent in enumerate(x.layout.shape)
        }
        needed = [x for x, term in trace.symbols.items() if term in self._read and not term.step]
        passed = [x for x in needed if x not in axes]

        def write(arrays: Sequence[Array]) -> list[Array]:
            values = {term: x._value() for term, x in zip(trace.input_terms, arrays, strict=False)}
            for symbol in needed:
                if symbol in axes:
                    size = arrays[axes[symbol][0]]._sizes[axes[symbol][1]]
                else:
                    size = sizes.number_in(
                        arrays[len(trace.input_terms) + passed.index(symbol)]._value()
                    )
                values[trace.symbols[symbol]] = sizes.index_value(size)
            taps = {x.state.term for x in self._taps}
            Emission(self._steps, arrays[-1] if trace.draws else None, taps).run(values)
            return [
                as_array(values[x], x) if x.layout else Extent(sizes.of_index(values[x]))
                for x in self._results
            ]

        inputs = [x.layout.as_type(trace.hints) for x in trace.inputs] + [_NUMBER] * len(passed)
        inputs += [TensorType((trace.draws,), torch.int64)] * bool(trace.draws)
        outputs = [x.layout.as_type(trace.hints) for x in self._computed]
        outputs += [_NUMBER] * len(self._found)
        labels = [x.layout.shape for x in trace.inputs]
        writers = {walk.positions[y] for x in self._written.values() for y in x.storage.writers}
        return Capture(
            Source.trace(write, inputs, outputs, self._dependencies(), self._lifetimes(), labels),
            outline_of(walk, self._computed, self._taps),
            {guard: walk.positions[node] for guard, node in trace.guards.items() if node},
            [int(x.name[1:]) for x in passed],
            trace.draws,
            self._exports,
            {n: x.storage.has_new_version for n, x in self._written.items()},
            self._found,
            any(self._histories),
            sorted(writers),
            sorted(walk.switches.values()),
        )


def capture(
    nodes: Sequence[Node],
    operands: Mapping[Node, Any],
    signature: Signature,
    numbers: Sequence[int],
    device: torch.device,
) -> Capture | Cuts:
    """`signature` is that of the `operands`, and `numbers` are its sizes."""
    walk, cuts = follow(nodes, operands, signature, numbers, device)
    if cuts:
        return cuts
    ending = _Ending(walk)
    return ending.find_cuts(not signature.is_transformed) or ending.finish()
