"""Runs a functional ATen graph on traced arrays, which writes it as MLIR."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import Node

from ..._arrays import as_numpy
from ..._tracing import dtypes, ir
from ..._tracing.array import Array
from ..._tracing.constants import lift
from ..._tracing.conversion import cast
from ..._tracing.errors import BoundsError, ShapeError, TraceError
from ..._tracing.primitives import filled
from ..._transforms.derivatives import conjugate_vjp, stop_gradient
from .. import _lowerings  # noqa: F401
from .._errors import UnsupportedError, location_of
from .._internals import schema_of, tree_map
from .._lowerings.registry import RULES, TAKES_COMPLEX, Result, aten
from .._nodes import tensors_in
from .._runtime.tensors import numpy_dtype, why_foreign
from .gradients import GRAD
from .overflow import refuse_overflow

# Keys of a node's `meta`: the node of Dynamo's that it came from, and whether autograd takes its
# value for a constant.
ORIGIN = "nn_mlir.origin"
IS_CONSTANT = "nn_mlir.is_constant"
_DRAW = "nn_mlir.draw"


def number_draws(graph: torch.fx.Graph) -> int:
    """Gives each random op a seed of its own, from a vector after the graph's inputs."""
    draws = [node for node in graph.nodes if node.target in RULES and RULES[node.target].random]
    for number, node in enumerate(draws):
        node.meta[_DRAW] = number
    return len(draws)


@functools.cache
def _parameter_count(function: Callable[..., Any]) -> int | None:
    parameters = inspect.signature(function).parameters.values()
    if any(x.kind == x.VAR_POSITIONAL for x in parameters):
        return None
    return sum(x.kind != x.KEYWORD_ONLY for x in parameters)


