"""Turns a run of Dynamo's nodes into a computation, or finds where it must be cut."""

from __future__ import annotations

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.proxy_tensor import make_fx

from ..._tracing import ir
from ..._transforms.signatures import Input, declare_inputs
from .._errors import UnsupportedError
from .._internals import FakeTensorMode, schema_of, storage_of, unwrap, without_dispatch_modes
from .._lowerings.registry import aten, decompositions
from .._nodes import IS_VISIBLE, tensors_in
from .._runtime.calls import Target
from .._runtime.computation import Computation, Lifetimes
from .._runtime.tensors import TensorType, numpy_dtype
from .exports import Exports, plan_exports
from .fake_trace import FakeTensorTrace, Origin, edges_behind, functionalized
from .translation import Translation, number_draws


@dataclass
class Cuts:
    # With the reason for each.
    eager: dict[Node, str] = field(default_factory=dict)
    # Each is compiled by itself.
    alone: set[Node] = field(default_factory=set)
    # Each ends a part.
    last: set[Node] = field(default_factory=set)


@dataclass
class Capture:
    """The computation takes the tensors, and then a vector of `draws` seeds unless that is 0.

    It returns what `exports` needs, and then the new values of the `written` inputs.
    """

    computation: Computation
    draws: int
    exports: Exports
    # From the position of an input to whether eager counts the write as a new version.
    written: dict[int, bool]
    writers: set[Node]


@contextlib.contextmanager
def _apart_from_the_caller(save: Callable[[torch.Tensor], None]) -> Iterator[None]:
    """Keeps the grad mode and autocast, and hides the fake tensors from the caller's hooks."""
    records = torch.is_grad_enabled()
    with (
        without_dispatch_modes(),
        torch.inference_mode(False),
        torch.set_grad_enabled(records),
        torch.autograd.graph.saved_tensors_hooks(save, lambda x: x),
    ):
        yield


def _outputs_used_by_other_outputs(
    fake_trace: FakeTensorTrace, nodes: Sequence[Node], computed: Sequence[Any]
) -> set[Node]:
    """Finds the values that the caller sees and that other results are computed from.

    A gradient with respect to one would miss every path that stays inside the compiled part.
    """
    inside = set(nodes)
    visible = [x for n, x in enumerate(fake_trace.inputs) if fake_trace.is_written(n)]
    for node in nodes:
        if node.meta.get(IS_VISIBLE) and not inside.issuperset(node.users):
            visible += tensors_in(fake_trace.values[node])
    behind = edges_behind(computed)
    order = {node: position for position, node in enumerate(nodes)}
    last = set()
    for tensor in visible:
        makers = [
            fake_trace.producers.get(id(tensor)),
            *fake_trace.writers.get(storage_of(tensor), ()),
        ]
        if (tensor.grad_fn, tensor.output_nr) in behind and any(makers):
            last.add(max(filter(None, makers), key=order.__getitem__))
    return last - {nodes[-1]}


def _separate_losses(fake_trace: FakeTensorTrace, nodes: Sequence[Node]) -> set[Node]:
    """Finds scalars that share no history with the next one, so that each has its own backward."""
    inside = set(nodes)
    losses = [
        (node, edges_behind([value], fake_trace.sources))
        for node in nodes
        if node.meta.get(IS_VISIBLE) and isinstance(value := fake_trace.values[node], torch.Tensor)
        if value.requires_grad and value.ndim == 0 and not inside.issuperset(node.users)
    ]
    pairs = itertools.pairwise(losses)
    return {
        node for (node, history), (_, next_history) in pairs if history.isdisjoint(next_history)
    }


def _has_effects(node: Node) -> bool:
    """Such an op stays in the graph though nothing reads its results."""
    op = node.target
    if node.op != "call_function" or op is operator.getitem:
        return node.op in ("placeholder", "output")
    if getattr(op, "namespace", None) not in ("aten", "prims"):
        return True
    return bool(schema_of(op).is_mutable or not schema_of(op).returns)


