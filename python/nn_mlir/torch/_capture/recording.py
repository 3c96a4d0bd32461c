"""Runs PyTorch code on fake tensors, and lists the functional ATen ops that it comes down to.

Autograd is on, above functionalization, so what requires a gradient, what it flows to and what
shares memory are all PyTorch's own answers.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .._errors import UnsupportedError
from .._internals import (
    FakeTensorMode,
    FunctionalTensorMode,
    TorchDispatchMode,
    current_backward_pass,
    python_dispatcher,
    without_dispatch_modes,
)
from .._internals.transforms import allowing_saved_tensors_hooks
from .._lowerings.decompositions import decomposition_of
from .._lowerings.substitutes import CALL_SUBSTITUTES, SUBSTITUTES
from .._nodes import tensors_in


@dataclass
class Op:
    target: Any
    args: Sequence[Any]
    kwargs: dict[str, Any]
    result: Any


class Recorder(FakeTensorMode):
    """Sees each op below functionalization."""

    def __init__(self, environment: Any) -> None:
        super().__init__(shape_env=environment, static_shapes=True)
        self.ops: list[Op] = []
        self._is_inside_op = False

    def dispatch(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self._is_inside_op or op.namespace == "prim":
            return super().dispatch(op, types, args, kwargs)
        if decomposition := decomposition_of(op):
            with self:
                result = decomposition(*args, **kwargs)
            if result is not NotImplemented:
                return result
        self._is_inside_op = True
        try:
            result = super().dispatch(op, types, args, kwargs)
        finally:
            self._is_inside_op = False
        if result is not NotImplemented:
            self.ops.append(Op(op, args, kwargs, result))
        return result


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
        return SUBSTITUTES.get(op, op)(*args, **(kwargs or {}))


class _Substitution(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return CALL_SUBSTITUTES.get(op, op)(*args, **(kwargs or {}))


@contextlib.contextmanager
def recording(
    environment: Any, records: bool, save: Callable[[torch.Tensor], None]
) -> Iterator[Recorder]:
    """Keeps autocast, and hides the fake tensors from the caller's modes and hooks."""
    with (
        without_dispatch_modes(),
        torch.inference_mode(False),
        torch.set_grad_enabled(records),
        allowing_saved_tensors_hooks(),
        torch.autograd.graph.saved_tensors_hooks(save, lambda x: x),
        # Some kernels in C++ would fix a symbolic extent, where their twins in Python do not.
        python_dispatcher() if environment.var_to_range else contextlib.nullcontext(),
        Recorder(environment) as recorder,
    ):
        yield recorder


@contextlib.contextmanager
def functionalized() -> Iterator[None]:
    with FunctionalTensorMode(), _Supervisor(), _Substitution():
        yield
