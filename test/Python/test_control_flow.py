import functools

import numpy as np
import pytest
from cases import assert_trees_close, random_arrays

import nn_mlir as nn


class Unrolled:
    """The same functions in plain Python."""

    tanh = staticmethod(np.tanh)

    @staticmethod
    def scan(f, carry, xs, length=None, reverse=False, checkpoint=False):
        ys = {}
        order = range(len(xs) if length is None else length)
        for i in reversed(order) if reverse else order:
            carry, ys[i] = f(carry, None if xs is None else xs[i])
        return carry, np.array([ys[i] for i in order])

    @staticmethod
    def fori_loop(lower, upper, body, value):
        return functools.reduce(lambda value, i: body(i, value), range(lower, upper), value)

    @staticmethod
    def while_loop(proceed, body, value):
        while proceed(value):
            value = body(value)
        return value

    @staticmethod
    def cond(flag, then, otherwise, *operands):
        return then(*operands) if flag else otherwise(*operands)

    @staticmethod
    def switch(index, branches, *operands):
        return branches[np.clip(index, 0, len(branches) - 1)](*operands)


def programs(xp, w, xs, count):
    def cell(state, x):
        h = xp.tanh(w @ state["h"] + x)
        return {"h": h, "sum": state["sum"] + h.sum()}, h * state["sum"]

    def choose(total, x):
        return xp.cond(x[0] > 0, lambda y: total * y.sum(), lambda y: 0.5, x), total

    start = {"h": xs[0], "sum": 0}
    branches = [lambda x: x, lambda x: x * w[0], xp.tanh]
    return {
        "scan": xp.scan(cell, start, xs),
        "reverse": xp.scan(cell, start, xs, reverse=True, checkpoint=True),
        "length": xp.scan(lambda h, _: (w @ h, h[0]), xs[0], None, length=3),
        "fori": xp.fori_loop(1, count, lambda i, h: h * xs[i] + xs[-i] / i, xs[0]),
        "while": xp.while_loop(lambda h: (h * h).sum() < 9, lambda h: h * (2 + w[0]), xs[1]),
        "cond": xp.scan(choose, 1.0, xs),
        "switch": [xp.switch(count + n, branches, xs[0]) for n in (-9, -3, 0)],
    }


ARGUMENTS = (*random_arrays(w=(3, 3), xs=(5, 3)).values(), np.array(4))


def test_values(target):
    found = nn.jit(programs, static_argnums=0, target=target)(nn, *ARGUMENTS)
    for name, expected in programs(Unrolled, *ARGUMENTS).items():
        assert_trees_close(found[name], expected, what=name)


def test_derivatives():
    nn.check_gradients(programs, (nn, *ARGUMENTS))


def test_a_carry_takes_the_dtype_of_the_body():
    total, _ = nn.scan(lambda total, x: (total + x, None), 0, np.ones(4, np.float32))
    assert (total, total.dtype) == (4, np.float32)
    assert nn.fori_loop(0, 1, lambda i, x: x + np.float64(0.1), nn.zeros(())) == 0.1


def test_loops_that_do_not_run():
    assert_trees_close(
        nn.scan(lambda total, x: (total + x, x), np.ones(2), np.ones((0, 2))),
        (np.ones(2), np.ones((0, 2))),
    )
    assert nn.fori_loop(3, 1, lambda i, x: x + 1, 7) == 7
    assert nn.scan(lambda _, x: (None, x * 2), None, np.arange(2))[1].tolist() == [0, 2]


def test_the_other_branch_does_not_run():
    lookup = nn.jit(lambda x, i: nn.cond(i < len(x), lambda: x[i], lambda: -1))
    assert [lookup(np.arange(3), i) for i in (2, 3)] == [2, -1]


@pytest.mark.parametrize(
    "rows_of", [lambda t: [t], lambda t: [3 - t], lambda t: [t // 2], lambda t: [t, t + 1]]
)
def test_gradient_of_rows_that_trips_may_share(rows_of):
    def total(x):
        return nn.fori_loop(0, 4, lambda t, s: s + sum(x[r] for r in rows_of(t)).sum(), x[0, 0] * 0)

    counts = np.bincount([row for t in range(4) for row in rows_of(t)], minlength=5)
    found = nn.jit(nn.grad(total))(np.ones((5, 3)))
    np.testing.assert_array_equal(found, counts[:, None] * np.ones(3))
