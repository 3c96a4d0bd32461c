"""`torch.func` and forward mode inside a compiled part.

Dynamo's graph holds their primitives, which wrap and unwrap tensors. Here those only mark where a
map or a derivative begins and ends, and the compiler batches and differentiates what is between.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch
from torch.fx import Node

from .._errors import UnsupportedError
from .gradients import pull_back
from .layouts import Layout
from .steps import Derivative, Lane, Stack, Term
from .symbols import Extent
from .tensors import State, Storage, Tensor
from .trace import NeedsOneMode, Trace


class NotOpened(UnsupportedError):  # noqa: N818
    """The transform began in eager, so its primitives run there."""


@dataclass
class _Level:
    bit: int
    # The primitives that belong to it.
    nodes: list[Node] = field(default_factory=list)
    frozen: list[Storage] = field(default_factory=list)


@dataclass
class _Map(_Level):
    count: Extent = 0
    draws_differ: bool = False
    mapped: list[Lane] = field(default_factory=list)


@dataclass
class _Reverse(_Level):
    # Whether the levels outside it record.
    records: bool = True
    leaves: list[Tensor] = field(default_factory=list)
    leaf_bits: int = 0


@dataclass
class _Forward(_Level):
    duals: list[tuple[Term, State]] = field(default_factory=list)


L = TypeVar("L", bound=_Level)


class Transforms:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._open: list[_Level] = []
        self._levels: list[_Level] = []

    def handler(self, name: str) -> Callable[..., Any]:
        method: Callable[..., Any] = getattr(self, name.lstrip("_"))
        return method

    def unfinished(self) -> list[Node]:
        return [node for level in self._open for node in level.nodes]

    def holding(self, tensors: Sequence[Tensor]) -> list[Node]:
        """The primitives, if one of `tensors` has no meaning outside a transform."""
        bits = sum(level.leaf_bits for level in self._levels if isinstance(level, _Reverse))
        for tensor in tensors:
            term, history, _, _ = tensor.state
            is_inner = history and history.reach & bits
            if is_inner or tensor.storage.is_frozen or (term.step and term.step.lanes):
                return [node for level in self._levels for node in level.nodes]
        return []

    def _begin(self, level: _Level) -> int:
        self._open.append(level)
        self._levels.append(level)
        self._innermost(_Level)
        return len(self._open)

    def _innermost(self, kind: type[L]) -> L:
        level = next((x for x in reversed(self._open) if isinstance(x, kind)), None)
        if level is None:
            raise NotOpened("its transform runs in eager")
        assert self._trace.node
        level.nodes.append(self._trace.node)
        return level

    def _end(self, kind: type[L]) -> L:
        level = self._innermost(kind)
        if self._open.pop() is not level:
            raise UnsupportedError("it ends a transform that is not the innermost")
        for storage in level.frozen:
            storage.is_frozen = False
        return level

    def _wrap(self, level: _Level, tensor: Tensor, state: State) -> Tensor:
        if not tensor.storage.is_frozen:
            tensor.storage.is_frozen = True
            level.frozen.append(tensor.storage)
        return self._trace.new_tensor(state, is_frozen=True)

    def _follow(self, term: Term, *sources: State) -> State:
        """Wrapping keeps a tensor's history in any grad mode."""
        return self._trace.derived_state(term, sources, records=True)

    def vmap_increment_nesting(self, count: Extent, randomness: str) -> int:
        trace = self._trace
        level = _Map(trace.new_bit(), count=count, draws_differ=randomness == "different")
        depth = self._begin(level)
        # This also gives a map whose inputs go unused its count.
        number = self.add_batch_dim(
            trace.call(torch.arange, (count,), {"device": trace.device}), 0, 0
        )
        if level.draws_differ:
            trace.lane_numbers.append(number.state.term)
        return depth

    def vmap_decrement_nesting(self) -> int:
        if self._end(_Map).draws_differ:
            self._trace.lane_numbers.pop()
        return len(self._open) + 1

    def add_batch_dim(self, tensor: Tensor, axis: int, _: int) -> Tensor:
        level, state, layout = self._innermost(_Map), self._trace.read(tensor), tensor.layout
        axis %= len(layout.shape)
        shape, strides = ((*each[:axis], *each[axis + 1 :]) for each in layout[:2])
        lane = Lane([state.term], axis, lanes=level.bit)
        self._trace.add(lane, [layout._replace(shape=shape, strides=strides)])
        level.mapped.append(lane)
        return self._wrap(level, tensor, self._follow(lane.results[0], state))

    def remove_batch_dim(self, tensor: Tensor, _: int, count: Extent, axis: int) -> Tensor:
        trace, level = self._trace, self._innermost(_Map)
        state, shape = trace.read(tensor), list(tensor.layout.shape)
        axis %= len(shape) + 1
        shape.insert(axis, level.count)
        # The results of one map come in a row, and share its work.
        step = trace.steps[-1]
        if not (isinstance(step, Stack) and step.bit == level.bit):
            sources = [x for lane in level.mapped for x in lane.inputs]
            step = trace.add(Stack(sources, [], [], level.mapped, level.bit), [])
        step.operands = [state.term, *step.operands]
        step.outputs.append(state.term)
        step.axes.append(axis)
        step.lanes |= (state.term.step.lanes if state.term.step else 0) & ~level.bit
        step.results.append(Term(Layout.dense(shape, tensor.layout), step))
        return trace.new_tensor(self._follow(step.results[-1], state))

    def vmap(
        self, function: Callable[[Sequence[Tensor]], list[Tensor]], tensors: Sequence[Tensor]
    ) -> list[Tensor]:
        """A whole map over the first axis, within one node."""
        count = tensors[0].layout.shape[0]
        self.vmap_increment_nesting(count, "error")
        lanes = function([self.add_batch_dim(x, 0, 0) for x in tensors])
        results = [self.remove_batch_dim(x, 0, count, 0) for x in lanes]
        self.vmap_decrement_nesting()
        return results

    def grad_increment_nesting(self) -> int:
        return self._begin(_Reverse(0, records=torch.is_grad_enabled()))

    def grad_decrement_nesting(self) -> int:
        self._trace.live_leaves &= ~self._end(_Reverse).leaf_bits
        return len(self._open) + 1

    def wrap_for_grad(self, tensor: Tensor, _: int) -> Tensor:
        state, level = self._trace.read(tensor), self._innermost(_Level)
        inner = self._follow(self._trace.alias(state.term), state)
        if isinstance(level, _Reverse) and not level.records:
            # Whatever leaves this level loses its history anyway.
            inner = State(inner.term, None, inner.tangents)
        return self._wrap(level, tensor, inner)

    def set_tensor_requires_grad(self, tensor: Tensor) -> Tensor:
        level = self._innermost(_Reverse)
        level.leaf_bits |= self._trace.make_leaf(tensor)
        level.leaves.append(tensor)
        return tensor

    def _leaving(self, state: State, level: _Level) -> State:
        """A value as the levels outside `level` see it."""
        trace, term = self._trace, self._trace.alias(state.term)
        if not isinstance(level, _Reverse):
            return self._follow(term, state)
        live = trace.live_leaves
        trace.live_leaves &= ~level.leaf_bits
        outer = trace.derived_state(term, [state], level.records)
        if outer.history:
            outer.history.reach &= trace.live_leaves
        trace.live_leaves = live
        return outer if level.records else outer._replace(is_loose=True)

    def unwrap_for_grad(self, tensor: Tensor, _: int) -> Tensor:
        state = self._leaving(self._trace.read(tensor), self._innermost(_Level))
        return self._trace.new_tensor(state, tensor.storage.is_frozen)

    def autograd_grad(
        self,
        outputs: Sequence[Tensor],
        inputs: Sequence[Tensor],
        grad_outputs: Sequence[Tensor | None] | None = None,
        retain_graph: bool = False,
        create_graph: bool = True,
    ) -> tuple[Tensor, ...]:
        """The pullback of `vjp` comes here after its level has ended."""
        trace = self._trace
        levels = [x for x in self._levels if isinstance(x, _Reverse) and inputs[0] in x.leaves]
        if not levels:
            raise NotOpened("its transform runs in eager")
        (level,) = levels
        assert trace.node
        level.nodes.append(trace.node)
        is_open = any(x is level for x in self._open)
        if not is_open and create_graph and not level.records:
            raise UnsupportedError("it records the pullback of a function that was not recorded")
        pairs = [
            (output, cotangent)
            for output, cotangent in zip(
                outputs, grad_outputs or [None] * len(outputs), strict=True
            )
            if (history := trace.read(output).history) and history.reach & level.leaf_bits
        ]
        if not pairs:
            return tuple(trace.call(torch.zeros_like, (x,), {}) for x in inputs)
        values, cotangents = zip(*pairs, strict=True)
        gradients = pull_back(trace, values, inputs, cotangents, create_graph)
        for gradient in () if is_open else gradients:
            gradient.state = self._leaving(gradient.state, level)
        return tuple(gradients)

    def jvp_increment_nesting(self) -> int:
        level = _Forward(self._trace.new_bit())
        self._trace.live_tangents |= level.bit
        return self._begin(level)

    def jvp_decrement_nesting(self) -> int:
        self._trace.live_tangents &= ~self._end(_Forward).bit
        return len(self._open) + 1

    def enter_dual_level(self) -> int:
        self.jvp_increment_nesting()
        return 0

    def exit_dual_level(self, level: int | None = None) -> None:
        self.jvp_decrement_nesting()

    def make_dual(self, tensor: Tensor, tangent: Tensor, level: int | None = None) -> Tensor:
        trace, forward = self._trace, self._innermost(_Forward)
        if tangent.layout.shape != tensor.layout.shape:
            trace.call(torch.stack, ([tangent, tensor],), {})
        seed = trace.read(trace.call("to", (tangent, tensor.layout.dtype), {}))
        state = trace.read(tensor)
        if state.is_loose and not state.tangents & trace.live_tangents:
            state = State(trace.tight(state))
        dual = self._follow(trace.alias(state.term), state)
        forward.duals.append((dual.term, seed))
        return self._wrap(forward, tensor, dual._replace(tangents=dual.tangents | forward.bit))

    def unpack_dual(self, tensor: Tensor, level: int | None = None) -> tuple[Tensor, Tensor]:
        """A tensor that has no tangent gets zeros, which Dynamo knows not to read."""
        trace, forward = self._trace, self._innermost(_Forward)
        state, records = trace.read(tensor), torch.is_grad_enabled()
        has_tangent = bool(state.tangents & forward.bit)
        primal = state._replace(tangents=state.tangents & ~forward.bit)
        outer = trace.new_tensor(
            trace.derived_state(trace.alias(state.term, hides=forward.bit), [primal], records)
        )
        if not has_tangent:
            return outer, trace.call(torch.zeros_like, (outer,), {})
        primals, seeds = zip(*forward.duals, strict=True)
        is_recorded = records and any(map(trace.history_of, (state, *seeds)))
        given = [trace.tight(x) if is_recorded else x.term for x in seeds]
        if is_recorded and state.is_loose:
            raise NeedsOneMode("it records the tangent of a value that has lost its history")
        operands = [state.term, *primals, *given]
        step = Derivative(operands, [state.term], primals, given, hides=forward.bit)
        (tangent,) = trace.add(step, [Layout.dense(tensor.layout.shape, tensor.layout)]).results
        return outer, trace.new_tensor(trace.derived_state(tangent, [primal, *seeds], records))


_NAMES = """vmap_increment_nesting vmap_decrement_nesting add_batch_dim remove_batch_dim
grad_increment_nesting grad_decrement_nesting wrap_for_grad unwrap_for_grad autograd_grad
set_tensor_requires_grad jvp_increment_nesting jvp_decrement_nesting enter_dual_level
exit_dual_level make_dual unpack_dual"""
PRIMITIVES = frozenset(f"_{name}" for name in _NAMES.split())
