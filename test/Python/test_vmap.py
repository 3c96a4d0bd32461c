import numpy as np
import pytest
from cases import assert_trees_close, random_arrays

import nn_mlir as nn

X, Y, W = random_arrays(x=(4, 3), y=(3, 4), w=(3, 3)).values()


def loop(function, *arrays):
    return nn.tree.map(lambda *each: np.stack(each), *map(function, *arrays))


def test_axes_and_pytrees():
    def f(pair, scale, *, shift):
        return {"dot": pair["x"] @ pair["y"] * scale + shift, "both": (pair["x"], W), "name": "f"}

    out_axes = {"dot": 0, "both": (-1, None), "name": None}
    found = nn.vmap(f, ({"x": 0, "y": -1}, None), out_axes)(
        {"x": X, "y": Y}, 2, shift=np.arange(4.0)
    )
    assert found.pop("name") == "f"
    assert_trees_close(found, {"dot": 2 * np.diag(X @ Y) + np.arange(4), "both": (X.T, W)})
    assert nn.vmap(lambda: 1, axis_size=2)().tolist() == [1, 1]
    assert_trees_close(nn.vmap(nn.vmap(nn.dot, (None, 1)), (0, None))(X, Y), X @ Y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: nn.vmap(f)(X, Y), "b has extent 3 on axis 0, but a has 4 on axis 0"),
        (lambda f: nn.vmap(f)([X, {"k": Y}], X), r"a\[1\]\['k'\] has extent 3 .* a\[0\] has 4"),
        (lambda f: nn.vmap(f, (0, 2))(X, Y), "cannot map axis 2 of b, .* has 2 axes"),
        (lambda f: nn.vmap(f)(X, 1.0), "cannot map axis 0 of b, .* give None in in_axes"),
        (lambda f: nn.vmap(f, (0,))(X, X), r"in_axes=\(0,\) does not fit"),
        (lambda f: nn.vmap(f, 0.5)(X, X), "must hold integers and None"),
        (lambda f: nn.vmap(f, None)(X, X), "needs an argument to map"),
        (lambda f: nn.vmap(f, out_axes=2)(X, X), "on axis 2 of result, .* would have 2 axes"),
        (lambda f: nn.vmap(f, out_axes=None)(X, X), "unmapped, but depends on a mapped input"),
        (lambda f: nn.vmap(f, axis_size=5)(X, X), "axis_size has extent 5 .* a has 4"),
        (
            lambda f: nn.jit(nn.vmap(f), dynamic_axes={"a": 0, "b": 0})(X, X[:2]),
            "b has extent 2 on axis 0, but a has 4 on axis 0",
        ),
    ],
)
def test_errors(call, message):
    with pytest.raises(nn.Error, match=message):
        call(lambda a, b: a + b)


def test_one_compilation_serves_every_number_of_lanes(target):
    def loss(w, x):
        return nn.cond(x[0] > 0, lambda: nn.tanh(w @ x).sum(), lambda: (x @ w @ x) ** 2)

    def per_sample(w, xs):
        return nn.vmap(nn.grad(loss), (None, 0))(w, xs)

    compiled = nn.jit(per_sample, dynamic_axes={"xs": 0}, target=target)
    expected = loop(lambda x: nn.grad(loss)(W, x), X)
    for count in (4, 1, 0):
        assert_trees_close(compiled(W, X[:count]), expected[:count])


def by_cond(w, x):
    return nn.cond(x > 0, lambda: nn.sqrt(w * x), lambda: w * 3)


def by_value_from_outside(w, x):
    root = nn.sqrt(w * x)
    return nn.cond(x > 0, lambda: root, lambda: w * 3)


def by_loop_that_does_not_run(w, x):
    count = nn.where(x > 0, 1, 0)
    return nn.fori_loop(0, count, lambda _, y: y + nn.sqrt(w * x) - w * 3, w * 3)


def by_while(w, x):
    def step(state):
        return nn.sqrt(w * state[1]), -state[1]

    return nn.while_loop(lambda state: state[1] > 0, step, (w * 3, x))[0]


@pytest.mark.parametrize("f", [by_cond, by_value_from_outside, by_loop_that_does_not_run, by_while])
def test_a_lane_that_stays_out_adds_no_nan(target, f):
    def total(w, xs):
        return nn.vmap(f, (None, 0))(w, xs).sum()

    def derivatives(w, xs):
        per_lane = nn.vmap(nn.grad(f, (0, 1)), (None, 0))(w, xs)
        return nn.value_and_grad(total, (0, 1))(w, xs), per_lane, nn.grad(nn.grad(total))(w, xs)

    compiled = nn.jit(derivatives, target=target)
    dx = [0, 0, 0.25, 0, 0.5]
    expected = (12.0, (10.5, np.array(dx))), (np.array([3, 3, 1, 3, 0.5]), np.array(dx)), -0.75
    assert_trees_close(compiled(np.array(1.0), np.array([0, -1, 4, np.nan, 1])), expected)
    assert compiled(np.array(1.0), np.zeros(5))[0][1][0] == 15


