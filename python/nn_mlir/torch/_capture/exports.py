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
class Place:
    """One of the inputs, the outputs, the numbers, or the results of a view."""

    group: int
    position: int


@dataclass
class Exports:
    # With a place for each tensor and each symbolic number.
    values: dict[int, Any] = field(default_factory=dict)
    # A node, the values of its operands, and its grad mode.
    views: list[tuple[int, list[Any], bool]] = field(default_factory=list)
    numbers: list[Any] = field(default_factory=list)
    # By the position of an output that is only a tap, the view that the caller gets in its place.
    tapped_views: dict[int, Place] = field(default_factory=dict)


class Assembly:
    """The exports of one call."""

    def __init__(self, exports: Exports, nodes: Sequence[Node], inputs: Sequence[Any]) -> None:
        self._exports, self._nodes = exports, nodes
        self._groups: dict[int, Sequence[Any]] = {_INPUTS: inputs}

    def take_view(self, position: int, outputs: Sequence[torch.Tensor]) -> torch.Tensor:
        self._groups[_OUTPUTS] = outputs
        return self._find(self._exports.tapped_views[position])

    def finish(self, outputs: Sequence[torch.Tensor], numbers: Sequence[Any]) -> dict[Node, Any]:
        self._groups[_OUTPUTS], self._groups[_NUMBERS] = outputs, numbers
        return {self._nodes[n]: self._fill(value) for n, value in self._exports.values.items()}

    def _fill(self, value: Any) -> Any:
        return (
            self._find(value) if type(value) is Place else tree_map_only(Place, self._find, value)
        )

    def _find(self, place: Place) -> Any:
        if place.group not in self._groups:
            position, operands, records = self._exports.views[place.group - _FIRST_VIEW]
            node = self._nodes[position]
            filled = dict(zip(node.all_input_nodes, map(self._fill, operands), strict=True))
            with torch.set_grad_enabled(records):
                self._groups[place.group] = tensors_in(run_node(node, filled))
        return self._groups[place.group][place.position]


def plan_exports(
    trace: Trace, values: Mapping[Node, Any], positions: Mapping[Node, int], leaving: Sequence[Node]
) -> tuple[Exports, list[Tensor], dict[Tensor, Place]]:
    """Also returns the tensors that compiled code must compute, and the place of every tensor."""
    exports = Exports()
    computed: list[Tensor] = []
    places = {x: Place(_INPUTS, n) for n, x in enumerate(trace.inputs)}
    distinct = {*trace.inputs, *captured_in([values[node] for node in leaving])}
    sharers = Counter(x.storage for x in distinct)
    replayed: dict[Node, int] = {}

    def is_whole(tensor: Tensor) -> bool:
        covers = math.prod(tensor.layout.shape) == math.prod(tensor.root.layout.shape)
        return covers and bool(is_dense(tensor.layout.example(trace.hints)))

    def place(leaf: Any) -> Any:
        if is_symbolic(leaf):
            exports.numbers.append(leaf)
            return Place(_NUMBERS, len(exports.numbers) - 1)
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
            places[leaf] = Place(replayed[node], leaf.view.position)
        else:
            places[leaf] = Place(_OUTPUTS, len(computed))
            computed.append(leaf)
        return places[leaf]

    exports.values = {positions[node]: tree_map(place, values[node]) for node in leaving}
    return exports, computed, places
