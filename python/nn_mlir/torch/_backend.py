"""The entry point that `torch.compile` calls, and the cuts that need no shapes to be found."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ._capture.higher_order import higher_order_step
from ._capture.scalars import hoist_numbers
from ._capture.segments import Options, Segment, Step, Values, eager_step, in_sequence, schedule
from ._capture.untraceable import keep_untraceable_functions_whole
from ._errors import Fallbacks
from ._internals import (
    FakeTensor,
    HigherOrderOperator,
    allow_requires_grad,
    is_under_transform,
    log_api_usage,
)
from ._lowerings.registry import aten
from ._nodes import (
    example_of,
    is_for_autograd,
    is_whole_function,
    mark_visible,
    observes_gradients,
    short_name,
    tensors_in,
)
from ._runtime.targets import spans_devices
from ._runtime.tensors import why_foreign

_AUTOGRAD_BOOKKEEPING = ("_get_data_attr", "accumulate_grad_", "detach_")


def _is_bookkeeping(node: Node) -> bool:
    """Such a node computes nothing: it sets a mode, or changes how a tensor is seen."""
    name = short_name(node)
    if is_for_autograd(node):
        return False
    if name in _AUTOGRAD_BOOKKEEPING or observes_gradients(node):
        return True
    if name.endswith("_") and not name.endswith("__") and hasattr(aten, name):
        packet = getattr(aten, name)
        return torch.Tag.inplace_view in getattr(packet, packet.overloads()[0]).tags
    examples = [example_of(operand) for operand in node.all_input_nodes]
    return example_of(node) is None and not tensors_in(examples)


def _moves_between_devices(node: Node) -> bool:
    operands = tensors_in([example_of(operand) for operand in node.all_input_nodes])
    return spans_devices(operands, tensors_in(example_of(node)))


def _why_eager(node: Node) -> str | None:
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


def _transformed(nodes: Sequence[Node]) -> Iterator[tuple[Node, Node]]:
    """Yields the nodes under `torch.func` or forward mode, each with the one that began that."""
    opened: list[Node] = []
    for node in nodes:
        name = short_name(node)
        if name.endswith("_increment_nesting") or name == "_enter_dual_level":
            opened.append(node)
        if opened:
            yield node, opened[0]
        if name.endswith("_decrement_nesting") or name == "_exit_dual_level":
            opened.pop()


def _erase_idle_nodes(graph: torch.fx.Graph) -> None:
    """These have no effect here, but would each cut a part in two."""
    # Slicing a ModuleList leaves the first. The second matters only under a transform.
    targets = [log_api_usage]
    if not any(_transformed(graph.nodes)) and not is_under_transform():
        targets.append(allow_requires_grad)
    for target in targets:
        for node in graph.find_nodes(op="call_function", target=target):
            graph.erase_node(node)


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


def _compile(module: GraphModule, options: Options) -> Callable[..., Any]:
    graph = module.graph
    _erase_idle_nodes(graph)
    mark_visible(graph)
    single: dict[Node, Step] = {node: eager_step(node) for node in hoist_numbers(graph)}
    placeholders, output = graph.find_nodes(op="placeholder"), graph.output_node()
    body = [node for node in graph.nodes if node.op not in ("placeholder", "output")]
    order = {node: position for position, node in enumerate(graph.nodes)}
    refusals: list[tuple[Node, str]] = []
    for node, opening in _transformed(body):
        single[node] = eager_step(node)
        if node is opening:
            refusals.append((node, "it begins a function transform"))
    for node in body:
        if node in single:
            continue
        if step := higher_order_step(node, functools.partial(_compile, options=options)):
            single[node] = step
        elif _is_bookkeeping(node):
            single[node] = eager_step(node)
        elif reason := _why_eager(node):
            single[node] = eager_step(node)
            refusals.append((node, reason))
        elif _moves_between_devices(node):
            single[node] = eager_step(node)
    run = schedule(body, single, (), lambda nodes: Segment(nodes, order, options), order)
    in_eager = in_sequence((([node], eager_step(node)) for node in body), order)

    @torch.compiler.disable
    def call(*args: Any) -> Any:
        # Here an error reaches the user as it is, and not wrapped in one of Dynamo's.
        for refusal in refusals:
            options.fallbacks.report(*refusal)
        values = dict(zip(placeholders, args, strict=True))
        with _restoring_modes(values):
            if body and is_under_transform():
                options.fallbacks.report(body[-1], "its graph is called under a function transform")
                in_eager(values)
            else:
                run(values)
        return torch.fx.map_arg(output.args[0], values.__getitem__)

    return call  # type: ignore[no-any-return]


def read_options(options: Mapping[str, Any]) -> Options:
    if unknown := options.keys() - {"strict", "winograd"}:
        raise ValueError(
            f"the nn_mlir backend has no option {min(unknown)!r}, only 'strict' and 'winograd'"
        )
    return Options(Fallbacks(bool(options.get("strict"))), bool(options.get("winograd")))


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """Compiles a graph of Dynamo's, at its first call with each set of shapes.

    With `options={"strict": True}`, an op that would run in eager is an `UnsupportedError`.
    With `{"winograd": True}`, the CPU convolves with fewer products, which round differently.
    """
    if mode is not None:
        raise ValueError(f"the nn_mlir backend has no mode {mode!r}")
    chosen = read_options(options or {})
    keep_untraceable_functions_whole()
    return _compile(module, chosen)
