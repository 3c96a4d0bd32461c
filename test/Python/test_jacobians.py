import math

import numpy as np
import pytest
from cases import assert_trees_close, random_arrays
from numpy.polynomial import Polynomial

import nn_mlir as nn

X, W, V, POINTS = random_arrays(x=3, w=(4, 3), v=4, points=(5, 3)).values()
SLOPE = 1 - np.tanh(W @ X) ** 2


def network(x, w=W):
    return nn.tanh(w @ x) @ V


def tanh_derivative(order, z):
    """Each is a polynomial in tanh."""
    p = Polynomial([0, 1])
    for _ in range(order):
        p = p.deriv() * Polynomial([1, 0, -1])
    return p(np.tanh(z))


@pytest.mark.parametrize("jacobian", [nn.jacfwd, nn.jacrev, nn.jacobian])
def test_jacobians(jacobian, target):
    def f(x, p):
        return {"y": nn.tanh(p["w"] @ x) * p["s"], "total": x.sum()}, x * 2

    found, aux = nn.jit(jacobian(f, (0, 1), has_aux=True), target=target)(
        X, {"w": W, "s": np.float64(2)}
    )
    in_w = 2 * np.einsum("ij,i,k->ijk", np.eye(4), SLOPE, X)
    expected = {
        "y": (2 * SLOPE[:, None] * W, {"w": in_w, "s": np.tanh(W @ X)}),
        "total": (np.ones(3), {"w": np.zeros((4, 3)), "s": np.array(0.0)}),
    }
    assert nn.tree.structure(found) == nn.tree.structure(expected)
    assert_trees_close((found, aux), (expected, 2 * X))


@pytest.mark.parametrize("jacobian", [nn.jacfwd, nn.jacrev])
def test_jacobians_of_any_size(jacobian):
    compiled = nn.jit(lambda x: jacobian(lambda x: nn.cumsum(x * x))(x), dynamic_axes={"x": 0})
    for x in (V, X[:1], X[:0]):
        assert_trees_close(compiled(x), np.tril(np.ones((len(x), 1)) * 2 * x))
    with pytest.raises(nn.Error, match="returns floats"):
        jacobian(nn.argmax)(X)


def test_hessians(target):
    expected = np.einsum("h,hi,hj->ij", V * tanh_derivative(2, W @ X), W, W)
    for hessian in (
        nn.hessian(network),
        nn.jacrev(nn.jacfwd(network)),
        nn.jacrev(nn.jacrev(network)),
    ):
        assert_trees_close(nn.jit(hessian, target=target)(X), expected)
    blocks = nn.hessian(lambda a, b: a**2 * b.sum(), (0, 1))(np.float64(3), X)
    assert_trees_close(
        blocks, ((2 * X.sum(), np.full(3, 6.0)), (np.full(3, 6.0), np.zeros((3, 3))))
    )


def test_laplacians_nest_and_train(target):
    def powers(w):
        def u(x):
            return network(x, w)

        return nn.vmap(nn.laplacian(u))(POINTS), nn.vmap(nn.laplacian(nn.laplacian(u)))(POINTS)

    norms, z = (W * W).sum(1), POINTS @ W.T
    expected = tanh_derivative(2, z) @ (V * norms), tanh_derivative(4, z) @ (V * norms**2)
    assert_trees_close(nn.jit(powers, target=target)(W), expected)
    nn.check_gradients(powers, (W,), order=1)


def test_laplacians_of_pytrees_through_control_flow():
    def f(p, n):
        def step(h, w):
            return nn.cond(n > 0, lambda: nn.sin(h * w) + p["t"] * h.sum(), lambda: h), None

        return nn.scan(step, p["x"], W)[0]

    def trace(p, n):
        blocks = nn.hessian(f)(p, n)
        return nn.einsum("oii->o", blocks["x"]["x"]) + blocks["t"]["t"]

    p = {"x": X, "t": np.float64(0.3)}
    assert_trees_close(nn.jit(nn.laplacian(f))(p, 1), nn.jit(trace)(p, 1))


@pytest.mark.parametrize("x", [np.float64(0.3), X])
def test_reverse_mode_of_high_order(x):
    def derivative(f):
        return nn.grad(lambda x: f(x).sum())

    f = nn.tanh
    for _ in range(16):
        f = derivative(f)
    np.testing.assert_allclose(f(x), tanh_derivative(16, x), 1e-8)


