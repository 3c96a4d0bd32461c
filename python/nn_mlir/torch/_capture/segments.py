"""The steps that run a graph: compiled runs of nodes, and single nodes in eager."""

from __future__ import annotations

import dataclasses
import operator
import threading
from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import torch
from torch.fx import Node

from ... import _progress
from .._errors import Fallbacks
from .._internals import tree_leaves
from .._internals.transforms import (
    DUAL_LEVEL_SWITCHES,
    is_in_forward_mode,
    is_under_transform,
    without_transforms,
)
from .._journal import note_compiled, note_cut
from .._nodes import (
    IS_FIXED,
    device_of_node,
    full_name,
    is_reproducible,
    run_node,
    short_name,
    takes_gradients,
)
from .._runtime.targets import target_for
from .outlines import computes_tensors
from .runs import Capture, capture
from .signatures import Signature, Signer, describe_leaf
from .storing import describe_nodes, remembered
from .symbols import given_symbol, substitute
from .tensors import Origin
from .trace import modes_of
from .variants import Variant, has_static_variant
from .walk import Cuts

Values: TypeAlias = dict[Node, Any]
Step: TypeAlias = Callable[[Values], None]

# For how many sets of shapes a segment remembers what to run.
_KEPT_CALLS = 256
# After this many values of a float or a size that is compiled in, ops that take it run in eager.
_MOST_FLOAT_VALUES, _MOST_SIZES = 8, 4

# PyTorch's tracing has state of its own that threads share.
capturing = threading.RLock()
_requires_grad = operator.attrgetter("requires_grad")


def eager_step(node: Node) -> Step:
    if switch := DUAL_LEVEL_SWITCHES.get(short_name(node)):
        return lambda values: values.update({node: switch(**node.kwargs)})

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


@dataclasses.dataclass(frozen=True)
class Options:
    fallbacks: Fallbacks
    winograd: bool
    # Gives the step for a node that stays outside the compiled parts.
    step_for: Callable[[Node, Options], Step]


