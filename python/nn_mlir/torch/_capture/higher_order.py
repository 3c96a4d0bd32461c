"""The nodes that hold graphs of their own, and say how those are differentiated.

PyTorch's autograd keeps that job. The graphs inside are compiled as any other is.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
import torch.utils.checkpoint
from torch.fx import GraphModule, Node

from .._internals import set_grad_enabled
from .._nodes import graphs_of, is_custom_function, run_node, short_name
from .segments import Step, Values

Compiler: TypeAlias = Callable[[GraphModule], Callable[..., Any]]


def _follow_grad_mode(backward: GraphModule) -> None:
    """Dynamo traces a backward with gradients off, which would lose its own derivative."""
    for node in backward.graph.find_nodes(op="call_function", target=set_grad_enabled):
        backward.graph.erase_node(node)


def _custom_function(node: Node, compile: Compiler) -> Step:
    """A user's `autograd.Function` that cannot be inside a part.

    PyTorch's own way to run this node keeps the saved tensors out of autograd's sight, so a second
    derivative would miss the saved results.
    """
    graphs = graphs_of(node)
    _follow_grad_mode(graphs[1])
    run_forward, run_backward = map(compile, graphs)
    checked = node.kwargs["saved_for_backward_idx"]

    def selected(output: Any, option: str) -> list[Any]:
        outputs = output if isinstance(output, tuple | list) else [output]
        return [outputs[position] for position in node.kwargs.get(option, ())]

    class CustomFunction(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *args: Any) -> Any:
            output, saved = run_forward(*args)
            ctx.mark_dirty(*selected(output, "dirty_idx"))
            ctx.mark_non_differentiable(*selected(output, "non_differentiable_idx"))
            ctx.save_for_backward(*(saved[position] for position in checked))
            ctx.attributes = {n: x for n, x in enumerate(saved) if n not in checked}
            return output

        @staticmethod
        @torch.compiler.disable
        def backward(ctx: Any, *cotangents: Any) -> Any:
            saved = {**ctx.attributes, **dict(zip(checked, ctx.saved_tensors, strict=True))}
            return tuple(run_backward(*cotangents, *(saved[n] for n in sorted(saved))))

    return _calling(node, CustomFunction.apply, node.args[2:])


def _checkpoint(node: Node, compile: Compiler) -> Step:
    body = compile(run_node(node.args[0], {}))

    def call(*args: Any) -> Any:
        # Dynamo has made arguments of the buffers too, which the body may change. Checkpoint
        # forbids that for those it is given.
        given = {n: x for n, x in enumerate(args) if getattr(x, "requires_grad", False)}
        others = [None if n in given else x for n, x in enumerate(args)]

        def with_others(*tensors: torch.Tensor) -> Any:
            remaining = iter(tensors)
            return body(*(next(remaining) if n in positions else x for n, x in enumerate(others)))

        positions = set(given)
        # An early stop would come before the body's writes, which eager makes again.
        return torch.utils.checkpoint.checkpoint(
            with_others, *given.values(), use_reentrant=False, early_stop=False
        )

    return _calling(node, call, node.args[1:])


def _calling(node: Node, function: Callable[..., Any], args: Sequence[Any]) -> Step:
    def step(values: Values) -> None:
        values[node] = function(*torch.fx.map_arg(args, values.__getitem__))

    return step


def is_checkpoint(node: Node) -> bool:
    return short_name(node) == "tag_activation_checkpoint"


def inline_checkpoints(module: GraphModule) -> None:
    """Puts the nodes of each checkpoint's body in its place."""
    graph = module.graph
    for node in filter(is_checkpoint, list(graph.nodes)):
        body = run_node(node.args[0], {})
        inline_checkpoints(body)
        copies = dict(zip(body.graph.find_nodes(op="placeholder"), node.args[1:], strict=True))
        with graph.inserting_before(node):
            results = graph.graph_copy(body.graph, copies)
        for attribute in body.graph.find_nodes(op="get_attr"):
            copies[attribute].target = f"{node.args[0].target}.{attribute.target}"
        for user in list(node.users):
            user.replace_all_uses_with(results[user.args[1]])
            graph.erase_node(user)
        graph.erase_node(node)


def higher_order_step(node: Node, compile: Compiler) -> Step | None:
    if is_custom_function(node):
        return _custom_function(node, compile)
    return _checkpoint(node, compile) if is_checkpoint(node) else None
