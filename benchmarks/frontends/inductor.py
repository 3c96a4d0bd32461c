"""Lets Inductor run at its best."""

import ctypes
from collections.abc import Callable

import torch
from torch._inductor import config


def allow_vector_code() -> None:
    """Call it before anything is compiled.

    Inductor silently emits scalar code unless a vectorized probe loads in a bare Python. With
    conda-forge's PyTorch that fails, since the probe needs SLEEF but does not link to it.
    """
    ctypes.CDLL(torch._C.__file__, ctypes.RTLD_GLOBAL)
    config.cpp.vec_isa_ok = True


def with_traced_gradients(
    loss: Callable[..., torch.Tensor], variable: int | None
) -> Callable[..., torch.Tensor]:
    """Compiles a loss that calls `autograd.grad`, since Inductor has no double backward.

    Dynamo refuses a variable that is made inside, so that tensor of the batch becomes one first.
    """
    compiled = torch.compile(loss, fullgraph=True, dynamic=False)

    def run(model: torch.nn.Module, *batch: torch.Tensor) -> torch.Tensor:
        given = (x.detach().requires_grad_() if n == variable else x for n, x in enumerate(batch))
        with torch._dynamo.config.patch(trace_autograd_ops=True):
            return compiled(model, *given)

    return run