def _statistics(graph: torch.fx.Graph) -> set[int]:
    """The inputs that a batch norm reads in eval mode, and would change unseen in train mode."""
    op = aten._native_batch_norm_legit_no_training.default
    read = {x for node in graph.find_nodes(op="call_function", target=op) for x in node.args[3:5]}
    return {n for n, node in enumerate(graph.find_nodes(op="placeholder")) if node in read}


def _refusals(translation: Translation, inputs: Sequence[TensorType]) -> dict[Node, str]:
    refusals: dict[Node, str] = {}
    with ir.tracing(ir.Trace()):
        types = [Input(type.shape, numpy_dtype(type.dtype), False, "") for type in inputs]
        translation.run(declare_inputs(types), refusals)
    return refusals


def capture(
    nodes: Sequence[Node],
    tensors: Sequence[torch.Tensor],
    bind: Callable[[Sequence[torch.Tensor]], dict[Node, Any]],
    target: Target,
) -> Capture | Cuts:
    """`bind` gives the values of the nodes' operands, with stand-ins for the distinct `tensors`."""
    cuts, inside = Cuts(), set(nodes)
    exports, written, writers = Exports(), {}, set()
    outputs: list[TensorType] = []
    reaches: list[frozenset[int]] = []
    # The storages that eager saves for its backward pass.
    saved: set[int] = set()
    unsaved: set[int] = set()

    origins = [Origin.of(x) if torch.is_grad_enabled() else Origin.CONSTANT for x in tensors]

    def save(tensor: torch.Tensor) -> None:
        saved.add(storage_of(tensor))

    def run_on_fakes(*fakes: torch.Tensor) -> list[torch.Tensor]:
        nonlocal exports
        with functionalized():
            fake_trace = FakeTensorTrace(fakes, origins)
            fake_trace.values.update(bind(fake_trace.inputs))
            for node in nodes:
                try:
                    fake_trace.run(node)
                except UnsupportedError as error:
                    cuts.eager[node] = error.message
                    return []
            leaving = [node for node in nodes if not inside.issuperset(node.users)]
            if needed := fake_trace.leaves_needed_by(leaving):
                cuts.eager = dict.fromkeys(needed, "autograd needs its result later")
                return []
            exports, computed = plan_exports(fake_trace, leaving)
            for position, tensor in enumerate(fake_trace.inputs):
                if fake_trace.is_written(position):
                    written[position] = fake_trace.has_new_version(position)
                    writers.update(fake_trace.writers[storage_of(tensor)])
                    computed.append(tensor)
                if storage_of(tensor) not in saved:
                    unsaved.add(position)
            if len(nodes) > 1:
                cuts.alone = fake_trace.hidden_writers
                cuts.last = _outputs_used_by_other_outputs(
                    fake_trace, nodes, computed
                ) | _separate_losses(fake_trace, nodes)
            outputs.extend(map(TensorType.of, computed))
            for bits in map(fake_trace.reach, computed):
                reaches.append(frozenset(n for n in range(len(fakes)) if bits >> n & 1))
            results = list(map(unwrap, computed))
            fake_trace.attribute(nodes[-1])
            return results

    with _apart_from_the_caller(save), FakeTensorMode():
        fakes = [
            torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device)
            for x in tensors
        ]
        module = make_fx(run_on_fakes, decompositions())(*fakes)
    if cuts.eager:
        return cuts
    # Also those whose results go unused, which depends on where the graph is cut.
    draws = number_draws(module.graph)
    module.graph.eliminate_dead_code(_has_effects)
    translation = Translation(module)
    inputs = [*map(TensorType.of, tensors), *[TensorType((draws,), torch.int64)] * bool(draws)]
    cuts.eager = _refusals(translation, inputs)
    if cuts.eager or cuts.alone or cuts.last:
        return cuts
    transient = unsaved.union(written, _statistics(module.graph))
    volatile = tuple(n for n in range(len(tensors)) if n not in transient)
    lifetimes = Lifetimes(volatile, tuple(sorted(transient)))
    computation = Computation.trace(translation, inputs, outputs, reaches, lifetimes, target)
    return Capture(computation, draws, exports, written, writers)
