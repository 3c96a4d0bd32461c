"""Python numbers that change between calls, such as an annealed weight of a loss."""

import operator

import torch
from torch.fx import Node

from .._internals.symbols import SYMBOLIC, is_mere_range
from .._nodes import example_of, short_name, tensors_in

_OUT_OF_PLACE = {
    operator.iadd: operator.add,
    operator.isub: operator.sub,
    operator.imul: operator.mul,
    operator.itruediv: operator.truediv,
}
_ARITHMETIC = frozenset(
    {
        *_OUT_OF_PLACE,
        *_OUT_OF_PLACE.values(),
        *(getattr(torch, name) for name in ("add", "sub", "mul", "div")),
        *(name + in_place for name in ("add", "sub", "mul", "div") for in_place in ("", "_")),
    }
)
_FLOATS = (float, torch.SymFloat)
_NUMBERS = (*_FLOATS, int, torch.SymInt, torch.SymBool)


def _is_wrapped_number(node: Node) -> bool:
    """Dynamo passes a float as a tensor, and unwraps it in the graph."""
    return node.op == "placeholder" and all(user.target == "item" for user in node.users)


def _keep_dtype(node: Node, promoted: torch.dtype) -> None:
    """Rounds the result of `node` back, if an operand is about to promote it."""
    dtype = example_of(node).dtype
    if dtype != promoted:
        with node.graph.inserting_after(node):
            rounded = node.graph.call_method("to", (node, dtype))
        rounded.meta = dict(node.meta)
        node.replace_all_uses_with(rounded, lambda user: user is not rounded)


def erase_idle_numbers(graph: torch.fx.Graph) -> None:
    """The bound of a size that depends on data would tie a program to the sizes that led to it."""
    for node in reversed(graph.nodes):
        if short_name(node) == "_assert_scalar" and isinstance(node.args[0], Node):
            is_idle = is_mere_range(example_of(node.args[0]))
        else:
            is_idle = node.op.startswith("call") and isinstance(example_of(node), SYMBOLIC)
        if is_idle and not node.users:
            graph.erase_node(node)


def hoist_numbers(graph: torch.fx.Graph) -> set[Node]:
    """Moves the nodes that work out floats to the front if it can, and returns them.

    A float that meets a tensor in arithmetic becomes a tensor there, so that a new value of it
    needs no new code. Integers are symbols in the capture, and so are the floats that they give.
    """
    placeholders = graph.find_nodes(op="placeholder")
    floats = {node for node in placeholders if isinstance(example_of(node), _FLOATS)}
    # Known before any tensor is computed.
    early = {x for x in placeholders if not tensors_in(example_of(x)) or _is_wrapped_number(x)}
    hoisted: set[Node] = set()
    first = next(node for node in graph.nodes if node.op != "placeholder")
    with graph.inserting_before(first):
        marker = graph.call_function(operator.pos, (0,))

    def hoist(node: Node) -> Node:
        if early.issuperset(node.all_input_nodes):
            marker.prepend(node)
            early.add(node)
        hoisted.add(node)
        return node

    for node in list(graph.nodes):
        operands = node.all_input_nodes
        is_float = isinstance(example_of(node), _FLOATS)
        is_number = node.op.startswith("call") and isinstance(example_of(node), _NUMBERS)
        if node.op == "get_attr":
            early.add(node)
        elif (is_float and node.target == "item") or (is_number and floats.intersection(operands)):
            hoist(node)
            floats.update([node] * is_float)
        elif (
            node.target in _ARITHMETIC and len(node.args) == len(operands) == 2 and not node.kwargs
        ):
            for number, other in (operands, reversed(operands)):
                tensor = example_of(other)
                if number in floats and torch.is_tensor(tensor) and tensor.is_floating_point():
                    # Without axes it yields to the dtype of a tensor that has some.
                    dtype = torch.float64
                    if not tensor.ndim:
                        dtype = torch.promote_types(tensor.dtype, torch.float32)
                        _keep_dtype(node, dtype)
                    with graph.inserting_after(number if number in hoisted else marker):
                        wrapped = graph.call_function(
                            torch.scalar_tensor, (number,), {"dtype": dtype}
                        )
                    if number is node.args[0]:
                        # `total += tensor` cannot change a number.
                        node.target = _OUT_OF_PLACE.get(node.target, node.target)
                    node.replace_input_with(number, hoist(wrapped))
    graph.erase_node(marker)
    return hoisted
