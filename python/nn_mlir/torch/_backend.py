"""The entry point that `torch.compile` calls, and the cuts that need no shapes to be found."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ._capture.higher_order import higher_order_step, is_checkpoint
from ._capture.scalars import erase_idle_numbers, hoist_numbers
from ._capture.segments import Options, Segment, Step, Values, eager_step, schedule
from ._capture.trace import forget_summaries
from ._capture.untraceable import keep_untraceable_functions_whole
from ._capture.variants import forget_variants
from ._capture.walk import is_followed
from ._errors import Fallbacks
from ._internals import FakeTensor, HigherOrderOperator, log_api_usage
from ._internals.dynamo import adapt_to, restore_source_lines
from ._journal import DynamoListener, note_cut
from ._lowerings.registry import aten
from ._nodes import (
    example_of,
    is_custom_function,
    is_for_autograd,
    is_whole_function,
    makes_leaf,
    mark_fixed,
    mark_visible,
    observes_gradients,
    run_node,
    short_name,
    tensors_in,
)
from ._runtime.targets import spans_devices
from ._runtime.tensors import why_foreign
from ._stand_ins import stand_in_for

BOOKKEEPING = "it changes what PyTorch knows of a tensor or a mode"
_AUTOGRAD_BOOKKEEPING = ("_get_data_attr", "accumulate_grad_", "detach_")


def is_bookkeeping(node: Node) -> bool:
    """Such a node computes nothing: it sets a mode, or changes how a tensor is seen."""
    name = short_name(node)
    if is_for_autograd(node) or is_followed(node):
        return False
    if name in _AUTOGRAD_BOOKKEEPING or observes_gradients(node):
        return True
    if name.endswith("_") and not name.endswith("__") and hasattr(aten, name):
        packet = getattr(aten, name)
        return torch.Tag.inplace_view in getattr(packet, packet.overloads()[0]).tags
    examples = [example_of(operand) for operand in node.all_input_nodes]
    return example_of(node) is None and not tensors_in(examples) and not node.users


def _moves_between_devices(node: Node) -> bool:
    operands = tensors_in([example_of(operand) for operand in node.all_input_nodes])
    return spans_devices(operands, tensors_in(example_of(node)))


def why_eager(node: Node) -> str | None:
    if isinstance(node.target, HigherOrderOperator) or node.op == "call_module":
        return "it holds a graph of its own"
    if is_whole_function(node):
        return "its backward cannot be traced faithfully"
    for tensor in tensors_in([example_of(x) for x in (node, *node.all_input_nodes)]):
        if type(tensor) not in (FakeTensor, torch.Tensor, torch.nn.Parameter):
            return f"a tensor is a {type(tensor).__name__}"
        if reason := why_foreign(tensor):
            return reason
    return None


def _hoist_leaves(graph: torch.fx.Graph) -> set[Node]:
    """An input that is told to require a gradient before anything reads it can be told first."""
    order = {node: position for position, node in enumerate(graph.nodes)}
    hoisted = set()
    for node in filter(makes_leaf, list(graph.nodes)):
        tensor = node.args[0]
        if tensor.op == "placeholder" and min(tensor.users, key=order.__getitem__) is node:
            first = next(x for x in graph.nodes if x.op != "placeholder")
            if first is not node:
                first.prepend(node)
            hoisted.add(node)
    return hoisted


@contextlib.contextmanager
def _restoring_modes(values: Values) -> Iterator[None]:
    """A graph's `with` blocks are plain calls, so an error would leave them open."""
    records = torch.is_grad_enabled()
    try:
        yield
    except BaseException:
        for value in reversed(values.values()):
            if isinstance(value, torch.autocast | torch.inference_mode):
                value.__exit__(None, None, None)
        torch.set_grad_enabled(records)
        raise


def _step_for(node: Node, options: Options) -> Step:
    return higher_order_step(node, functools.partial(_compile, options=options)) or eager_step(node)


