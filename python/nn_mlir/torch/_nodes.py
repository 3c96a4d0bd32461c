"""Reading and running the nodes of Dynamo's graphs."""

import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch.fx import Node

from ._internals import has_storage, storage_of, tree_leaves

IS_VISIBLE = "nn_mlir.is_visible"


def run_node(node: Node, values: Mapping[Node, Any]) -> Any:
    args, kwargs = torch.fx.map_arg((node.args, node.kwargs), values.__getitem__)
    if node.op == "call_function":
        return node.target(*args, **kwargs)
    if node.op == "call_method":
        return getattr(args[0], node.target)(*args[1:], **kwargs)
    attribute = operator.attrgetter(node.target)(node.graph.owning_module)
    return attribute if node.op == "get_attr" else attribute(*args, **kwargs)


def tensors_in(value: Any) -> list[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        return [value]
    return [leaf for leaf in tree_leaves(value) if isinstance(leaf, torch.Tensor)]


def example_of(node: Node) -> Any:
    """The value that Dynamo traced with, whose tensors are fake and whose sizes may be symbols."""
    return node.meta.get("example_value")


def device_of_node(node: Node) -> torch.device:
    """That of its results, or else of its operands."""
    examples = tensors_in([example_of(x) for x in (node, *node.all_input_nodes)])
    return next((x.device for x in examples if not x.is_cpu), torch.device("cpu"))


def takes_gradients(node: Node) -> bool:
    return node.target is torch.autograd.grad


def makes_leaf(node: Node) -> bool:
    return (node.op, node.target) == ("call_method", "requires_grad_")


def is_for_autograd(node: Node) -> bool:
    """Such a node is compiled where that is possible. In eager it is no fallback: it runs parts."""
    return takes_gradients(node) or makes_leaf(node)


def short_name(node: Node) -> str:
    return str(getattr(node.target, "__name__", node.target))


def is_whole_function(node: Node) -> bool:
    """Whether the node applies an `autograd.Function` that Dynamo has not looked into."""
    return short_name(node) == "trampoline_autograd_apply"


def observes_gradients(node: Node) -> bool:
    """Whether the gradient of one of the node's operands may be asked for."""
    return node.op == "output" or short_name(node) in (
        "backward",
        "grad",
        "register_hook",
        "retain_grad",
    )


def mark_visible(graph: torch.fx.Graph) -> None:
    """Marks the nodes whose gradients may be asked for, perhaps through an alias made later."""

    def storages(node: Node) -> set[int]:
        return {storage_of(x) for x in tensors_in(example_of(node)) if has_storage(x)}

    observed = [node for node in graph.nodes if any(map(observes_gradients, node.users))]
    memory = set().union(*map(storages, observed))
    for node in graph.nodes:
        node.meta[IS_VISIBLE] = not memory.isdisjoint(storages(node))
    for node in observed:
        node.meta[IS_VISIBLE] = True
