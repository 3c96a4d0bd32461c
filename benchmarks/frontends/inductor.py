"""Lets Inductor run at its best."""

import ctypes

import torch
from torch._inductor import config


def allow_vector_code() -> None:
    """Call it before anything is compiled.

    Inductor silently emits scalar code unless a vectorized probe loads in a bare Python. With
    conda-forge's PyTorch that fails, since the probe needs SLEEF but does not link to it.
    """
    ctypes.CDLL(torch._C.__file__, ctypes.RTLD_GLOBAL)
    config.cpp.vec_isa_ok = True