def test_nested_gradients_of_rows(target):
    def partial(f, column):
        return lambda x: nn.grad(lambda x: f(x).sum())(x)[:, column]

    def u(x):
        return nn.tanh(x @ W.T) @ V

    def mixed(x):
        return u(x) * u(x[::-1])

    def third(f):
        return partial(partial(partial(f, 0), 2), 2)

    found = nn.jit(lambda x: third(u)(x), target=target, dynamic_axes={"x": 0})(POINTS)
    assert_trees_close(found, tanh_derivative(3, POINTS @ W.T) @ (V * W[:, 0] * W[:, 2] ** 2))

    def along(f, column):
        return lambda x: nn.jvp(f, (x,), (np.eye(3)[[column] * 5],))[1]

    # Rows that meet are no rows, but the sums of the gradients still follow from forward mode.
    np.testing.assert_allclose(
        third(mixed)(POINTS).sum(), along(along(along(mixed, 0), 2), 2)(POINTS).sum()
    )


def test_the_choice_of_mode_adds_no_nan():
    def third(f, pick):
        def derivative(g):
            return lambda x: pick(nn.grad(g)(x))

        return derivative(derivative(derivative(f)))

    assert third(lambda x: nn.sqrt(nn.relu(x)) + x**3, lambda g: g)(np.float64(-1)) == 6
    assert third(lambda x: x[0] ** 3 + nn.sqrt(x[1]), lambda g: g[0])(np.array([1.0, 0.0])) == 6
    narrow = third(lambda x: nn.sin((x * 300).astype(np.float16)) * 1e-3, lambda g: g)
    assert narrow(np.float32(0.01)) == pytest.approx(-27000 * math.cos(3), 0.01)


@nn.custom_jvp
def log1pexp(x):
    return nn.log(1 + nn.exp(x))


@log1pexp.defjvp
def _(primals, tangents):
    return log1pexp(*primals), nn.sigmoid(*primals) * tangents[0]


def test_custom_jvp_serves_both_modes_at_every_order(target):
    def derivatives(x):
        first = nn.grad(log1pexp)
        return (
            first(x),
            nn.jvp(log1pexp, (x,), (nn.ones_like(x),))[1],
            nn.grad(first)(x),
            nn.laplacian(log1pexp)(x),
        )

    # Without the rule, the slope at 1000 is NaN.
    slopes, curvatures = np.array([0.5, 1]), np.array([0.25, 0])
    found = nn.jit(nn.vmap(derivatives), target=target)(np.array([0, 1000.0]))
    assert_trees_close(found, (slopes, slopes, curvatures, curvatures))
    assert_trees_close(nn.grad(lambda x: nn.vmap(log1pexp)(x).sum())(np.array([0, 1000.0])), slopes)


def test_custom_jvp_must_be_linear():
    product = nn.custom_jvp(lambda a, b: a * b)
    product.defjvp(lambda x, d: (product(*x), product(d[0], x[1]) + product(x[0], d[1])))
    assert nn.grad(product, (0, 1))(2.0, 3.0) == (3, 2)
    for wrong in (nn.multiply, lambda a, _: abs(a), lambda a, _: nn.stop_gradient(a)):
        product.defjvp(lambda x, d, wrong=wrong: (product(*x), wrong(*d)))
        with pytest.raises(nn.Error, match="is not linear in a tangent"):
            nn.grad(product, (0, 1))(2.0, 3.0)


def test_custom_jvp_spellings():
    @nn.custom_jvp
    def product(a, b, n):
        return a * b * n

    product.defjvps(lambda da, y, a, b, n: da * 10, lambda db, y, a, b, n: db * y, None)
    assert nn.grad(product, (0, 1))(2.0, 3.0, 1) == (10, 6)

    wave = nn.custom_jvp(lambda k, x: nn.sin(k * x), nondiff_argnums=0)
    wave.defjvp(lambda k, xs, ds: (wave(k, *xs), k * wave(k, xs[0] + math.pi / 2 / k) * ds[0]))
    np.testing.assert_allclose(nn.hessian(wave, 1)(2, np.float64(0.4)), -4 * math.sin(0.8))

    wave.defjvp(lambda k, xs, ds: (wave(k, *xs), nn.stack([*ds, *ds])))
    with pytest.raises(nn.Error, match=r"a tangent from jvp is .* but its result is"):
        nn.grad(wave, 1)(2, 0.4)
    with pytest.raises(nn.Error, match="before defjvp"):
        nn.grad(nn.custom_jvp(nn.sin))(1.0)