def _in_schema_order(op: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    rest = schema_of(op).arguments[len(args) :]
    return [*args, *(kwargs.get(x.name, x.default_value) for x in rest)]


def _describe(value: Any, used: bool) -> Result | None:
    if not isinstance(value, torch.Tensor):
        return None
    if reason := why_foreign(value):
        if not used:
            return None
        raise UnsupportedError(reason)
    return Result(tuple(value.shape), numpy_dtype(value.dtype), used)


def _expected(node: Node) -> Any:
    value = node.meta.get("val")
    if not isinstance(value, tuple | list):
        return _describe(value, used=True)
    used = {user.args[1] for user in node.users if user.target is operator.getitem}
    is_whole = any(user.target is not operator.getitem for user in node.users)
    return tuple(_describe(x, is_whole or n in used) for n, x in enumerate(value))


def _conform(op: Any, given: Any, expected: Any) -> Any:
    if isinstance(expected, tuple):
        return [_conform(op, *pair) for pair in zip(given, expected, strict=True)]
    if expected is None or not expected.used:
        return None
    if given is None:
        raise UnsupportedError("one of the results that are used is not compiled")
    array = lift(given)
    if array.shape != expected.shape or (array.dtype != expected.dtype and not array._weak):
        raise AssertionError(f"the lowering of {op} gave {array._describe()} for {expected}")
    return cast(array, expected.dtype)


def _only_restrides(node: Node) -> bool:
    """PyTorch relabels axes of extent 1 as channels last in this way."""
    before, after = node.args[0].meta["val"], node.meta["val"]
    axes = zip(before.shape, before.stride(), after.stride(), strict=False)
    return (
        before.shape == after.shape
        and before.storage_offset() == after.storage_offset()
        and all(extent == 1 or old == new for extent, old, new in axes)
    )


def _has_complex(node: Node, arguments: Sequence[Any]) -> bool:
    tensors = tensors_in([x.meta.get("val") for x in (node, *node.all_input_nodes)])
    return any(x.is_complex() for x in tensors) or any(isinstance(x, complex) for x in arguments)


def _closure(starts: Iterable[Node], step: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """The nodes that are one step or more from `starts`."""
    found: set[Node] = set()
    pending = list(starts)
    while pending:
        new = set(step(pending.pop())) - found
        found |= new
        pending += new
    return found


class Translation:
    """The graph as a function on traced arrays."""

    def __init__(self, module: torch.fx.GraphModule) -> None:
        self._module = module
        self._positions = {node: position for position, node in enumerate(module.graph.nodes)}
        self._locations = {
            node: location_of(node.meta[ORIGIN])
            for node in module.graph.nodes
            if ORIGIN in node.meta
        }

    def __call__(self, inputs: Sequence[Array]) -> Sequence[Array]:
        return self.run(inputs, None)

    def run(self, inputs: Sequence[Array], refusals: dict[Node, str] | None) -> Sequence[Array]:
        """With `refusals`, goes on after an op that cannot be compiled, and lists its origin."""
        graph = self._module.graph
        values: dict[Node, Any] = dict(
            zip(graph.find_nodes(op="placeholder"), inputs, strict=False)
        )
        seeds = inputs[-1] if inputs else None
        for node in graph.nodes:
            if node.op in ("placeholder", "output"):
                continue
            try:
                values[node] = self._evaluate(node, values, seeds, refusals)
            except (UnsupportedError, BoundsError, ShapeError, TraceError) as error:
                if refusals is None:
                    raise
                refusals.setdefault(node.meta[ORIGIN], f"{node.target}: {error.message}")
                values[node] = tree_map(_stand_in, node.meta.get("val"))
        outputs: Sequence[Array] = torch.fx.map_arg(graph.output_node().args[0], values.get)
        return outputs

    def _evaluate(
        self, node: Node, values: Mapping[Node, Any], seeds: Any, refusals: object = None
    ) -> Any:
        """With `refusals`, the values do not matter."""
        with ir.located(self._locations.get(node)):
            if node.target is GRAD and refusals is not None:
                return [values[x] for x in node.args[1]]
            if node.target is GRAD:
                return self._differentiate(node, values, seeds)
            args, kwargs = torch.fx.map_arg((node.args, node.kwargs), values.__getitem__)
            value = self._apply(node, args, kwargs, lambda: seeds[node.meta[_DRAW]])
            is_constant = node.meta.get(IS_CONSTANT) and dtypes.is_float(value.dtype)
            return stop_gradient(value) if is_constant else value

    def _differentiate(self, node: Node, values: Mapping[Node, Any], seeds: Any) -> Any:
        """Traces the way from the inputs to the outputs again, as a function of the inputs."""
        outputs, inputs, cotangents = node.args
        behind = _closure(outputs, lambda x: x.all_input_nodes).union(outputs)
        between = _closure(inputs, lambda x: behind.intersection(x.users))

        def function(*arrays: Array) -> list[Array]:
            given = dict(zip(inputs, arrays, strict=True))
            own = {**values, **given}
            for each in sorted(between, key=self._positions.__getitem__):
                own[each] = self._evaluate(each, own, seeds)
                if each in given:
                    own[each] = own[each] + given[each]
            return [own[x] for x in outputs]

        # An input that comes from another must pass its gradient on, so it only gets a nudge.
        primals = [_stand_in(x.meta["val"]) if x in between else values[x] for x in inputs]
        return conjugate_vjp(function, *primals)([values[x] for x in cotangents])

    def _apply(
        self, node: Node, args: Sequence[Any], kwargs: dict[str, Any], key: Callable[[], Array]
    ) -> Any:
        op = node.target
        if node.op == "get_attr":
            constant = getattr(self._module, op)
            if _describe(constant, used=True) is None:
                raise UnsupportedError(f"it takes a {type(constant).__name__}")
            return lift(as_numpy(constant.detach().cpu()))
        if op is operator.getitem:
            return args[0][args[1]]
        if op is aten.as_strided.default and _only_restrides(node):
            return args[0]
        if op not in RULES:
            raise UnsupportedError("it has no lowering")
        for operand in node.all_input_nodes:
            _expected(operand)
        rule, expected = RULES[op], _expected(node)
        given = _in_schema_order(op, args, kwargs)
        if op not in TAKES_COMPLEX and _has_complex(node, given):
            raise UnsupportedError("it has no lowering for complex numbers")
        refuse_overflow(node, given)
        arguments = [expected, *([key()] if rule.random else []), *given]
        return _conform(op, rule.function(*arguments[: _parameter_count(rule.function)]), expected)


def _stand_in(value: Any) -> Array:
    if isinstance(value, torch.Tensor) and not why_foreign(value):
        return filled(0, tuple(value.shape), numpy_dtype(value.dtype))
    return filled(0, (), dtypes.FLOAT32)
