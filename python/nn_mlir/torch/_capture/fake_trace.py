"""Runs Dynamo's nodes on fake tensors, to record their ATen ops and to see what eager would do.

Autograd is on, above functionalization, so what requires a gradient, what it flows to and what
shares memory are all PyTorch's own answers.
"""

from __future__ import annotations

import contextlib
import enum
import functools
import operator
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.proxy_tensor import get_proxy_mode, get_proxy_slot

from .._errors import UnsupportedError
from .._internals import (
    DATA_DEPENDENT_ERRORS,
    FunctionalTensor,
    FunctionalTensorMode,
    TorchDispatchMode,
    assert_in_graph,
    base_of,
    current_backward_pass,
    function_of,
    has_hooks,
    mutation_count,
    storage_of,
    tree_leaves,
    unwrap,
    version_of,
)
from .._lowerings.matrices import failure_of
from .._lowerings.registry import aten
from .._nodes import makes_leaf, run_node, takes_gradients, tensors_in
from .gradients import GradCall
from .translation import IS_CONSTANT, ORIGIN


class Origin(enum.Enum):
    """What lies behind an input for autograd."""

    CONSTANT = enum.auto()
    LEAF = enum.auto()
    COMPUTED = enum.auto()
    # Its gradient must be shown to the user's code.
    WATCHED = enum.auto()

    @staticmethod
    def of(tensor: torch.Tensor) -> Origin:
        if not tensor.requires_grad:
            return Origin.CONSTANT
        if has_hooks(tensor) or tensor.retains_grad:
            return Origin.WATCHED
        return Origin.LEAF if tensor.is_leaf else Origin.COMPUTED


class _Supervisor(TorchDispatchMode):
    """Sees each op between autograd and functionalization."""

    def __init__(self) -> None:
        super().__init__()
        self._backward_pass = current_backward_pass()
        self._records = torch.is_grad_enabled()

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if current_backward_pass() != self._backward_pass:
            raise UnsupportedError("it runs a backward pass of its own")
        # Autograd takes views of its own with gradients off.
        is_muted = self._records and not torch.is_grad_enabled() and op.namespace == "aten"
        if is_muted and not op.is_view and any(x.requires_grad for x in tensors_in(args)):
            raise UnsupportedError("it turns gradients off for a part of its work")
        return _SUBSTITUTES.get(op, op)(*args, **(kwargs or {}))


def _honest_batch_norm(
    x: Any, weight: Any, bias: Any, mean: Any, variance: Any, training: bool, *numbers: float
) -> Any:
    """`native_batch_norm` changes the running statistics, which its schema does not say."""
    if mean is None and variance is None:
        return aten._native_batch_norm_legit.no_stats(x, weight, bias, training, *numbers)
    if training:
        return aten._native_batch_norm_legit.default(
            x, weight, bias, mean, variance, True, *numbers
        )
    return aten._native_batch_norm_legit_no_training(x, weight, bias, mean, variance, *numbers)


def _batch_norm_with_reserve(x: Any, *args: Any) -> Any:
    return *_honest_batch_norm(x, *args), x.new_empty(0, dtype=torch.uint8)


def _affine_grid(theta: Any, *size: int) -> Any:
    return aten.affine_grid_generator(theta, size, True)


def _check_factorization(info: Any, name: str, *, is_matrix: bool) -> None:
    """Functionalization does not take eager's op for this."""
    assert_in_graph((info == 0).all(), failure_of(name))


_SUBSTITUTES: dict[Any, Any] = {
    aten._linalg_check_errors.default: _check_factorization,
    aten.native_batch_norm.default: _honest_batch_norm,
    # Eager chooses cuDNN's ops before autograd sees them.
    aten.cudnn_batch_norm.default: _batch_norm_with_reserve,
    aten.cudnn_affine_grid_generator.default: _affine_grid,
    aten.cudnn_grid_sampler.default: lambda x, grid: aten.grid_sampler_2d(x, grid, 0, 0, True),
}


_ONE_HOT = (torch.nn.functional.one_hot, aten.one_hot, aten.one_hot.default)


