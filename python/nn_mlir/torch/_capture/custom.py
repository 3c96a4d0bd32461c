"""A user's `autograd.Function` inside a compiled part, which becomes an `nn.custom_vjp`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch.fx import GraphModule, Node

from .._errors import UnsupportedError
from .._nodes import graphs_of
from .steps import Custom, Parameter, Term
from .tensors import State, Tensor, captured_in
from .trace import Trace

# Follows a graph on some arguments, and gives its results.
Follower: TypeAlias = Callable[[GraphModule, Sequence[Any]], Any]


def _term_of(trace: Trace, gradient: Tensor | None, like: Tensor) -> Term | None:
    """As autograd does, this undoes a broadcast or a promotion."""
    if gradient is None:
        return None
    if gradient.layout.shape != like.layout.shape:
        gradient = trace.call("sum_to_size", (gradient, like.layout.shape), {})
    return trace.tight(trace.read(trace.call("to", (gradient, like.layout.dtype), {})))


def _follow_purely(trace: Trace, follow: Follower, graph: GraphModule, args: Sequence[Any]) -> Any:
    storages = [x.storage for x in captured_in(args) if not x.storage.is_frozen]
    for storage in storages:
        storage.is_frozen = True
    results = follow(graph, args)
    for storage in storages:
        storage.is_frozen = False
    return results


def apply_function(trace: Trace, node: Node, args: Sequence[Any], follow: Follower) -> Any:
    forward, backward = graphs_of(node)
    inputs = [x for x in dict.fromkeys(captured_in(args)) if trace.history_of(trace.read(x))]
    if any(trace.read(x).tangents & trace.live_tangents for x in captured_in(args)):
        raise UnsupportedError("it has no rule for forward mode")
    with torch.no_grad():
        output, saved = _follow_purely(trace, follow, forward, args)
    outputs = list(output) if isinstance(output, tuple | list) else [output]
    constant = node.kwargs.get("non_differentiable_idx", ())
    values = {
        n: x
        for n, x in enumerate(outputs)
        if isinstance(x, Tensor) and x.layout.is_inexact and n not in constant
    }
    if not (inputs and values and torch.is_grad_enabled()):
        return output

    # The backward graph is followed on the parameters of its region.
    bit, draws = trace.new_bit(), trace.draws
    layouts = [x.layout for x in (*inputs, *values.values(), *values.values())]
    terms = trace.add(Parameter([], lanes=bit), layouts).results
    parameters = [trace.new_tensor(State(term)) for term in terms]
    leaves = sum(map(trace.make_leaf, parameters))
    inside = dict(
        zip(
            (*values.values(), *inputs),
            (*parameters[len(inputs) :][: len(values)], *parameters),
            strict=False,
        )
    )
    cotangents = dict(zip(values, parameters[-len(values) :], strict=True))
    given = [
        cotangents.get(n) or (trace.call(torch.zeros_like, (x,), {}) if type(x) is Tensor else None)
        for n, x in enumerate(outputs)
    ]
    for tensor in captured_in(saved):
        tensor.storage.is_saved = True
    kept = [inside.get(x, x) if type(x) is Tensor else x for x in saved]
    found = _follow_purely(trace, follow, backward, [*given, *kept])
    if trace.draws != draws:
        raise UnsupportedError("its backward draws random numbers")
    gradients: dict[Tensor, Tensor] = {}
    for argument, gradient in zip(args, found, strict=False):
        if type(argument) is Tensor and argument in inputs and gradient is not None:
            earlier = gradients.get(argument)
            gradients[argument] = (
                trace.call("add", (earlier, gradient), {}) if earlier else gradient
            )
    yielded = [_term_of(trace, gradients.get(x), x) for x in inputs]
    trace.live_leaves &= ~leaves

    primals = [x.state.term for x in inputs]
    constants = [trace.tight(trace.read(x)._replace(is_loose=True)) for x in values.values()]
    step = Custom([*primals, *constants, *yielded], primals, constants, terms, yielded, bit)
    trace.add(step, [x.layout for x in values.values()]).lanes &= ~bit
    for position, term in zip(values, step.results, strict=True):
        state = trace.derived_state(term, [x.state for x in gradients], records=True)
        outputs[position] = trace.new_tensor(state)
    return tuple(outputs) if isinstance(output, tuple | list) else outputs[0]
