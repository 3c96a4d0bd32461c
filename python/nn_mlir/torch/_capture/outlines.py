"""Tells whether a program that is already compiled does the work of another capture.

Dynamo makes a new graph for an extent of 0 or 1, and a dynamic graph meets the sizes that were once
static. Neither needs new code if all its calls have the arguments and the results that they would
have in the earlier capture.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import sympy
import torch
from torch.fx import Node

from .._errors import location_of
from .._nodes import example_of, full_name, graphs_of, short_name, tensors_in
from .steps import Check
from .symbols import Hints, is_symbolic, substitute
from .tensors import Tensor, captured_in

if TYPE_CHECKING:
    from .walk import Walk


class Outline(NamedTuple):
    # Of the tensors that it takes.
    shapes: tuple[tuple[Any, ...], ...]
    # Nested tuples, whose numbers may be expressions.
    calls: tuple[Any, ...]
    hints: Hints
    # What it asserts of the sizes that depend on data.
    checks: tuple[Any, ...]


def computes_tensors(node: Node) -> bool:
    """The others work out sizes, and so come and go with what is static."""
    if example_of(node) is None:
        return short_name(node) not in ("_assert_scalar", "_check")
    return bool(tensors_in(example_of(node)))


def outline_of(walk: Walk, outputs: Sequence[Tensor], taps: Sequence[Tensor]) -> Outline:
    trace = walk.trace
    nodes = list(filter(computes_tensors, walk.nodes))
    numbers = {node: number for number, node in enumerate(nodes)}
    # Whether a call gives its operand or a copy may depend on sizes, so it names its own results.
    names: dict[Tensor, Any] = {x: f"input {n}" for n, x in enumerate(trace.inputs)}

    def describe(value: Any) -> Any:
        if isinstance(value, Node):
            return f"node {numbers[value]}" if value in numbers else describe(walk.values[value])
        if isinstance(value, Tensor):
            return names[value]
        if isinstance(value, slice):
            value = value.start, value.stop, value.step
        if isinstance(value, tuple | list | dict):
            return tuple(map(describe, value.items() if isinstance(value, dict) else value))
        return value if is_symbolic(value) or type(value) in (int, float) else repr(value)

    def describe_result(tensor: Tensor) -> Any:
        written = tuple(numbers[x] for x in tensor.storage.writers)
        has_history = bool(trace.history_of(tensor.state))
        return tensor.layout.shape, str(tensor.layout.dtype), has_history, written

    calls: list[Any] = [tuple(map(describe_result, trace.inputs)), tuple(map(repr, trace.origins))]
    for node in nodes:
        results = captured_in(walk.values[node])
        arguments = describe((node.args, node.kwargs, [x.code for x in graphs_of(node)]))
        calls.append(
            (
                full_name(node),
                str(location_of(node)),
                arguments,
                tuple(map(describe_result, results)),
            )
        )
        for position, tensor in enumerate(results):
            names.setdefault(tensor, f"result {position} of {numbers[node]}")
    calls.append((describe(outputs), describe(taps), torch.is_grad_enabled()))
    checks = tuple(step.condition for step in trace.steps if isinstance(step, Check))
    return Outline(tuple(x.layout.shape for x in trace.inputs), tuple(calls), trace.hints, checks)


def _agree(general: Any, special: Any, bindings: Mapping[Any, Any]) -> bool:
    if isinstance(general, tuple) and isinstance(special, tuple):
        pairs = zip(general, special, strict=False)
        return len(general) == len(special) and all(_agree(*pair, bindings) for pair in pairs)
    bound = substitute(general, bindings)
    if is_symbolic(bound) or is_symbolic(special):
        return bool(bound == special)
    return repr(bound) == repr(special)


def find_guards(general: Outline, guards: Sequence[Any], special: Outline) -> list[Any] | None:
    """When the program for `general`, which has `guards`, also serves `special`."""
    if len(general.shapes) != len(special.shapes):
        return None
    bindings: dict[sympy.Symbol, Any] = {}
    for shapes in zip(general.shapes, special.shapes, strict=True):
        for extent, given in zip(*shapes, strict=False):
            if isinstance(extent, sympy.Symbol):
                bindings.setdefault(extent, given)
    unknown = [[x for x, hint in each.hints.items() if hint is None] for each in (general, special)]
    bindings.update(zip(*unknown, strict=False))
    if bindings.keys() != general.hints.keys() or not _agree(
        general.calls, special.calls, bindings
    ):
        return None
    if {substitute(x, bindings) for x in general.checks} - {True} != set(special.checks):
        return None
    # PyTorch has guarded against 0 and 1 out of caution. The calls have shown that it need not.
    usual = {x: general.hints[x] if size in (0, 1) else size for x, size in bindings.items()}
    needed: list[Any] = []
    for guard in guards:
        candidates = (substitute(guard, each) for each in (bindings, usual))
        holding = [x for x in candidates if substitute(x, special.hints)]
        if not holding:
            return None
        needed += filter(is_symbolic, holding[:1])
    return needed