class Segment:
    """Consecutive nodes. The first call with each signature compiles them, or cuts them up."""

    def __init__(self, nodes: Sequence[Node], order: Mapping[Node, int], options: Options) -> None:
        self._nodes, self._order, self._options = nodes, order, options
        inside = set(nodes)
        operands = (x for node in nodes for x in node.all_input_nodes if x not in inside)
        self._operands = list(dict.fromkeys(operands))
        self._are_fixed = [node.meta.get(IS_FIXED, False) for node in self._operands]
        self._device = next(filter(None, map(device_of_node, nodes)), torch.device("cpu"))
        self._takes_gradients = any(map(takes_gradients, nodes))
        self._calls: OrderedDict[Hashable, tuple[Variant | Cuts, list[int]]] = OrderedDict()
        self._plans: dict[Hashable, list[Variant | Cuts]] = {}
        self._floats: dict[Node, set[float]] = {}
        self._objections: Counter[int] = Counter()
        self._sequences: dict[Hashable, Step] = {}
        self._for_good: Step | None = None

    def __call__(self, values: Values) -> None:
        if self._for_good:
            return self._for_good(values)
        tensors, key = self._read(values)
        if (known := self._calls.get(key)) is None:
            with capturing:
                known = self._calls[key] = self._plan(values, tensors)
                if len(self._calls) > _KEPT_CALLS:
                    self._calls.popitem(last=False)
        plan, sizes = known
        if isinstance(plan, Cuts):
            del tensors
            return self._cut(plan)(values)
        if len(self._nodes) > 1 and plan.writes_to_shared_memory(tensors):
            reason = "it writes to a tensor that another operand may share memory with"
            return self._cut(Cuts(alone=dict.fromkeys(plan.captured.writers, reason)))(values)
        return values.update(plan(self._nodes, tensors, sizes))

    def _context(self) -> Hashable:
        transforms = is_under_transform(), is_in_forward_mode()
        return modes_of(self._device), target_for(self._device), transforms

    def _read(self, values: Values) -> tuple[list[torch.Tensor], Hashable]:
        """Returns the distinct tensors among the operands, and all that compiled code assumes."""
        leaves: list[Any] = []
        key: list[Hashable] = [self._context()]
        for node, is_fixed in zip(self._operands, self._are_fixed, strict=True):
            if is_fixed:
                leaves.append(values[node])
                continue
            own = [value] if isinstance(value := values[node], torch.Tensor) else tree_leaves(value)
            key.append(len(own))
            for leaf in own:
                is_tensor = isinstance(leaf, torch.Tensor)
                key.append(
                    (leaf.shape, leaf.stride(), leaf.dtype) if is_tensor else describe_leaf(leaf)
                )
                leaves += [leaf] * is_tensor
        tensors = list(dict(zip(map(id, leaves), leaves, strict=True)).values())
        if len(tensors) < len(leaves):
            key += map(list(map(id, tensors)).index, map(id, leaves))
        key += map(Origin.of if self._takes_gradients else _requires_grad, tensors)
        return tensors, tuple(key)

    def _origin(self, tensor: torch.Tensor) -> Origin:
        if is_under_transform():
            # A wrapper tells only of its own level.
            is_inexact = tensor.is_floating_point() or tensor.is_complex()
            return Origin.COMPUTED if is_inexact else Origin.CONSTANT
        if self._takes_gradients:
            return Origin.of(tensor)
        return Origin.LEAF if tensor.requires_grad else Origin.CONSTANT

    @cached_property
    def _signer(self) -> Signer:
        return Signer(self._operands)

    @cached_property
    def _names(self) -> Hashable:
        """The same for the static and the dynamic graphs of one function."""
        nodes = list(filter(computes_tensors, self._nodes))
        are_known = all(map(is_reproducible, nodes))
        return tuple(full_name(x) if are_known else x.target for x in nodes)

    @cached_property
    def _description(self) -> str | None:
        return describe_nodes(self._nodes, self._operands)

    def _plan(
        self, values: Values, tensors: Sequence[torch.Tensor]
    ) -> tuple[Variant | Cuts, list[int]]:
        # Whoever pays for f64 wants every digit, and exact ties.
        is_narrow = all(x.dtype != torch.float64 for x in tensors if x.ndim)
        target = target_for(self._device, self._options.winograd and is_narrow)
        context = self._context()
        family = self._names, context, target
        operands = {node: values[node] for node in self._operands}
        transforms = is_under_transform(), is_in_forward_mode()
        described = list(operands.values()), list(map(self._origin, tensors)), transforms
        signature, sizes = self._signer.sign(*described)
        # Code for fixed sizes is faster, so a size that was met before it changed keeps that.
        if (
            has_static_variant(family, tuple(x.shape for x in tensors))
            and signature.has_only_extents
        ):
            signature, sizes = self._signer.sign(*described, is_static=True)
        plans, objectors = self._plans.setdefault((signature, context), []), []
        for plan in plans:
            if isinstance(plan, Cuts) or not (objectors := plan.find_objectors(sizes)):
                return plan, sizes
        if cuts := self._cuts_at_changing_floats(values) or self._cuts_at_objectors(objectors):
            self._for_good = self._cut(cuts)
            return cuts, sizes
        captured = self._capture(operands, signature, sizes)
        if isinstance(captured, Cuts):
            plans.append(captured)
            return captured, sizes
        plans.append(variant := Variant(captured, len(sizes), target, family))
        if variant.is_new_code:
            is_first = sum(map(len, self._plans.values())) == 1
            causes = [self._nodes[position] for position in objectors]
            note_compiled(self._nodes, captured.source.inputs, None if is_first else causes)
        return variant, sizes

    def _capture(self, operands: Values, signature: Signature, sizes: list[int]) -> Capture | Cuts:
        def make() -> Capture | Cuts:
            try:
                with without_transforms():
                    return capture(self._nodes, operands, signature, sizes, self._device)
            finally:
                _progress.pause()

        def fits(stored: Capture | Cuts) -> bool:
            hints = {given_symbol(n): size for n, size in enumerate(sizes)}
            return isinstance(stored, Cuts) or all(substitute(x, hints) for x in stored.guards)

        if self._description is None:
            return make()
        return remembered((self._description, signature, modes_of(self._device)), make, fits)

    def _cuts_at_changing_floats(self, values: Values) -> Cuts:
        for operand in self._operands:
            if isinstance(values[operand], float):
                seen = self._floats.setdefault(operand, set())
                seen.add(values[operand])
                if len(seen) > _MOST_FLOAT_VALUES:
                    reason = "it takes a Python float that keeps changing; pass a tensor"
                    takers = (n for n, node in enumerate(self._nodes) if node in operand.users)
                    return Cuts(dict.fromkeys(takers, reason))
        return Cuts()

    def _cuts_at_objectors(self, objectors: Iterable[int]) -> Cuts:
        self._objections.update(set(objectors))
        reason = "it is compiled only for fixed sizes, and those keep changing"
        return Cuts({n: reason for n, count in self._objections.items() if count >= _MOST_SIZES})

    def _cut(self, cuts: Cuts) -> Step:
        key, nodes = tuple(map(frozenset, vars(cuts).values())), self._nodes
        if key not in self._sequences:
            for position, reason in cuts.fallbacks.items():
                self._options.fallbacks.report(nodes[position], reason)
            for position, reason in (cuts.eager | cuts.alone | cuts.last).items():
                note_cut(nodes[position], reason)
            single = {nodes[n]: self._part([nodes[n]]) for n in cuts.alone}
            single |= {
                nodes[n]: self._options.step_for(nodes[n], self._options)
                for n in cuts.fallbacks | cuts.eager
            }
            last = [nodes[position] for position in cuts.last]
            self._sequences[key] = schedule(nodes, single, last, self._part, self._order)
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
    device = None
    for node in nodes:
        if node not in single:
            own = device_of_node(node)
            if run and own and device and own != device:
                steps.append((run, part(run)))
                run = []
            device = own or (device if run else None)
            run.append(node)
        if run and (node in single or node in ends):
            steps.append((run, part(run)))
            run = []
        if node in single:
            steps.append(([node], single[node]))
    return in_sequence(steps, order)
