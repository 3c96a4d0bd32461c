"""The state of `torch.func` and of forward mode, and the wrappers that they put on tensors."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch._C import _functorch
from torch._functorch import pyfunctorch
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction as SingleLevelFunction

__all__ = ["SingleLevelFunction", "enable_single_level_autograd_function"]

Kind = _functorch.TransformType
innermost_transform = pyfunctorch.retrieve_current_functorch_interpreter
without_transforms = pyfunctorch.temporarily_clear_interpreter_stack
forward_mode = forward_ad._set_fwd_grad_enabled

unwrap_batched = _functorch._unwrap_batched
wrap_batched = _functorch._add_batch_dim
unwrap_for_grad = _functorch._unwrap_for_grad
wrap_for_grad = _functorch._wrap_for_grad
unwrap_if_dead = _functorch.unwrap_if_dead
is_wrapped = _functorch.is_functorch_wrapped_tensor

# `is_grads_batched` and `vectorize=True` use an older vmap.
is_legacy_batched = _functorch.is_legacy_batchedtensor
wrap_legacy_batched = torch._add_batch_dim
_LEGACY_LEVELS = 64


@contextlib.contextmanager
def allowing_saved_tensors_hooks() -> Iterator[None]:
    """`torch.func.grad` forbids them."""
    autograd = torch._C._autograd
    message = autograd._saved_tensors_hooks_get_disabled_error_message()
    autograd._saved_tensors_hooks_enable()
    try:
        yield
    finally:
        if message is not None:
            autograd._saved_tensors_hooks_disable(message)


def is_under_functorch() -> bool:
    return _functorch.peek_interpreter_stack() is not None


# Dynamo's graph opens levels behind the back of `forward_ad`, which would then see no tangents.
DUAL_LEVEL_SWITCHES: dict[str, Any] = {
    "_enter_dual_level": forward_ad.enter_dual_level,
    "_exit_dual_level": forward_ad.exit_dual_level,
}


def is_in_forward_mode() -> bool:
    return bool(forward_ad._current_level >= 0)


def is_under_transform() -> bool:
    return is_in_forward_mode() or is_under_functorch()


def unwrap_legacy_batched(tensor: torch.Tensor) -> tuple[torch.Tensor, int]:
    """Takes off the outermost level, which it also returns. The lanes come first."""
    for level in range(1, _LEGACY_LEVELS):
        # A tensor that lacks the level is expanded to the count of lanes that is given.
        stacked = torch._remove_batch_dim(tensor, level, 0, 0)
        if len(stacked) or not len(torch._remove_batch_dim(tensor, level, 1, 0)):
            return stacked, level
    raise AssertionError("a batched tensor has no level")
