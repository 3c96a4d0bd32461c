"""The steps that run a graph: compiled runs of nodes, and single nodes in eager."""

from __future__ import annotations

import dataclasses
import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import torch
from torch.fx import Node

from .._errors import Fallbacks
from .._internals import storage_of, tree_flatten, tree_map_only
from .._nodes import device_of_node, is_for_autograd, run_node, takes_gradients
from .._runtime.autograd import Differentiable
from .._runtime.calls import Target
from .._runtime.targets import target_for
from .fake_trace import Origin
from .runs import Capture, Cuts, capture

Values: TypeAlias = dict[Node, Any]
Step: TypeAlias = Callable[[Values], None]

# How many sets of shapes a segment stays compiled for.
_KEPT_VARIANTS = 64
# After this many values of a float that is compiled in, the ops that take it run in eager.
_MOST_FLOAT_VALUES = 8

# PyTorch's tracing has state of its own that threads share.
_capturing = threading.RLock()


def eager_step(node: Node) -> Step:
    def step(values: Values) -> None:
        values[node] = run_node(node, values)

    return step


def in_sequence(steps: Iterable[tuple[Sequence[Node], Step]], order: Mapping[Node, int]) -> Step:
    """Takes each step with its nodes, and drops every value after its last use."""
    plan = []
    for nodes, step in steps:
        touched = {x for node in nodes for x in (node, *node.all_input_nodes)}
        end = order[nodes[-1]]
        plan.append((step, [x for x in touched if all(order[user] <= end for user in x.users)]))

    def run(values: Values) -> None:
        for step, dead in plan:
            step(values)
            for node in dead:
                values.pop(node, None)

    return run


def _describe(leaf: Any) -> Hashable:
    if isinstance(leaf, float):
        return leaf.hex()
    return (type(leaf), leaf) if isinstance(leaf, Hashable) else repr(leaf)


def _global_state(device: torch.device) -> Hashable:
    autocast = torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type)
    return torch.is_grad_enabled(), autocast, torch.get_default_dtype()


def _draw_seeds(count: int, device: torch.device) -> torch.Tensor:
    """Each random op advances the generator alike, however many share a part."""
    draw = functools.partial(torch.randint, -(2**63), 2**63 - 1, device=device)
    # A GPU's generator advances by the call, and the CPU's by the number.
    return draw((count,)) if device.type == "cpu" else torch.cat([draw((1,)) for _ in range(count)])


@dataclasses.dataclass(frozen=True)
class Options:
    fallbacks: Fallbacks
    winograd: bool


class _Variant:
    """A segment, compiled for one set of shapes."""

    def __init__(self, captured: Capture) -> None:
        self.captured = captured
        self._op = Differentiable(captured.computation)

    def writes_to_shared_memory(self, tensors: Sequence[torch.Tensor]) -> bool:
        if not self.captured.written:
            return False
        storages = list(map(storage_of, tensors))
        return len(set(storages)) < len(storages) and any(
            storages.count(storages[position]) > 1 for position in self.captured.written
        )

    def __call__(self, tensors: Sequence[torch.Tensor]) -> Values:
        captured, operands = self.captured, list(tensors)
        if captured.draws:
            operands.append(_draw_seeds(captured.draws, captured.computation.target.device))
        outputs = self._op(*operands) if captured.computation.outputs else ()
        new_values = outputs[len(outputs) - len(captured.written) :]
        for (position, is_counted), new in zip(captured.written.items(), new_values, strict=True):
            (tensors[position] if is_counted else tensors[position].data).copy_(new)
        return captured.exports.assemble(tensors, outputs)


