"""What a call takes from its caller: bytes as they lie, and the floating-point mode."""

import ctypes
import ctypes.util
import platform

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nn_mlir as nn


@pytest.mark.parametrize("count", [3, 1000])
def test_any_byte_but_zero_is_true(target, count):
    raw = np.resize(np.uint8([2, 0, 255, 1, 128]), count)

    def uses(flags):
        chosen = nn.cond(flags[0], lambda: 1, lambda: 0)
        return flags.sum(), ~flags, nn.where(flags, 1, 0), flags == flags[::-1], chosen

    for found, wanted in zip(
        nn.jit(uses, target=target)(raw.view(bool)), uses(raw != 0), strict=True
    ):
        assert_array_equal(found, wanted)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the mode's number is x86's")
def test_workers_round_as_their_caller_does():
    libm, upward = ctypes.CDLL(ctypes.util.find_library("m")), 0x800
    nudge = nn.jit(lambda x: x + np.float32(1e-20), threads=4)
    ones = np.ones(1 << 22, "f4")
    assert (nudge(ones) == 1).all()
    libm.fesetround(upward)
    try:
        results = [nudge(ones) for _ in range(5)]
    finally:
        libm.fesetround(0)
    assert (np.stack(results) > 1).all()
    assert (nudge(ones) == 1).all()
