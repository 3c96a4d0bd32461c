import numpy as np
import pytest
from cases import assert_trees_close, check_values, random_arrays, split_cases
from test_numpy_functions import CASES, make_arrays

import nn_mlir as nn

ROWS = dict.fromkeys("abcpi", 0)


@pytest.mark.parametrize("group", CASES)
def test_numpy_functions(group):
    check_values(CASES[group], make_arrays(4), make_arrays(6), dynamic_axes=ROWS)


def test_slices_and_arithmetic_on_extents(target):
    cases = split_cases("""
        x[1:], x[:-2], x[::-2], x[-3:5:2], x[-1], x[[0, -1]], x[: x.shape[0] // 2], x[1:] - x[:-1]
        x / x.shape[0], xp.ones((x.shape[0] * 2 + 1, 2), bool), x.size % 4 + x.shape[0] ** 0.5
    """)
    arrays = [random_arrays(x=(rows, 3)) for rows in (1, 2, 7)]
    check_values(cases, *arrays, dynamic_axes={"x": 0}, target=target)


def test_one_trace_serves_every_extent():
    shapes = []

    def loss(w, x):
        h = nn.conv(x, w, padding="same").reshape(x.shape[0], -1)
        shapes.append(repr(h.shape))
        total, rows = nn.scan(lambda total, row: (total * 0.5 + row, nn.sin(total)), h[0], h)
        _, pullback = nn.vjp(lambda rows: nn.tanh(rows) * h, rows)
        return total.sum() + pullback(h)[0].at[np.array([0, 0])].set(w[0, 0, :2, None]).mean()

    dynamic = nn.jit(nn.value_and_grad(loss), dynamic_axes={"x": 0})
    batches = [random_arrays(w=(2, 1, 3), x=(rows, 1, 4)).values() for rows in (1, 5, 3)]
    results = [dynamic(*batch) for batch in batches]
    assert shapes == ["(?, 8)"]
    assert_trees_close(results[-1], nn.value_and_grad(loss)(*batches[-1]))


def test_named_axes_have_one_extent():
    @nn.jit(dynamic_axes={"x": {0: "batch"}, 1: {-1: "batch"}})
    def scale(x, y):
        assert x.shape[0] == y.shape[0]
        return x * y[:, None]

    assert scale(np.ones((3, 2)), np.arange(3.0))[:, 0].tolist() == [0, 1, 2]
    with pytest.raises(nn.RunError, match="axis 0 of y has extent 4 and axis 0 of x has 3"):
        scale(np.ones((3, 2)), np.ones(4))


def test_extents_that_disagree_name_the_line():
    for function in (
        lambda x, y: x + y,
        lambda x, y: nn.broadcast_to(y, x.shape),
        lambda x, y: nn.while_loop(lambda z: z[0] > 0, lambda z: -y, x),
    ):
        with pytest.raises(nn.RunError, match=r"(?s) 4.* 3\n +lambda x, y"):
            nn.jit(function, dynamic_axes={"x": 0, "y": 0})(np.ones(3), np.ones(4))


def test_branches_may_differ_in_a_dynamic_extent():
    @nn.jit(dynamic_axes={"x": 0})
    def count(x):
        return nn.cond(x[0] > 0, lambda: x, lambda: x[2:]).shape[0]

    assert [count(np.ones(5)), count(np.zeros(5))] == [5, 3]


def test_specs():
    text = nn.jit(nn.matmul).mlir(nn.ArraySpec((None, 3)), nn.ArraySpec((3, 2)))
    assert "-> tensor<?x2xf32>" in text


@pytest.mark.parametrize("batch", [2, 4])
def test_a_gather_checks_the_axes_that_it_shares_with_its_indices(batch):
    gather = nn.Program("""
    func.func @main(%x: tensor<?x?xf32>, %i: tensor<?x?xi32>) -> tensor<?x?xf32> {
      %y = nn.gather %x, %i axis = 1 batch_dims = 1
        : (tensor<?x?xf32>, tensor<?x?xi32>) -> tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }""").compile()
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    assert gather(x, np.ones((3, 7), np.int32))[0].tolist() == x[:, [1] * 7].tolist()
    with pytest.raises(nn.RunError, match=f"extent {batch} on batch axis 0, but input has 3"):
        gather(x, np.ones((batch, 7), np.int32))


def test_a_pullback_of_an_extent_that_its_function_works_out():
    def f(x, w):
        y, pull = nn.vjp(lambda x: nn.conv(x, w), x)
        return pull(nn.ones_like(y))[0]

    found = nn.jit(f, dynamic_axes={"x": 2})(np.ones((1, 1, 5)), np.ones((3, 1, 2)))
    np.testing.assert_array_equal(found, [[[3, 6, 6, 6, 3]]])