def _check_labels(*arguments: Any) -> None:
    """`one_hot` skips this check on the tensors that are traced."""
    (labels,) = tensors_in(arguments)
    count = next((x for x in arguments if x is not labels), -1)
    is_valid = ((labels >= 0) & (labels < count)).all()
    assert_in_graph(is_valid, f"one_hot's class values must be from 0 to {count - 1}")


class _Source(torch.autograd.Function):
    """Makes an input require a gradient without being a leaf, which could not change in place."""

    @staticmethod
    def forward(ctx: Any, tensor: torch.Tensor, anchor: torch.Tensor) -> torch.Tensor:
        ctx.mark_dirty(tensor)
        return tensor


@contextlib.contextmanager
def functionalized() -> Iterator[None]:
    with FunctionalTensorMode(), _Supervisor():
        yield


def _is_expanded(tensor: torch.Tensor) -> bool:
    return any(n > 1 and not step for n, step in zip(tensor.shape, tensor.stride(), strict=True))


class FakeTensorTrace:
    def __init__(self, fakes: Sequence[torch.Tensor], origins: Sequence[Origin]) -> None:
        self._origins = origins
        # The tensors that nodes have made require a gradient.
        self._leaves: dict[Node, torch.Tensor] = {}
        self._tracer = get_proxy_mode().tracer
        self.inputs = [FunctionalTensor.to_functional(fake) for fake in fakes]
        self.values: dict[Node, Any] = {}
        # By the id of a tensor, which `values` keeps alive.
        self.producers: dict[int, Node] = {}
        # By storage.
        self.writers: dict[int, list[Node]] = {}
        # Nodes that write through an alias of which autograd or functionalization knows nothing.
        self.hidden_writers: set[Node] = set()
        # Where several elements of a tensor are one in memory.
        self._expanded = {storage_of(x) for x in self.inputs if _is_expanded(x)}
        self._bases = {storage_of(x): {id(x)} for x in self.inputs}
        # For each node of the autograd graph, the inputs that it leads to, as bits.
        self._reach: dict[Any, int] = {None: 0}
        anchor = torch.empty((), requires_grad=True, device="cpu")
        for position, tensor in enumerate(self.inputs):
            if origins[position] is not Origin.CONSTANT:
                self._reach[_Source.apply(tensor, anchor).grad_fn] = 1 << position
        self.sources = set(self._reach)
        self._versions = [version_of(x) for x in self.inputs]

    def run(self, node: Node) -> None:
        """Raises `UnsupportedError` if only eager can run `node`."""
        operands = [x for used in node.all_input_nodes for x in tensors_in(self.values[used])]
        counts = [mutation_count(x) for x in operands]
        shapes = [x.shape for x in operands]
        histories = [base_of(x).grad_fn for x in operands]
        try:
            self.values[node] = self._evaluate(node)
        except UnsupportedError:
            raise
        except DATA_DEPENDENT_ERRORS as error:
            raise UnsupportedError(
                f"{error.func}: it gives a data-dependent size or number"
            ) from None
        except Exception as error:
            # If this is the model's own mistake, eager reports it.
            raise UnsupportedError(f"tracing it raised {error!r:.200}") from error
        written = [
            x for x, count in zip(operands, counts, strict=True) if mutation_count(x) != count
        ]
        if shapes != [x.shape for x in operands]:
            raise UnsupportedError("it resizes a tensor")
        for tensor in written:
            if _is_expanded(tensor):
                raise UnsupportedError("it writes to an expanded tensor")
            if storage_of(tensor) in self._expanded:
                self.hidden_writers.add(node)
            history = base_of(tensor).grad_fn
            if history is not None and history in histories:
                raise UnsupportedError("it changes a tensor behind autograd's back")
        results = tensors_in(self.values[node])
        if not all(isinstance(x, FunctionalTensor) and x.layout == torch.strided for x in results):
            raise UnsupportedError("it gives a tensor that is not a plain one")
        for tensor in results:
            self.producers.setdefault(id(tensor), node)
            if _is_expanded(tensor):
                self._expanded.add(storage_of(tensor))
            self._bases.setdefault(storage_of(tensor), set()).add(id(base_of(tensor)))
        for tensor in written:
            self.writers.setdefault(storage_of(tensor), []).append(node)
            if len(self._bases[storage_of(tensor)]) > 1:
                self.hidden_writers.add(node)
        for tensor in (*results, *written):
            self.reach(tensor)
        self.attribute(node, [x for x in (*results, *written) if not x.requires_grad])

    def _evaluate(self, node: Node) -> Any:
        if makes_leaf(node):
            tensor = self.values[node.all_input_nodes[0]]
            if id(tensor) not in self.producers or any(tensor is x for x in self.inputs):
                raise UnsupportedError("it changes a tensor from outside")
            self._leaves[node] = tensor
        if node.target in _ONE_HOT:
            _check_labels(*tree_leaves(torch.fx.map_arg((node.args, node.kwargs), self.values.get)))
        if not takes_gradients(node):
            return run_node(node, self.values)
        args, kwargs = torch.fx.map_arg((node.args, node.kwargs), self.values.__getitem__)
        call = GradCall(*args, **kwargs)
        self._check_paths(call)
        return call.run(edges_behind(call.outputs))

    def _check_paths(self, call: GradCall) -> None:
        """Raises if a part of a gradient could flow through what came before the inputs."""
        asked = {n for n, x in enumerate(self.inputs) if any(x is y for y in call.inputs)}
        reached = functools.reduce(operator.or_, map(self.reach, call.outputs))
        for position, origin in enumerate(self._origins):
            leads_outside = origin is not Origin.LEAF and reached >> position & 1
            if leads_outside and (asked - {position} or (asked and origin is Origin.WATCHED)):
                raise UnsupportedError("its gradient flows through an earlier part")
        if any(map(self.is_written, asked)):
            raise UnsupportedError("it differentiates by a tensor that has been changed")

    def leaves_needed_by(self, nodes: Iterable[Node]) -> list[Node]:
        """The nodes that make leaves which the values of `nodes` are, or owe their history to."""
        for tensor in tensors_in([self.values[node] for node in nodes]):
            if tensor.requires_grad and not self.reach(tensor):
                return list(self._leaves)
        return []

    def attribute(self, origin: Node, constants: Iterable[FunctionalTensor] = ()) -> None:
        """Marks the ATen nodes that are new since the last call."""
        slots = [get_proxy_slot(unwrap(x), self._tracer, None) for x in constants]
        for slot in slots:
            if slot is not None and ORIGIN not in slot.proxy.node.meta:
                slot.proxy.node.meta[IS_CONSTANT] = True
        for node in reversed(self._tracer.graph.nodes):
            if ORIGIN in node.meta:
                break
            node.meta[ORIGIN] = origin

    def reach(self, tensor: torch.Tensor) -> int:
        """The inputs that the gradient of `tensor` flows to, as bits."""
        pending = [tensor.grad_fn]
        while pending:
            function = pending[-1]
            if function in self._reach:
                pending.pop()
                continue
            if _is_users(function):
                raise UnsupportedError(f"it has a backward of its own, {function.name()}")
            edges = [edge for edge, _ in function.next_functions]
            if unknown := [edge for edge in edges if edge not in self._reach]:
                pending += unknown
                continue
            self._reach[function] = 0
            for edge in edges:
                self._reach[function] |= self._reach[edge]
        return self._reach[tensor.grad_fn]

    def is_written(self, position: int) -> bool:
        return storage_of(self.inputs[position]) in self.writers

    def has_new_version(self, position: int) -> bool:
        return version_of(self.inputs[position]) != self._versions[position]


def _is_users(function: Any) -> bool:
    if isinstance(function, torch.autograd.function.BackwardCFunction):
        return not hasattr(function_of(function), "is_inlined_by_nn_mlir")
    return "CppNode" in function.name()


def edges_behind(
    tensors: Iterable[torch.Tensor], ends: Container[Any] = ()
) -> set[tuple[Any, int]]:
    """The values that `tensors` are differentiable functions of, as (grad_fn, output_nr)."""
    edges: set[tuple[Any, int]] = set()
    pending = [x.grad_fn for x in tensors if x.grad_fn]
    while pending:
        new = {
            edge for edge in pending.pop().next_functions if edge[0] and edge[0] not in ends
        } - edges
        edges |= new
        pending += [function for function, _ in new]
    return edges
