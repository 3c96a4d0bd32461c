"""Reading and running the nodes of Dynamo's graphs."""

import operator
from collections.abc import Mapping
from typing import Any

import torch
from torch.fx import Node

from ._internals import FakeTensor, OpOverloadPacket, has_storage, storage_of, tree_leaves
from ._internals.transforms import is_wrapped

IS_VISIBLE = "nn_mlir.is_visible"
IS_FIXED = "nn_mlir.is_fixed"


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


def device_of_node(node: Node) -> torch.device | None:
    """That of its results, or else of its operands. None if it has no tensors."""
    if "nn_mlir.device" not in node.meta:
        examples = [y for x in (node, *node.all_input_nodes) for y in tensors_in(example_of(x))]
        placed = [x for x in examples if not x.is_cpu] or examples
        node.meta["nn_mlir.device"] = placed[0].device if placed else None
    device: torch.device | None = node.meta["nn_mlir.device"]
    return device


def takes_gradients(node: Node) -> bool:
    return node.target is torch.autograd.grad


def makes_leaf(node: Node) -> bool:
    return (node.op, node.target) == ("call_method", "requires_grad_")


def is_for_autograd(node: Node) -> bool:
    """Such a node is compiled where that is possible. In eager it is no fallback: it runs parts."""
    return takes_gradients(node) or makes_leaf(node)


def short_name(node: Node) -> str:
    return str(getattr(node.target, "__name__", node.target)).removesuffix(".default")


def full_name(node: Node) -> str:
    target = node.target
    if isinstance(target, str) or hasattr(target, "overloadpacket"):
        return str(target)
    return f"{getattr(target, '__module__', '')}.{short_name(node)}"


def is_pytorchs(target: Any) -> bool:
    """Whether it is the name of a method, or a function that only a new PyTorch would change."""
    if isinstance(target, str):
        return True
    if isinstance(target, OpOverloadPacket) or hasattr(target, "overloadpacket"):
        return str(target).startswith("aten.")
    module = getattr(target, "__module__", None) or ""
    is_own = module.partition(".")[0] in ("torch", "_operator", "math", "builtins")
    return (is_own and "<locals>" not in getattr(target, "__qualname__", "")) or _is_dispatcher(
        target
    )


def is_reproducible(node: Node) -> bool:
    """Whether its names and arguments tell all that it does, in any process."""
    if not is_custom_function(node):
        return is_pytorchs(node.target)
    return all(is_reproducible(x) for graph in graphs_of(node) for x in graph.graph.nodes)


def _is_dispatcher(target: Any) -> bool:
    """As `max_pool2d` is, which chooses between two functions by a flag."""
    return "boolean_dispatch" in getattr(target, "__qualname__", "")


def is_custom_function(node: Node) -> bool:
    """Whether the node applies an `autograd.Function`, and takes its two graphs first."""
    return short_name(node) == "autograd_function_apply"


def graphs_of(node: Node) -> list[torch.fx.GraphModule]:
    return [run_node(graph, {}) for graph in node.args[:2]] if is_custom_function(node) else []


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


def mark_fixed(graph: torch.fx.Graph) -> None:
    """Marks the inputs whose type and strides Dynamo checks before each call."""
    for node in graph.find_nodes(op="placeholder"):
        if type(example := example_of(node)) is FakeTensor and example.layout == torch.strided:
            node.meta[IS_FIXED] = all(type(x) is int for x in (*example.shape, *example.stride()))


def mark_visible(graph: torch.fx.Graph) -> None:
    """Marks the nodes whose gradients may be asked for, perhaps through an alias made later."""

    def storages(node: Node) -> set[int]:
        return {
            storage_of(x)
            for x in tensors_in(example_of(node))
            if has_storage(x) and not is_wrapped(x)
        }

    observed = [node for node in graph.nodes if any(map(observes_gradients, node.users))]
    memory = set().union(*map(storages, observed))
    for node in graph.nodes:
        node.meta[IS_VISIBLE] = not memory.isdisjoint(storages(node))
    for node in observed:
        node.meta[IS_VISIBLE] = True