class Segment:
    """Consecutive nodes. The first call with each set of shapes compiles them, or cuts them up."""

    def __init__(self, nodes: Sequence[Node], order: Mapping[Node, int], options: Options) -> None:
        self._nodes, self._order, self._options = nodes, order, options
        inside = set(nodes)
        operands = (x for node in nodes for x in node.all_input_nodes if x not in inside)
        self._operands = list(dict.fromkeys(operands))
        self._device = device_of_node(nodes[0])
        self._takes_gradients = any(map(takes_gradients, nodes))
        self._plans: OrderedDict[Hashable, _Variant | Cuts] = OrderedDict()
        self._floats: dict[Node, set[float]] = {}
        self._sequences: dict[Hashable, Step] = {}
        self._for_good: Step | None = None

    def __call__(self, values: Values) -> None:
        if self._for_good:
            return self._for_good(values)
        tensors, key = self._read(values)
        with _capturing:
            plan = self._plans.get(key) or self._plan(values, tensors)
            self._plans[key] = plan
            self._plans.move_to_end(key)
            if len(self._plans) > _KEPT_VARIANTS:
                self._plans.popitem(last=False)
        if isinstance(plan, Cuts):
            del tensors
            return self._cut(plan)(values)
        if len(self._nodes) > 1 and plan.writes_to_shared_memory(tensors):
            return self._cut(Cuts(alone=plan.captured.writers))(values)
        return values.update(plan(tensors))

    def _read(self, values: Values) -> tuple[list[torch.Tensor], Hashable]:
        """Returns the distinct tensors among the operands, and all that compiled code assumes."""
        tensors: list[torch.Tensor] = []
        positions: dict[int, int] = {}
        key: list[Hashable] = [_global_state(self._device), target_for(self._device)]
        for node in self._operands:
            leaves = (value := values[node],)
            if not isinstance(value, torch.Tensor):
                leaves, structure = tree_flatten(value)
                key.append(structure.num_leaves)
            for leaf in leaves:
                if not isinstance(leaf, torch.Tensor):
                    key.append(_describe(leaf))
                elif id(leaf) in positions:
                    key.append(positions[id(leaf)])
                else:
                    positions[id(leaf)] = len(tensors)
                    tensors.append(leaf)
                    key.append((leaf.shape, leaf.stride(), leaf.dtype, leaf.requires_grad))
        if self._takes_gradients:
            key += map(Origin.of, tensors)
        return tensors, tuple(key)

    def _plan(self, values: Values, tensors: Sequence[torch.Tensor]) -> _Variant | Cuts:
        if cuts := self._cuts_at_changing_floats(values):
            self._for_good = self._cut(cuts)
            return cuts

        def bind(stand_ins: Sequence[torch.Tensor]) -> Values:
            by_id = dict(zip(map(id, tensors), stand_ins, strict=True))
            replace = functools.partial(tree_map_only, torch.Tensor, lambda x: by_id[id(x)])
            return {node: replace(values[node]) for node in self._operands}

        captured = capture(self._nodes, tensors, bind, self._choose_target(tensors))
        return captured if isinstance(captured, Cuts) else _Variant(captured)

    def _choose_target(self, tensors: Sequence[torch.Tensor]) -> Target:
        # Whoever pays for f64 wants every digit, and exact ties.
        is_narrow = all(x.dtype != torch.float64 for x in tensors if x.ndim)
        return target_for(self._device, self._options.winograd and is_narrow)

    def _cuts_at_changing_floats(self, values: Values) -> Cuts | None:
        for operand in self._operands:
            if isinstance(values[operand], float):
                seen = self._floats.setdefault(operand, set())
                seen.add(values[operand])
                if len(seen) > _MOST_FLOAT_VALUES:
                    reason = "it takes a Python float that keeps changing; pass a tensor"
                    return Cuts({node: reason for node in self._nodes if node in operand.users})
        return None

    def _cut(self, cuts: Cuts) -> Step:
        key = (frozenset(cuts.eager), frozenset(cuts.alone), frozenset(cuts.last))
        if key not in self._sequences:
            for node, reason in cuts.eager.items():
                if not is_for_autograd(node):
                    self._options.fallbacks.report(node, reason)
            single = {node: eager_step(node) for node in cuts.eager}
            single |= {node: self._part([node]) for node in cuts.alone if node not in single}
            self._sequences[key] = schedule(self._nodes, single, cuts.last, self._part, self._order)
        return self._sequences[key]

    def _part(self, nodes: Sequence[Node]) -> Step:
        return Segment(nodes, self._order, self._options)


def schedule(
    nodes: Sequence[Node],
    single: Mapping[Node, Step],
    last: Iterable[Node],
    part: Callable[[Sequence[Node]], Step],
    order: Mapping[Node, int],
) -> Step:
    """Gives the nodes in `single` their own steps, and makes a `part` of each run between them.

    A part keeps to one device.
    """
    steps: list[tuple[Sequence[Node], Step]] = []
    run: list[Node] = []
    ends = {*last, *nodes[-1:]}
    for node in nodes:
        if run and node not in single and device_of_node(node) != device_of_node(run[0]):
            steps.append((run, part(run)))
            run = []
        if node not in single:
            run.append(node)
        if run and (node in single or node in ends):
            steps.append((run, part(run)))
            run = []
        if node in single:
            steps.append(([node], single[node]))
    return in_sequence(steps, order)
