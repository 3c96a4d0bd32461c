"""Results that are ordinary, though a naive formula for them divides, overflows or cancels."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nn_mlir as nn

SMALL = [1e-37, 1e-30, 1e-20, 1e-10, 1e-4]
LARGE = [20, 40, 80, 100, 1e4, 1e10, 1e20, 1e30, 1e38]
POINTS = np.float32(
    [sign * x for sign in (1, -1) for x in (*SMALL, 0.5, 0.9999, 1.0001, 3, *LARGE)]
)

UNARY = """arccos arccosh arcsin arcsinh arctan arctanh cbrt cosh elu erf erfc exp exp2 expm1 gelu
log log10 log1p log2 log_sigmoid reciprocal rsqrt silu sinh softplus sqrt"""
BINARY = "arctan2 divide hypot logaddexp"


def assert_as_in_float64(function, *points, atol=1e-35):
    """Holds wherever the value and the slopes fit in float32."""

    def slopes(*xs):
        arguments = range(len(xs))
        return function(*xs), *nn.grad(lambda *xs: function(*xs).sum(), tuple(arguments))(*xs)

    value, *exact = nn.jit(slopes)(*(x.astype(np.float64) for x in points))
    _, *found = nn.jit(slopes)(*points)
    for ours, wanted in zip(found, exact, strict=True):
        fits = (abs(value) < 1e38) & (abs(wanted) < 1e37)
        assert fits.sum() >= 10
        assert_allclose(ours[fits], wanted[fits], rtol=1e-3, atol=atol)


@pytest.mark.parametrize("name", UNARY.split())
def test_slopes_at_extremes(name):
    assert_as_in_float64(getattr(nn, name), POINTS)


@pytest.mark.parametrize("function", [nn.sigmoid, nn.tanh])
def test_slopes_that_come_from_the_result(function):
    """They are within the rounding of 1, as PyTorch's and JAX's are."""
    assert_as_in_float64(function, POINTS, atol=1e-7)


@pytest.mark.parametrize("name", BINARY.split())
def test_slopes_of_pairs_at_extremes(name):
    points = POINTS if name != "logaddexp" else POINTS[abs(POINTS) <= 100]
    assert_as_in_float64(getattr(nn, name), *(x.ravel() for x in np.meshgrid(points, points)))


@pytest.mark.parametrize("at", [2.0, 2.00001, -0.5, 7.0])
@pytest.mark.parametrize("product", [nn.prod, lambda x: nn.cumprod(x)[-1]])
def test_every_derivative_of_a_product_beside_a_root(target, product, at):
    roots = np.float32([2, -0.5, 2, 4.25])
    polynomial = np.polynomial.Polynomial.fromroots(roots.astype(np.float64))

    def derivatives(t):
        functions = itertools.accumulate(
            range(4), lambda f, _: nn.grad(f), initial=lambda t: product(t - roots)
        )
        return nn.stack([f(t) for f in functions])

    wanted = [polynomial.deriv(order)(float(np.float32(at))) for order in range(5)]
    assert_allclose(nn.jit(derivatives, target=target)(np.float32(at)), wanted, 1e-4, 1e-9)


def test_a_product_of_many_zeros_has_every_derivative():
    function = lambda t: nn.prod(t * np.arange(1.0, 7))  # noqa: E731
    for _ in range(6):
        function = (lambda f: lambda t: nn.jvp(f, (t,), (np.float64(1),))[1])(function)
    assert nn.jit(function)(np.float64(0)) == 720 * 720


def test_the_slopes_of_a_product_out_of_range(target):
    x = np.float32([1e25, 1e25, 1e-22, 1e-22])
    assert_allclose(nn.jit(nn.grad(nn.prod), target=target)(x), [1e-19, 1e-19, 1e28, 1e28], 1e-5)


@pytest.mark.parametrize("length", [300, 70_000])
def test_running_sums_never_fall(target, length):
    generator = np.random.default_rng(0)
    terms = generator.exponential(size=(3, length)) * (generator.random((3, length)) < 0.2)
    sums = nn.jit(lambda x: nn.cumsum(x, 1), target=target)(terms.astype("f4"))
    assert (np.diff(sums) >= 0).all()
    assert_allclose(sums, terms.cumsum(1), rtol=2e-6)


def test_running_products_go_in_order(target):
    factors = np.float32([1e-36, *[1e6] * 11, 0, *[1e20] * 20])
    assert_allclose(nn.jit(nn.cumprod, target=target)(factors), factors.cumprod(), rtol=1e-5)


@pytest.mark.parametrize("value", [0.1, -31415.9, 7.7e8])
def test_a_constant_has_no_spread(target, value):
    def normalized(x):
        return nn.var(x, (1, 2)), nn.layer_norm(x, begin_norm_axis=1), nn.batch_norm(x)[0]

    for result in nn.jit(normalized, target=target)(np.full((3, 5, 37), value, "f4")):
        assert_array_equal(result, 0)


def test_a_scatter_sums_many_terms_accurately(target):
    rows = np.arange(200_000) % 2
    tally = nn.jit(lambda terms, rows: nn.zeros(500).at[rows].add(terms), target=target)
    assert_allclose(tally(np.full(len(rows), 0.1, "f4"), rows)[:3], [1e4, 1e4, 0], rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float16, nn.bfloat16])
def test_a_bias_is_added_before_the_rounding(target, dtype):
    x, w = np.array([[[2048, 3]]], dtype), np.ones((1, 1, 2), dtype)
    assert nn.jit(nn.conv, target=target)(x, w, np.array([-2048], dtype)).item() == 3


def unless_zero(x, then):
    return nn.cond(x > 0, then, lambda: 3 * x)


def root_by_a_loop(x):
    return nn.fori_loop(0, 2, lambda _, y: nn.sqrt(y), x)


def used_by_two_branches(x):
    root = nn.sqrt(x)
    return (unless_zero(x, lambda: root) + unless_zero(x, lambda: root * x)) / 2


def used_by_a_loop_without_trips(x):
    root = nn.sqrt(x)
    return nn.fori_loop(0, (x > 0).astype(int), lambda _, y: y * root, 3 * x)


def made_by_a_loop(x):
    root = root_by_a_loop(x)
    return unless_zero(x, lambda: root)


def used_in_an_inner_branch(x):
    logarithm = nn.log(x)
    return nn.cond(x < 1, lambda: unless_zero(x, lambda: logarithm), lambda: logarithm)


@pytest.mark.parametrize(
    "function",
    [used_by_two_branches, used_by_a_loop_without_trips, made_by_a_loop, used_in_an_inner_branch],
)
def test_code_that_did_not_run_adds_nothing(target, function):
    both = nn.jit(lambda x: (nn.grad(function)(x), nn.grad(nn.grad(function))(x)), target=target)
    assert both(np.float32(0)) == (3, 0)
    nn.check_gradients(function, (np.float64(0.3),), order=2)
