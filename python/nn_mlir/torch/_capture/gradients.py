"""`torch.autograd.grad` inside a compiled part, which becomes an `nn.vjp`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._errors import UnsupportedError
from .layouts import Layout
from .steps import Derivative
from .tensors import Origin, Tensor
from .trace import Trace

# Maps a function over the first axis of some tensors.
Map = Callable[[Callable[[Sequence[Tensor]], list[Tensor]], Sequence[Any]], list[Tensor]]


def _listed(tensors: Any) -> list[Any]:
    if isinstance(tensors, tuple | list):
        return list(tensors)
    if not isinstance(tensors, Tensor):
        raise UnsupportedError(f"it takes a {type(tensors).__name__}")
    return [tensors]


def pull_back(
    trace: Trace,
    outputs: Sequence[Tensor],
    inputs: Sequence[Tensor],
    cotangents: Sequence[Tensor | None],
    create_graph: bool,
) -> list[Tensor]:
    """A cotangent of None is ones."""
    seeds = []
    for output, cotangent in zip(outputs, cotangents, strict=True):
        if cotangent is None:
            if any(extent != 1 for extent in output.layout.shape):
                raise UnsupportedError("an output that is not a scalar has no cotangent")
            cotangent = trace.call(torch.ones_like, (output,), {})
        if cotangent.layout.shape != output.layout.shape:
            # This finds out whether the symbols are equal.
            trace.call(torch.stack, ([cotangent, output],), {})
        seeds.append(trace.read(trace.call("to", (cotangent, output.layout.dtype), {})))
    values = list(map(trace.read, outputs))
    primals = {x: trace.read(x).term for x in inputs}
    is_recorded = create_graph and any(map(trace.history_of, (*values, *seeds)))
    terms = [x.term for x in values], list(primals.values())
    given = [trace.tight(x) if is_recorded else x.term for x in seeds]
    step = trace.add(
        Derivative([*terms[0], *terms[1], *given], *terms, given),
        [Layout.dense(x.layout.shape, x.layout) for x in primals],
    )
    gradients = {
        x: trace.new_tensor(trace.derived_state(term, [*values, *seeds], create_graph))
        for x, term in zip(primals, step.results, strict=True)
    }
    return [gradients[x] for x in inputs]


@dataclass
class GradCall:
    """The arguments of `torch.autograd.grad`."""

    outputs: Any
    inputs: Any
    grad_outputs: Any = None
    retain_graph: bool | None = None
    create_graph: bool = False
    only_inputs: bool = True
    allow_unused: bool | None = None
    is_grads_batched: bool = False
    materialize_grads: bool = False

    def run(self, trace: Trace, example: Sequence[Any], vmap: Map) -> tuple[Tensor | None, ...]:
        """`example` is what the call gave Dynamo, which has None for an unused input."""
        outputs, inputs = _listed(self.outputs), _listed(self.inputs)
        are_plain = all(
            isinstance(x, Tensor) and trace.history_of(trace.read(x)) for x in (*outputs, *inputs)
        )
        if not (are_plain and outputs and inputs):
            raise UnsupportedError("it is not a plain call")
        _check_paths(trace, outputs, inputs)
        given = self.grad_outputs
        cotangents = [None] * len(outputs) if given is None else _listed(given)
        used = [x for x, gradient in zip(inputs, example, strict=True) if gradient is not None]

        def pull(seeds: Sequence[Tensor | None]) -> list[Tensor]:
            return pull_back(trace, outputs, used, seeds, self.create_graph) if used else []

        if self.is_grads_batched and not all(cotangents):
            raise UnsupportedError("it is batched, but an output has no cotangents")
        gradients = vmap(pull, cotangents) if self.is_grads_batched else pull(cotangents)
        return tuple(map(dict(zip(used, gradients, strict=True)).get, inputs))


def _check_paths(trace: Trace, outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> None:
    """Raises if a part of a gradient could flow through what came before the trace's inputs."""
    asked = {n for n, x in enumerate(trace.inputs) if x in inputs}
    reached = 0
    for output in outputs:
        reached |= output.state.history.reach if output.state.history else 0
    for position, origin in enumerate(trace.origins if asked else ()):
        leads_outside = origin is not Origin.LEAF and reached >> position & 1
        if leads_outside and (asked - {position} or origin is Origin.WATCHED):
            raise UnsupportedError("its gradient flows through an earlier part")
    if any(trace.inputs[position].storage.writers for position in asked):
        raise UnsupportedError("it differentiates by a tensor that has been changed")


def require_grad(trace: Trace, tensor: Tensor, requires_grad: bool = True) -> Tensor:
    if requires_grad and trace.history_of(trace.read(tensor)):
        return tensor
    if not tensor.producer or not requires_grad:
        raise UnsupportedError("it changes a tensor from outside")
    trace.leaf_makers[trace.make_leaf(tensor)] = trace.node
    # Taking it again from its base would lose the leaf.
    tensor.storage.has_hidden_alias |= bool(tensor.view)
    return tensor
