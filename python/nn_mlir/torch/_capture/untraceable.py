"""The `autograd.Function`s whose meaning Dynamo's trace loses.

It traces a backward once, with gradients off and a cotangent for every output. No node shows a grad
mode that the backward sets or reads, nor the rule of another Function that it applies. So those are
noted as Dynamo meets them.
"""

import contextlib
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import torch
from torch.autograd.function import FunctionCtx

from .._internals.dynamo import (
    restart_tracing,
    traced_code,
    traced_frames,
    watch_functions,
    watch_grad_mode,
)


class _Tracing(threading.local):
    def __init__(self) -> None:
        self.functions: list[Any] = []
        self.lost: weakref.WeakSet[Any] = weakref.WeakSet()


_tracing = _Tracing()
_kept_whole: weakref.WeakSet[Any] = weakref.WeakSet()


def _note_loss() -> None:
    """Marks each Function whose backward is being traced."""
    for function in _tracing.functions:
        if any(code is getattr(function.backward, "__code__", None) for code in traced_frames()):
            _tracing.lost.add(function)


@contextlib.contextmanager
def _applying(function: Any) -> Iterator[None]:
    _note_loss()
    _tracing.functions.append(function)
    start = len(traced_code())
    try:
        yield
    finally:
        _tracing.functions.pop()
    if FunctionCtx.set_materialize_grads.__code__ in traced_code()[start:]:
        _tracing.lost.add(function)


watch_functions(_applying)
watch_grad_mode(_note_loss)


def keep_untraceable_functions_whole() -> None:
    """Has Dynamo trace again, with a single node for each call of one. That node runs in eager."""
    lost = [function for function in _tracing.lost if function not in _kept_whole]
    for function in lost:
        _kept_whole.add(function)
        torch.compiler.allow_in_graph(function)
    if lost:
        restart_tracing()
