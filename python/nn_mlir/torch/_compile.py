"""Compiles a whole loss, with the gradients that it takes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from ._backend import backend, read_options
from ._internals import tracing_autograd_calls


def _capturing_gradients(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        # Inside another compiled function, that one's settings hold.
        if torch.compiler.is_dynamo_compiling():
            return function(*args, **kwargs)
        with tracing_autograd_calls():
            return function(*args, **kwargs)

    return call


def compile(f: Callable[..., Any], /, **options: Any) -> Callable[..., Any]:
    """As `torch.compile(f, backend="nn_mlir", options=options)`, for a function or a module.

    The calls of `torch.autograd.grad` in `f` are compiled with the rest, as one program.
    """
    read_options(options)
    compiled = torch.compile(f, backend=backend, options=options)
    if not isinstance(compiled, torch.nn.Module):
        return _capturing_gradients(compiled)
    compiled.forward = _capturing_gradients(compiled.forward)
    return compiled  # type: ignore[no-any-return]
