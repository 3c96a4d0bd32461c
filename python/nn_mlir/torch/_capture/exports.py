"""How the values that leave a compiled part are put together after a call.

Compiled code returns fresh tensors. Where eager would return a view, PyTorch takes that view again
from its base, so that it shares memory and autograd history as it would there.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Node

from .._internals import is_dense, storage_of, tree_map_only
from .._nodes import run_node, tensors_in
from .fake_trace import FakeTensorTrace

_INPUTS, _OUTPUTS, _FIRST_VIEW = range(3)


@dataclass(frozen=True)
class _Place:
    """A tensor among the inputs, the outputs, or the results of one view."""

    group: int
    position: int


def _fill(values: Mapping[Node, Any], groups: Sequence[Sequence[torch.Tensor]]) -> dict[Node, Any]:
    def find(place: _Place) -> torch.Tensor:
        return groups[place.group][place.position]

    return {
        node: find(value) if type(value) is _Place else tree_map_only(_Place, find, value)
        for node, value in values.items()
    }


@dataclass
class Exports:
    # With a place for each tensor.
    values: dict[Node, Any] = field(default_factory=dict)
    views: list[tuple[Node, dict[Node, Any]]] = field(default_factory=list)

    def assemble(
        self, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]
    ) -> dict[Node, Any]:
        groups = [inputs, outputs]
        for node, operands in self.views:
            groups.append(tensors_in(run_node(node, _fill(operands, groups))))
        return _fill(self.values, groups)


def plan_exports(
    fake_trace: FakeTensorTrace, nodes: Iterable[Node]
) -> tuple[Exports, list[torch.Tensor]]:
    """Also returns the tensors that compiled code must compute."""
    exports = Exports()
    computed: list[torch.Tensor] = []
    values = {node: fake_trace.values[node] for node in nodes}
    places = {id(x): _Place(_INPUTS, n) for n, x in enumerate(fake_trace.inputs)}
    distinct = {id(x): x for x in (*fake_trace.inputs, *tensors_in(list(values.values())))}
    sharers = Counter(map(storage_of, distinct.values()))
    replayed: dict[Node, int] = {}

    def place_all(named: Mapping[Node, Any]) -> dict[Node, Any]:
        return {node: tree_map_only(torch.Tensor, place, value) for node, value in named.items()}

    def place(tensor: torch.Tensor) -> _Place:
        if id(tensor) in places:
            return places[id(tensor)]
        node, storage = fake_trace.producers[id(tensor)], storage_of(tensor)
        operands = {operand: fake_trace.values[operand] for operand in node.all_input_nodes}
        is_view = storage in map(storage_of, tensors_in(list(operands.values())))
        is_whole = is_dense(tensor) and tensor.nbytes == tensor.untyped_storage().nbytes()
        if is_view and (sharers[storage] > 1 or not is_whole):
            # Its base is exported too, and must keep its own base in turn.
            sharers[storage] += 1
            if node not in replayed:
                exports.views.append((node, place_all(operands)))
                replayed[node] = _FIRST_VIEW + len(exports.views) - 1
            position = list(map(id, tensors_in(fake_trace.values[node]))).index(id(tensor))
            places[id(tensor)] = _Place(replayed[node], position)
        else:
            places[id(tensor)] = _Place(_OUTPUTS, len(computed))
            computed.append(tensor)
        return places[id(tensor)]

    exports.values = place_all(values)
    return exports, computed
