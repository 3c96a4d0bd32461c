"""`nn_mlir.profile`."""

import numpy as np

import nn_mlir as nn


def layer(x, w):
    return nn.tanh(x @ w).sum()


def test_a_derivative_counts_for_the_line_that_it_came_from():
    step, x = nn.jit(nn.grad(layer, 1)), np.full((64, 64), 0.01, np.float32)
    wanted = step(x, x)
    with nn.profile() as profile:
        for _ in range(3):
            np.testing.assert_array_equal(step(x, x), wanted)
    step(x, x)
    products = [cost for kernel, cost in profile.kernels.items() if kernel.op == "nn.matmul"]
    assert sum(cost.launches for cost in products) == 3 * 2
    slowest = next(iter(profile.lines))
    assert slowest[:2] == (__file__, layer.__code__.co_firstlineno + 1)
    assert "return nn.tanh(x @ w).sum()" in str(profile)


def test_says_that_nothing_ran():
    with nn.profile() as profile:
        assert "No compiled kernel" in str(profile)
