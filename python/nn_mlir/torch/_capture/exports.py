"""How the values that leave a compiled part are put together after a call.

Compiled code returns fresh tensors. Where eager would return a view, PyTorch takes that view again
from its base, so that it shares memory and autograd history as it would there.

Nodes are named by their positions in the run, so that a plan serves another graph that is the same.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Node

from .._internals import is_dense, tree_map, tree_map_only
from .._nodes import run_node, tensors_in
from .symbols import is_symbolic
from .tensors import Tensor, captured_in
from .trace import Trace

_INPUTS, _OUTPUTS, _NUMBERS, _FIRST_VIEW = range(4)


@dataclass(frozen=True)
class _Place:
    """One of the inputs, the outputs, the numbers, or the results of a view."""

    group: int
    position: int


def _fill(value: Any, groups: Sequence[Sequence[Any]]) -> Any:
    def find(place: _Place) -> Any:
        return groups[place.group][place.position]

    return find(value) if type(value) is _Place else tree_map_only(_Place, find, value)


@dataclass
class Exports:
    # With a place for each tensor and each symbolic number.
    values: dict[int, Any] = field(default_factory=dict)
    # A node, the values of its operands, and its grad mode.
    views: list[tuple[int, list[Any], bool]] = field(default_factory=list)
    numbers: list[Any] = field(default_factory=list)

    def assemble(
        self,
        nodes: Sequence[Node],
        inputs: Sequence[torch.Tensor],
        outputs: Sequence[torch.Tensor],
        numbers: Sequence[Any],
    ) -> dict[Node, Any]:
        groups = [inputs, outputs, numbers]
        for position, operands, records in self.views:
            node, filled = nodes[position], (_fill(x, groups) for x in operands)
            with torch.set_grad_enabled(records):
                view = run_node(node, dict(zip(node.all_input_nodes, filled, strict=True)))
            groups.append(tensors_in(view))
        return {nodes[position]: _fill(value, groups) for position, value in self.values.items()}


def plan_exports(
    trace: Trace, values: Mapping[Node, Any], positions: Mapping[Node, int], leaving: Sequence[Node]
) -> tuple[Exports, list[Tensor]]:
    """Also returns the tensors that compiled code must compute."""
    exports = Exports()
    computed: list[Tensor] = []
    places = {x: _Place(_INPUTS, n) for n, x in enumerate(trace.inputs)}
    distinct = {*trace.inputs, *captured_in([values[node] for node in leaving])}
    sharers = Counter(x.storage for x in distinct)
    replayed: dict[Node, int] = {}

    def is_whole(tensor: Tensor) -> bool:
        covers = math.prod(tensor.layout.shape) == math.prod(tensor.root.layout.shape)
        return covers and bool(is_dense(tensor.layout.example(trace.hints)))

    def place(leaf: Any) -> Any:
        if is_symbolic(leaf):
            exports.numbers.append(leaf)
            return _Place(_NUMBERS, len(exports.numbers) - 1)
        if type(leaf) is not Tensor:
            return leaf
        if leaf in places:
            return places[leaf]
        node = leaf.producer
        if node and leaf.view and (sharers[leaf.storage] > 1 or not is_whole(leaf)):
            # Its base is exported too, and must keep its own base in turn.
            sharers[leaf.storage] += 1
            if node not in replayed:
                operands = [tree_map(place, values[x]) for x in node.all_input_nodes]
                exports.views.append((positions[node], operands, leaf.view.records))
                replayed[node] = _FIRST_VIEW + len(exports.views) - 1
            places[leaf] = _Place(replayed[node], leaf.view.position)
        else:
            places[leaf] = _Place(_OUTPUTS, len(computed))
            computed.append(leaf)
        return places[leaf]

    exports.values = {positions[node]: tree_map(place, values[node]) for node in leaving}
    return exports, computed
