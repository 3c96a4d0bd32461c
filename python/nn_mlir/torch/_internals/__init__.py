"""All that the backend uses of PyTorch's private interface, which any release may change."""

from __future__ import annotations

import os
from collections import OrderedDict
from typing import Any

import torch
from torch._C._dynamo.eval_frame import set_code_exec_strategy
from torch._decomp import decomposition_table
from torch._dispatch.python import enable_python_dispatcher as python_dispatcher
from torch._dynamo.types import FrameAction, FrameExecStrategy
from torch._inductor import inductor_prims
from torch._ops import HigherOrderOperator, OpOverloadPacket
from torch._subclasses import fake_tensor
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.utils import _python_dispatch
from torch.utils._python_dispatch import TorchDispatchMode, is_in_torch_dispatch_mode
from torch.utils._pytree import (
    TreeSpec,
    keystr,
    tree_flatten,
    tree_flatten_with_path,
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
    "keystr",
    "python_dispatcher",
    "tree_flatten",
    "tree_flatten_with_path",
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
empty_on_cpu = torch._C._dynamo.guards._empty_strided_cpu
copy_each = torch._foreach_copy_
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


def hooks_of(tensor: torch.Tensor) -> dict[int, Any]:
    """Those that a new result will be given. They outlast the tensor."""
    hooks: OrderedDict[int, Any] = OrderedDict()
    tensor._backward_hooks = hooks
    tensor.grad_fn._register_hook_dict(tensor)
    return hooks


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


def is_composite(op: Any) -> bool:
    return has_kernel(op) and bool(op._can_decompose())


def unwrap(tensor: FunctionalTensor) -> torch.Tensor:
    """The traced tensor that has the present value of `tensor`."""
    torch._sync(tensor)
    return torch._from_functional_tensor(tensor.elem)


def mutation_count(tensor: FunctionalTensor) -> int:
    return int(torch._functionalize_mutation_counter(tensor.elem))


# Autograd.

current_backward_pass = torch._C._current_graph_task_id
at_end_of_backward_pass = torch.autograd.Variable._execution_engine.queue_callback
below_autograd = torch._C._AutoDispatchBelowAutograd
is_profiling = torch.autograd._profiler_enabled
profiler_range = torch._C._profiler._RecordFunctionFast


def has_saved_tensors_hooks() -> bool:
    return torch._C._autograd._top_saved_tensors_default_hooks(True) is not None


def will_execute(node: Any) -> bool:
    """False for the weights in `autograd.grad(output, x)`, whose gradients would be dropped."""
    try:
        return bool(torch._C._will_engine_execute_node(node))
    except RuntimeError:
        # It has no answer for a leaf that `autograd.grad` was asked about.
        return True


class PlainFunction(torch.autograd.Function):
    """For a node of the backend's own, which never meets a transform. It is quicker to apply."""

    def __init_subclass__(cls) -> None:
        cls.apply = super(torch.autograd.Function, cls).apply
        # Dynamo would trace this too, when a compiled function calls `autograd.grad`.
        skipped = FrameExecStrategy(FrameAction.SKIP, FrameAction.SKIP)
        set_code_exec_strategy(cls.backward.__code__, skipped)


def function_of(node: Any) -> Any:
    """The `autograd.Function` whose backward `node` is."""
    return node._forward_cls


# CUDA.


def current_stream(device: int) -> int:
    return int(torch._C._cuda_getCurrentRawStream(device))


def allows_tf32(op: str) -> bool:
    return bool(torch._C._get_fp32_precision_getter("cuda", op) == "tf32")


# The targets of Dynamo's nodes.

set_grad_enabled = torch._C._set_grad_enabled
log_api_usage = torch._C._log_api_usage_once