def test_a_lane_that_stays_out_fails_no_check(target):
    def look_up(i):
        return nn.cond(i < 3, lambda: nn.asarray(W)[i, 0] + 6 // (3 - i), lambda: np.float64(-1))

    def add_up(n, start):
        return nn.fori_loop(start, n, lambda i, total: total + nn.asarray(X)[i, 0], np.float64(0))

    found = nn.jit(nn.vmap(look_up), target=target)(np.array([3, 0, 99, 2]))
    assert_trees_close(found, np.array([-1, W[0, 0] + 2, -1, W[2, 0] + 6]))
    sums = nn.jit(nn.vmap(add_up), target=target)
    assert_trees_close(
        sums(np.array([4, 4, 50]), np.array([0, 3, 50])), np.array([X[:, 0].sum(), X[3, 0], 0])
    )
    with pytest.raises(nn.RunError, match="index 4 is out of"):
        sums(np.array([4, 5, 50]), np.array([0, 3, 50]))


def test_lanes_finish_at_their_own_pace(target):
    def root(a):
        return nn.while_loop(lambda x: abs(x * x - a) > 1e-13 * a, lambda x: (x + a / x) / 2, a)

    def derivatives(a):
        return nn.vmap(nn.value_and_grad(root))(a), nn.grad(lambda a: nn.vmap(root)(a).sum())(a)

    a = np.array([2, 1e6, 0.3])
    assert_trees_close(
        nn.jit(derivatives, target=target)(a), ((a**0.5, 0.5 / a**0.5), 0.5 / a**0.5), 1e-8
    )


def test_each_key_draws_its_own_numbers(target):
    def draw(key):
        first, second = nn.random.split(key)
        return (
            nn.random.normal(first, (2, 3)),
            nn.random.permutation(second, 5),
            nn.random.randint(key, (2,), 0, 9),
        )

    keys = nn.random.split(nn.random.key(7), 3)
    assert_trees_close(nn.jit(nn.vmap(draw), target=target)(keys), loop(draw, keys), 1e-5, 1e-6)


def test_scans_updates_and_checkpoints(target):
    @nn.checkpoint
    def cell(h, x):
        return nn.tanh(W @ h + x), h.sum()

    def f(x, i):
        last, sums = nn.scan(cell, x, nn.outer(x, x))
        return (last.at[i].set(sums[2 - i]) * x).sum()

    both, i = nn.value_and_grad(f), np.array([0, 2, 1, 2])
    assert_trees_close(nn.jit(nn.vmap(both), target=target)(X, i), loop(both, X, i))


def test_custom_rules_hold_on_either_side():
    @nn.custom_vjp
    def scaled(w, x):
        return w * x

    scaled.defvjp(lambda w, x: (scaled(w, x), x), lambda x, g: (nn.sign(g * x), 7 * g))
    x = X[:, 0]
    outside = nn.grad(lambda w, x: nn.vmap(scaled, (None, 0))(w, x).sum(), (0, 1))(2.0, x)
    np.testing.assert_allclose(outside[0], np.sign(x).sum())
    assert outside[1].tolist() == [7] * 4
    inside = nn.vmap(nn.grad(scaled), (None, 0))(np.float64(2), x)
    assert_trees_close(inside, np.sign(x))


def test_other_sums_stay_as_written():
    """Taken apart, these would cancel."""
    big = np.array([1e8, -3e8, 7e8], np.float32)
    assert (
        nn.jit(lambda a, b: nn.vmap(nn.subtract)(a, b).sum())(big + np.float32([8, 0, 0]), big) == 8
    )


def test_data_beside_directions_is_not_summed_early():
    def f(v, t):
        return nn.jvp(lambda a: a, (np.float32(1),), (v,))[1] - t

    big = np.array([1e8, -3e8, 7e8], np.float32)
    assert nn.jit(lambda v, t: nn.vmap(f)(v, t).sum())(big + np.float32([8, 0, 0]), big) == 8


def with_rule(backward):
    f = nn.custom_vjp(lambda x: x)
    f.defvjp(lambda x: (x, None), lambda _, g: (backward(g),))
    return f


unit, clipped = with_rule(lambda g: g / abs(g)), with_rule(lambda g: nn.clip(g, -1, 1))


def twice_used(w, x):
    y = clipped(w * x)
    return nn.cond(x > 0, lambda: y * 5, lambda: x) + nn.cond(x > 1, lambda: y * 5, lambda: x)


@pytest.mark.parametrize(
    "f",
    [
        twice_used,
        lambda w, x: nn.cond(x > 0, lambda: unit(w * x), lambda: x),
        lambda w, x: nn.fori_loop(0, x.astype(int), lambda _, y: unit(y * w), w),
        lambda w, x: nn.while_loop(lambda y: y < x, lambda y: unit(y * w + 1), w),
        lambda w, x: nn.checkpoint(lambda y: nn.cond(x > 0, lambda: y, lambda: w))(nn.sqrt(w * x)),
        lambda w, x: nn.cond(x > 9, lambda y: y, lambda _: w, nn.sqrt(w - 2)),
    ],
)
def test_the_gradient_is_that_of_the_loop(f):
    w, xs = np.float64(1), np.array([-1, 0, 2, 4.0])
    found = nn.grad(lambda w: nn.vmap(f, (None, 0))(w, xs).sum())(w)
    assert found == pytest.approx(sum(nn.grad(f)(w, x) for x in xs))


def test_shared_arguments_and_sizes():
    assert_trees_close(nn.vmap(lambda w, i: w[i], (None, 0))(W, np.array([2, 0])), W[[2, 0]])
    count = nn.jit(lambda x: nn.vmap(lambda: 1, axis_size=x.shape[0])(), dynamic_axes={"x": 0})
    assert count(X).tolist() == [1] * 4
