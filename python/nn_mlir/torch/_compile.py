"""Compiles a whole step, with the derivatives that it takes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from ._backend import read_options, whole_step_backend


def compile(
    f: Callable[..., Any] | torch.export.ExportedProgram, /, **options: Any
) -> Callable[..., Any]:
    """As `torch.compile(f, backend="nn_mlir", options=options)`, for a function or a module.

    The calls of `torch.autograd.grad` in `f`, and the ops whose sizes depend on data, are compiled
    with the rest as one program. A program from `torch.export` stands for its module.
    """
    read_options(options)
    if isinstance(f, torch.export.ExportedProgram):
        f = f.module()
    return torch.compile(f, backend=whole_step_backend, options=options)  # type: ignore[no-any-return]
