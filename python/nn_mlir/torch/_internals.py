"""All that the backend uses of PyTorch's private interface, which any release may change."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._dynamo import variables
from torch._dynamo.exc import TensorifyScalarRestartAnalysis
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._inductor import inductor_prims
from torch._ops import HigherOrderOperator, OpOverloadPacket
from torch._subclasses import fake_tensor
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.utils import _python_dispatch
from torch.utils._python_dispatch import TorchDispatchMode, is_in_torch_dispatch_mode
from torch.utils._pytree import (
    TreeSpec,
    tree_flatten,
    tree_leaves,
    tree_map,
    tree_map_only,
    tree_unflatten,
)

__all__ = [
    "FakeTensor",
    "FakeTensorMode",
    "FunctionalTensor",
    "FunctionalTensorMode",
    "HigherOrderOperator",
    "OpOverloadPacket",
    "TorchDispatchMode",
    "TreeSpec",
    "decomposition_table",
    "inductor_prims",
    "is_in_torch_dispatch_mode",
    "tree_flatten",
    "tree_leaves",
    "tree_map",
    "tree_map_only",
    "tree_unflatten",
]

# The loaded library through which OpenMP and PyTorch's stable C interface are found.
LIBRARY_PATH = os.fsencode(torch._C.__file__)

# Tensors.

has_storage = torch._C._has_storage
is_dense = torch._prims_common.is_non_overlapping_and_dense_or_false
assert_in_graph = torch._assert_async
contiguous_strides = torch._prims_common.make_contiguous_strides_for


def storage_of(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def version_of(tensor: torch.Tensor) -> int:
    return int(tensor._version)


def base_of(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor that holds the history of a view."""
    return tensor if tensor._base is None else tensor._base


def has_hooks(tensor: torch.Tensor) -> bool:
    return bool(tensor._backward_hooks)


def is_zero_tensor(tensor: torch.Tensor) -> bool:
    """Autograd makes such tensors, which have no memory."""
    return bool(tensor._is_zerotensor())


# The dispatcher and its modes.

DATA_DEPENDENT_ERRORS = (
    fake_tensor.DataDependentOutputException,
    fake_tensor.DynamicOutputShapeException,
)
without_dispatch_modes = _python_dispatch._disable_current_modes


def schema_of(op: Any) -> Any:
    return op._schema


def has_kernel(op: Any) -> bool:
    return bool(torch._C._dispatch_has_kernel(op.name()))


def unwrap(tensor: FunctionalTensor) -> torch.Tensor:
    """The traced tensor that has the present value of `tensor`."""
    torch._sync(tensor)
    return torch._from_functional_tensor(tensor.elem)


def mutation_count(tensor: FunctionalTensor) -> int:
    return int(torch._functionalize_mutation_counter(tensor.elem))


# Autograd.

current_backward_pass = torch._C._current_graph_task_id
at_end_of_backward_pass = torch.autograd.Variable._execution_engine.queue_callback
is_batched = torch._C._functorch.is_legacy_batchedtensor


def is_under_transform() -> bool:
    """Compiled code would drop the tangents or the batch axis that a tensor then carries."""
    in_forward_mode = torch.autograd.forward_ad._current_level >= 0
    return in_forward_mode or torch._C._functorch.peek_interpreter_stack() is not None


def has_saved_tensors_hooks() -> bool:
    return torch._C._autograd._top_saved_tensors_default_hooks(True) is not None


def will_execute(node: Any) -> bool:
    """False for the weights in `autograd.grad(output, x)`, whose gradients would be dropped."""
    try:
        return bool(torch._C._will_engine_execute_node(node))
    except RuntimeError:
        # It has no answer for a leaf that `autograd.grad` was asked about.
        return True


def function_of(node: Any) -> Any:
    """The `autograd.Function` whose backward `node` is."""
    return node._forward_cls


# CUDA.


def current_stream(device: int) -> int:
    return int(torch._C._cuda_getCurrentRawStream(device))


def allows_tf32(op: str) -> bool:
    return bool(torch._C._get_fp32_precision_getter("cuda", op) == "tf32")


# Dynamo, and the targets of its nodes.

set_grad_enabled = torch._C._set_grad_enabled
log_api_usage = torch._C._log_api_usage_once
allow_requires_grad = torch._C._functorch.set_inplace_requires_grad_allowed


@contextlib.contextmanager
def tracing_autograd_calls() -> Iterator[None]:
    with torch._dynamo.config.patch(trace_autograd_ops=True):
        yield


def restart_tracing() -> None:
    """The one request to start again that Dynamo takes from a backend."""
    InstructionTranslator.current_tx().speculation_log.clear()
    raise TensorifyScalarRestartAnalysis


def traced_code() -> list[CodeType]:
    """The functions that Dynamo has entered so far, in order."""
    return list(torch._guards.TracingContext.get().traced_code)


def traced_frames() -> Iterator[CodeType]:
    """The functions that Dynamo is in the middle of, from the innermost."""
    frame = InstructionTranslator.current_tx().output.current_tx
    while frame:
        yield frame.f_code
        frame = getattr(frame, "parent", None)


def watch_functions(around: Callable[[Any], contextlib.AbstractContextManager[None]]) -> None:
    """Dynamo will trace each call of an `autograd.Function` within `around(its class)`."""
    trace = variables.AutogradFunctionVariable.call_apply

    def watched(self: Any, *args: Any, **kwargs: Any) -> Any:
        with around(self.fn_cls):
            return trace(self, *args, **kwargs)

    variables.AutogradFunctionVariable.call_apply = watched


def watch_grad_mode(notify: Callable[[], None]) -> None:
    """Calls `notify` whenever traced code sets or reads the grad mode: Dynamo then guards on it."""
    guard = variables.GradModeVariable._guards_singleton

    class Watched:
        def __get__(self, instance: object, owner: type) -> Any:
            notify()
            return guard

    variables.GradModeVariable._guards_singleton = Watched()