def erase_idle_nodes(graph: torch.fx.Graph) -> None:
    # Slicing a ModuleList leaves these, which would each cut a part in two.
    for node in graph.find_nodes(op="call_function", target=log_api_usage):
        graph.erase_node(node)
    erase_idle_numbers(graph)


def _compile(module: GraphModule, options: Options) -> Callable[..., Any]:
    graph = module.graph
    erase_idle_nodes(graph)
    mark_visible(graph)
    single = {node: eager_step(node) for node in _hoist_leaves(graph) | hoist_numbers(graph)}
    placeholders, output = graph.find_nodes(op="placeholder"), graph.output_node()
    body = [node for node in graph.nodes if node.op.startswith("call")]
    attributes = {node: run_node(node, {}) for node in graph.find_nodes(op="get_attr")}
    order = {node: position for position, node in enumerate(graph.nodes)}
    refusals: list[tuple[Node, str]] = []
    for node in body:
        if node in single or is_custom_function(node):
            continue
        if is_checkpoint(node):
            single[node] = _step_for(node, options)
            note_cut(node, "it has a backward pass of its own, and is compiled apart")
        elif is_bookkeeping(node):
            single[node] = eager_step(node)
            note_cut(node, BOOKKEEPING)
        elif reason := why_eager(node):
            single[node] = eager_step(node)
            refusals.append((node, reason))
        elif _moves_between_devices(node):
            single[node] = eager_step(node)
            note_cut(node, "it moves a tensor to another device")
    run = schedule(body, single, (), lambda nodes: Segment(nodes, order, options), order)

    @torch.compiler.disable
    def call(*args: Any) -> Any:
        # Here an error reaches the user as it is, and not wrapped in one of Dynamo's.
        for refusal in refusals:
            options.fallbacks.report(*refusal)
        values = attributes | dict(zip(placeholders, args, strict=True))
        with _restoring_modes(values):
            run(values)
        return torch.fx.map_arg(output.args[0], values.__getitem__)

    return call  # type: ignore[no-any-return]


def read_options(options: Mapping[str, Any]) -> Options:
    if unknown := options.keys() - {"strict", "winograd"}:
        raise ValueError(
            f"the nn_mlir backend has no option {min(unknown)!r}, only 'strict' and 'winograd'"
        )
    return Options(Fallbacks(bool(options.get("strict"))), bool(options.get("winograd")), _step_for)


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """Compiles a graph of Dynamo's at its first call.

    With `options={"strict": True}`, an op that would run in eager is an `UnsupportedError`.
    With `{"winograd": True}`, the CPU convolves with fewer products, which round differently.
    """
    if mode is not None:
        raise ValueError(f"the nn_mlir backend has no mode {mode!r}")
    chosen = read_options(options or {})
    keep_untraceable_functions_whole()
    restore_source_lines(module.graph)
    mark_fixed(module.graph)
    return _compile(module, chosen)


def whole_step_backend(
    module: GraphModule, example_inputs: Sequence[Any], **settings: Any
) -> Callable[..., Any]:
    """For this one, Dynamo goes on through `autograd.grad` and sizes that depend on data."""
    return backend(module, example_inputs, **settings)


class GraphCall(Exception):  # noqa: N818
    """Its arguments are a graph of Dynamo's, and the values that were about to be passed to it."""


def export_backend(module: GraphModule, example_inputs: Sequence[Any]) -> Callable[..., Any]:
    """Hands the graph out before anything has run, so that an export changes no state."""
    keep_untraceable_functions_whole()
    restore_source_lines(module.graph)

    @torch.compiler.disable
    def call(*args: Any) -> Any:
        raise GraphCall(module, args)

    return call  # type: ignore[no-any-return]


def _reset() -> None:
    forget_summaries()
    forget_variants()


# `torch.compiler.reset` calls these.
backend.reset = whole_step_backend.reset = _reset  # type: ignore[attr-defined]
adapt_to(
    {backend: False, whole_step_backend: True, export_backend: True}, DynamoListener(), stand_in_for
)
