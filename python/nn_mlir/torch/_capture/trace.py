"""Follows PyTorch calls by their summaries, and turns views and writes into pure steps."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import sympy
import torch
from torch.fx import Node
from torch.fx.node import map_aggregate

from .._errors import UnsupportedError
from .._internals import tree_unflatten
from .._nodes import is_pytorchs, tensors_in
from .layouts import Layout
from .steps import Alias, Call, Check, Step, Stop, Term
from .summaries import Made, Same, Summary, Target, apply, summarize
from .symbols import Hints, data_symbol, is_symbolic, substitute, symbols_in
from .tensors import History, Origin, State, Storage, Tensor, View, captured_in

S = TypeVar("S", bound=Step)

_KEPT_SUMMARIES = 4096
_summaries: OrderedDict[Hashable, list[Summary]] = OrderedDict()
forget_summaries = _summaries.clear


class NeedsOtherSymbols(Exception):  # noqa: N818
    """The capture must start again, since some symbols follow from the others."""

    def __init__(self, replacements: dict[sympy.Symbol, Any]) -> None:
        self.replacements = replacements


class NeedsOneMode(UnsupportedError):  # noqa: N818
    """Only a part that keeps to one grad mode can do this."""


def modes_of(device: torch.device) -> Hashable:
    """Besides its arguments, what a call depends on."""
    autocast = torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type)
    return torch.is_grad_enabled(), autocast, torch.get_default_dtype()


def _outline(value: Any, operands: dict[Tensor, int], numbers: list[Any]) -> Hashable:
    """Tells arguments apart, but has a position for each tensor. Collects those and the symbols."""
    kind = type(value)
    if kind is Tensor:
        return operands.setdefault(value, len(operands))
    if isinstance(value, tuple | list):
        return isinstance(value, list), *(_outline(x, operands, numbers) for x in value)
    if isinstance(value, dict):
        return dict, *((key, _outline(x, operands, numbers)) for key, x in value.items())
    if kind is slice:
        return slice, _outline((value.start, value.stop, value.step), operands, numbers)
    if is_symbolic(value):
        numbers.append(value)
    # An object that cannot be compared is new each time.
    is_plain = isinstance(value, Hashable) and not torch.is_tensor(value)
    return kind, repr(value) if kind in (float, complex) else value if is_plain else object()


def _write_through(parent: Any, new: Any, target: Target, args: Any, kwargs: Any, at: int) -> None:
    tensors_in(apply(target, args, dict(kwargs)))[at].copy_(new)


class Trace:
    def __init__(self, hints: Hints, device: torch.device) -> None:
        self.hints, self.device = dict(hints), device
        self.node: Node | None = None
        self.inputs: list[Tensor] = []
        # Their values before any write.
        self.input_terms: list[Term] = []
        self.origins: list[Origin] = []
        self.steps: list[Step] = []
        # The value of each symbol.
        self.symbols = {symbol: Term(None) for symbol in hints}
        # Each with the node that needs it.
        self.guards: dict[Any, Node | None] = {}
        self.draws = 0
        # The lane numbers of the open maps in which each lane draws numbers of its own.
        self.lane_numbers: list[Term] = []
        # As bits: the leaves that still count, and the open levels of forward mode.
        self.live_leaves = self.live_tangents = 0
        # The nodes that have made tensors require gradients, by the bit of the leaf.
        self.leaf_makers: dict[int, Node | None] = {}
        # Nodes that write to memory with a hidden alias.
        self.hidden_writers: set[Node] = set()
        self.statistics: set[Storage] = set()
        self._bits = 0
        # For what is not PyTorch's own, and so may change between captures.
        self._own_summaries: dict[Hashable, list[Summary]] = {}

    def new_bit(self) -> int:
        self._bits += 1
        return 1 << self._bits - 1

    def add_input(self, layout: Layout, origin: Origin) -> Tensor:
        """All the inputs come before any other bit is taken."""
        bit = self.new_bit()
        history = None if origin is Origin.CONSTANT else History((), bit)
        self.live_leaves |= bit
        storage = Storage(has_hidden_alias=layout.is_expanded)
        self.inputs.append(Tensor(layout, State(Term(layout), history), storage))
        self.input_terms.append(self.inputs[-1].state.term)
        self.origins.append(origin)
        return self.inputs[-1]

    def add(self, step: S, layouts: Sequence[Layout | None]) -> S:
        step.node, step.position = self.node, len(self.steps)
        step.results = [Term(x, step) for x in layouts]
        for term in step.inputs:
            step.lanes |= term.step.lanes if term.step else 0
        self.steps.append(step)
        return step

    def alias(self, term: Term, hides: int = 0) -> Term:
        return self.add(Alias([term], hides=hides), [term.layout]).results[0]

    def new_tensor(self, state: State, is_frozen: bool = False) -> Tensor:
        assert state.term.layout
        return Tensor(state.term.layout, state, Storage(is_frozen=is_frozen), self.node)

    def read(self, tensor: Tensor) -> State:
        """A view is taken again if its memory has been written to."""
        view = tensor.view
        if view and view.version != tensor.storage.version:
            with torch.set_grad_enabled(view.records):
                again = captured_in(self.call(view.target, view.args, view.kwargs))[view.position]
            tensor.state, view.version = again.state, tensor.storage.version
        return tensor.state

    def history_of(self, state: State) -> History | None:
        """None too if it leads only to the leaves of transforms that have ended."""
        return state.history if state.history and state.history.reach & self.live_leaves else None

    def make_leaf(self, tensor: Tensor) -> int:
        state, bit = self.read(tensor), self.new_bit()
        self.live_leaves |= bit
        history = History.after([self.history_of(state)], bit)
        tensor.state = State(self.alias(self.tight(state)), history, state.tangents)
        return bit

    def tight(self, state: State) -> Term:
        """The term, with no derivative that autograd would not take, for a recorded op to read."""
        if not (state.is_loose and state.term.layout and state.term.layout.is_inexact):
            return state.term
        if state.tangents & self.live_tangents:
            raise NeedsOneMode("it records a value that has a tangent but has lost its history")
        return self.add(Stop([state.term]), [state.term.layout]).results[0]

    def derived_state(
        self, term: Term, sources: Sequence[State], records: bool, has_derivative: bool = True
    ) -> State:
        """For a value whose derivatives come from `sources`."""
        tangents = 0
        for source in sources:
            tangents |= source.tangents & self.live_tangents
        histories = list(map(self.history_of, sources))
        if records and any(histories):
            return State(term, History.after(histories), tangents)
        is_loose = has_derivative and any(x.history or x.is_loose for x in sources)
        return State(term, None, tangents, is_loose)

    def assume(self, condition: Any) -> None:
        """The condition on symbols is a guard, or if it depends on data, a check."""
        symbols = symbols_in([condition])
        if any(self.hints[x] is None for x in symbols):
            self.add(Check([self.symbols[x] for x in symbols], condition, symbols), [])
        elif not substitute(condition, self.hints):
            raise UnsupportedError("it asserts what is false")
        elif symbols:
            self.guards.setdefault(condition, self.node)

    def call(self, target: Target, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """Raises `UnsupportedError` if only eager can make the call."""
        positions: dict[Tensor, int] = {}
        numbers: list[Any] = []
        outline = _outline((args, kwargs), positions, numbers)
        operands, records = list(positions), torch.is_grad_enabled()
        states = list(map(self.read, operands))
        recorded = [records and bool(self.history_of(x)) for x in states]
        active = tuple(
            is_recorded or bool(x.tangents & self.live_tangents)
            for x, is_recorded in zip(states, recorded, strict=True)
        )

        def bind(stand_ins: Sequence[Any], convert: Callable[[Any], Any]) -> Any:
            def replace(x: Any) -> Any:
                return stand_ins[positions[x]] if type(x) is Tensor else convert(x)

            return map_aggregate(args, replace), dict(map_aggregate(kwargs, replace))

        summary = self._find_summary(target, outline, bind, operands, numbers, active)
        terms = [self.tight(x) if any(recorded) else x.term for x in states]
        step, renamed = self._add_call(summary, terms)

        def state_of(made: Made) -> State:
            term = step.results[made.position]
            assert term.layout
            if made.reach == frozenset() and not any(active):
                self.leaf_makers[bit := self.new_bit()] = self.node
                self.live_leaves |= bit
                return State(term, History((), bit))
            if not any(active):
                return self.derived_state(term, states, False, term.layout.is_inexact)
            return self.derived_state(term, [states[n] for n in made.reach or ()], records)

        for position in summary.saved if any(recorded) else ():
            operands[position].storage.is_saved = True
        self.statistics.update(operands[position].storage for position in summary.statistics)
        for position, (made, is_counted) in summary.writes.items():
            self._write(operands[position], state_of(made), is_counted)

        leaves, count = [], 0
        for leaf in summary.leaves:
            if type(leaf) is Same:
                leaf = operands[leaf.position]
            elif type(leaf) is Made:
                made, leaf = leaf, self.new_tensor(state_of(leaf))
                if made.view_of is not None:
                    parent = operands[made.view_of]
                    leaf.storage = storage = parent.storage
                    leaf.view = View(parent, target, args, kwargs, count, records, storage.version)
                    storage.has_hidden_alias |= not made.is_known_view or leaf.layout.is_expanded
            else:
                leaf = substitute(leaf, renamed)
            count += type(leaf) is Tensor
            leaves.append(leaf)
        return tree_unflatten(leaves, summary.structure) if summary.structure else leaves[0]

    def _find_summary(
        self,
        target: Target,
        outline: Hashable,
        bind: Any,
        operands: Sequence[Tensor],
        numbers: list[Any],
        active: tuple[bool, ...],
    ) -> Summary:
        layouts = tuple(x.layout for x in operands)
        key = target, outline, layouts, active, modes_of(self.device)
        known = (
            _summaries if target is _write_through or is_pytorchs(target) else self._own_summaries
        )
        candidates = known.setdefault(key, [])
        if known is _summaries:
            _summaries.move_to_end(key)
            if len(_summaries) > _KEPT_SUMMARIES:
                _summaries.popitem(last=False)
        for summary in candidates:
            if all(x in self.guards or substitute(x, self.hints) for x in summary.guards):
                break
        else:
            numbers += (x for layout in layouts for x in (*layout.shape, *layout.strides))
            hints = {symbol: self.hints[symbol] for symbol in symbols_in(numbers)}
            summary = summarize(target, bind, layouts, active, hints)
            # A failure may hold only for the present sizes.
            if not (summary.failure and hints):
                candidates.append(summary)
        if summary.failure:
            raise summary.failure
        for guard in summary.guards:
            self.guards.setdefault(guard, self.node)
        if summary.replacements:
            raise NeedsOtherSymbols(summary.replacements)
        return summary

    def _add_call(self, summary: Summary, terms: Sequence[Term]) -> tuple[Call, dict[Any, Any]]:
        """Also returns the names of the summary's new symbols in this trace."""
        operands: list[Term | None] = [*terms, *(self.symbols[x] for x in summary.symbols)]
        if summary.fragment:
            operands = [x if n in summary.fragment.reads else None for n, x in enumerate(operands)]
        operands += self.lane_numbers if summary.draws else ()
        renamed = {x: data_symbol(len(self.hints) + n) for n, x in enumerate(summary.new_symbols)}
        made = [x for x in summary.leaves if type(x) is Made]
        made += (x for x, _ in summary.writes.values())
        layouts: list[Layout | None] = [
            x.layout.replace(renamed) if renamed else x.layout
            for x in sorted(made, key=lambda x: x.position)
        ]
        step = self.add(Call(operands, summary, self.draws), layouts + [None] * len(renamed))
        self.draws += summary.draws
        for symbol, term in zip(renamed.values(), step.results[len(layouts) :], strict=True):
            self.hints[symbol], self.symbols[symbol] = None, term
        return step, renamed

    def _write(self, tensor: Tensor, new: State, is_counted: bool) -> None:
        storage, view = tensor.storage, tensor.view
        assert self.node
        if storage.is_frozen:
            raise UnsupportedError("it writes to an argument of a transform or a Function")
        if not torch.is_grad_enabled() and self.history_of(self.read(tensor.root)):
            raise NeedsOneMode("it changes a tensor behind autograd's back")
        storage.has_new_version |= is_counted
        if view and not storage.has_hidden_alias:
            arguments = view.target, view.args, view.kwargs, view.position
            self.call(_write_through, (view.parent, self.new_tensor(new), *arguments), {})
            return
        if storage.has_hidden_alias:
            self.hidden_writers.add(self.node)
        tensor.state = new
        storage.writers.append(self.node)
        storage.version += not view
