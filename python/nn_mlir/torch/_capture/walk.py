"""Takes a trace through a run of Dynamo's nodes."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ... import _progress
from .._errors import UnsupportedError
from .._internals import set_grad_enabled
from .._nodes import (
    example_of,
    is_custom_function,
    is_whole_function,
    makes_leaf,
    short_name,
    takes_gradients,
)
from .custom import apply_function
from .gradients import GradCall, require_grad
from .summaries import NeedsKnownSizes
from .symbols import is_symbolic
from .trace import NeedsOneMode, Trace
from .transforms import PRIMITIVES, NotOpened, Transforms

# Each sets some state of PyTorch's, which only the last call of its kind decides.
_SWITCHES = {
    "_set_grad_enabled": "grad mode",
    "_set_fwd_grad_enabled": "forward mode",
    "set_inplace_requires_grad_allowed": "leaves",
    "_saved_tensors_hooks_disable": "hooks",
    "_saved_tensors_hooks_enable": "hooks",
    "lazy_load_decompositions": "vmap's rules",
    "_maybe_load_decompositions": "jvp's rules",
}
_AUTOCAST = ("_enter_autocast", "_exit_autocast")
_ASSERTIONS = ("_assert_scalar", "_check")


def is_followed(node: Node) -> bool:
    """Whether a trace knows what this node does, though it computes no tensor."""
    name = short_name(node)
    if name == "_set_fwd_grad_enabled":
        return bool(node.args[0])
    return name in _SWITCHES or name in PRIMITIVES or name in (*_AUTOCAST, *_ASSERTIONS)


@dataclass
class Cuts:
    """By the positions of nodes, with the reason for each."""

    # These cannot be compiled.
    fallbacks: dict[int, str] = field(default_factory=dict)
    # These run in eager too, but do little there, or run compiled parts.
    eager: dict[int, str] = field(default_factory=dict)
    # Each is compiled by itself.
    alone: dict[int, str] = field(default_factory=dict)
    # Each ends a part.
    last: dict[int, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return any(vars(self).values())


@contextlib.contextmanager
def _restoring_modes(autocasts: dict[Node, Any]) -> Iterator[None]:
    with torch.set_grad_enabled(torch.is_grad_enabled()):
        try:
            yield
        finally:
            for autocast in reversed(autocasts.values()):
                autocast.__exit__(None, None, None)


class Walk:
    def __init__(self, trace: Trace, nodes: Sequence[Node], operands: dict[Node, Any]) -> None:
        self.trace, self.nodes, self.values = trace, nodes, operands
        self.positions = {node: position for position, node in enumerate(nodes)}
        self.transforms = Transforms(trace)
        # The nodes to run after each call, by their kind.
        self.switches: dict[str, int] = {}
        # The node at which it has stopped, and why.
        self.failure: tuple[Node, str] | None = None
        self._autocasts: dict[Node, Any] = {}

    def cut_at(self, nodes: Sequence[Node | None], reason: str) -> Cuts:
        return Cuts(eager={self.positions[node]: reason for node in nodes if node})

    def run(self) -> Cuts:
        """Stops at the first node that it cannot follow."""
        with _restoring_modes(self._autocasts):
            for node in self.nodes:
                self.trace.node = node
                _progress.tick("capture")
                try:
                    self.values[node] = self._evaluate(node, self.values)
                except NeedsKnownSizes:
                    self.failure = node, "it must know a size or a number that depends on data"
                    sources = [x.step.node for x in self.trace.symbols.values() if x.step]
                    return self.cut_at(sources, "a later op must know the size that it gives")
                except UnsupportedError as error:
                    self.failure = node, error.message
                    return self._refuse(node, error)
            unfinished = [*self._autocasts, *self.transforms.unfinished()]
        return self.cut_at(unfinished, "it holds a cut")

    def _refuse(self, node: Node, error: UnsupportedError) -> Cuts:
        modes = [x for x in self.nodes if x.target is set_grad_enabled]
        if isinstance(error, NeedsOneMode) and modes:
            return self.cut_at(modes, error.message)
        if inside := self.transforms.unfinished():
            return self.cut_at(inside, f"it holds {short_name(node)}: {error.message}")
        is_light = isinstance(error, NotOpened) or is_followed(node)
        if (
            is_light
            or is_custom_function(node)
            or takes_gradients(node)
            or makes_leaf(node)
            or short_name(node) == "item"
        ):
            return self.cut_at([node], error.message)
        return Cuts(fallbacks={self.positions[node]: error.message})

    def _follow(self, module: GraphModule, args: Sequence[Any]) -> Any:
        """Dynamo traces a backward with gradients off, which would lose its own derivative."""
        graph = module.graph
        values = dict(zip(graph.find_nodes(op="placeholder"), args, strict=True))
        switches = dict(self.switches)
        for node in graph.nodes:
            if node.op in ("get_attr", "call_module") or is_whole_function(node):
                raise UnsupportedError("it holds a graph or a constant of its own")
            if node.op.startswith("call") and node.target is not set_grad_enabled:
                values[node] = self._evaluate(node, values)
        if self.switches != switches:
            raise UnsupportedError("it sets a mode")
        return torch.fx.map_arg(graph.output_node().args[0], values.__getitem__)

    def _evaluate(self, node: Node, values: dict[Node, Any]) -> Any:
        trace, name = self.trace, short_name(node)
        args, kwargs = torch.fx.map_arg((node.args, node.kwargs), values.__getitem__)
        if node.target is operator.getitem and isinstance(args[0], tuple | list):
            if not is_symbolic(args[1]):
                return args[0][args[1]]
        elif name in _SWITCHES:
            self.switches[_SWITCHES[name]] = self.positions.get(node, -1)
            return node.target(*args) if node.target is set_grad_enabled else None
        elif name in _AUTOCAST:
            return self._set_autocast(node, args)
        elif name in _ASSERTIONS:
            return trace.assume(args[0])
        elif name in PRIMITIVES:
            return self.transforms.handler(name)(*args, **kwargs)
        elif is_custom_function(node):
            return apply_function(trace, node, args[2:], self._follow)
        elif takes_gradients(node):
            return GradCall(*args, **kwargs).run(trace, example_of(node), self.transforms.vmap)
        elif makes_leaf(node):
            return require_grad(trace, *args, **kwargs)
        elif name == "storage_offset":
            raise UnsupportedError("it asks where a tensor lies in memory")
        return trace.call(node.target, args, kwargs)

    def _set_autocast(self, node: Node, args: Sequence[Any]) -> None:
        if short_name(node) == "_enter_autocast":
            self._autocasts[node] = node.target(*args)
        elif node.args[0] in self._autocasts:
            node.target(self._autocasts.pop(node.args[0]))
        else:
            raise NotOpened("its block holds a cut")
