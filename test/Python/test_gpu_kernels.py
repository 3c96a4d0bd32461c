"""Row kernels, running sums, sorts and scatters on each GPU target, against the CPU or NumPy."""

import ml_dtypes
import numpy as np
import pytest

import nn_mlir as nn

TARGETS = nn.available_targets()
on_gpus = pytest.mark.parametrize("target", TARGETS[1:])
everywhere = pytest.mark.parametrize("target", TARGETS)


def normal(*shape, dtype="f4", seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(dtype)


def assert_like_the_cpu(target, f, *args, tolerance=2e-5, **options):
    """The third call replays a graph."""
    wanted, compiled = nn.jit(f, **options)(*args), nn.jit(f, target=target, **options)
    first = nn.tree.leaves(compiled(*args))
    compiled(*args)
    for ours, again, cpus in zip(
        first, nn.tree.leaves(compiled(*args)), nn.tree.leaves(wanted), strict=True
    ):
        assert ours.tobytes() == again.tobytes()
        ours, cpus = np.float64(ours), np.float64(cpus)
        scale = np.abs(cpus[np.isfinite(cpus)]).max(initial=1)
        np.testing.assert_allclose(ours, cpus, rtol=0, atol=tolerance * scale)


def with_gradients(f):
    def both(cotangent, *args):
        value, pullback = nn.vjp(f, *args)
        return value, pullback(cotangent)

    return both


ROWS = [(70, 3), (1, 10), (37, 100), (40, 256), (19, 1001), (18, 2052), (3, 8192), (2, 3, 5, 12)]


@on_gpus
@pytest.mark.parametrize("shape", ROWS, ids=str)
def test_softmax_of_a_layer_norm(target, shape):
    f = with_gradients(lambda x, scale, bias: nn.softmax(nn.layer_norm(x, scale, bias)))
    vectors = normal(shape[-1], seed=1), normal(shape[-1], seed=2)
    assert_like_the_cpu(target, f, normal(*shape, seed=3), normal(*shape), *vectors)


@on_gpus
@pytest.mark.parametrize("dtype", ["f8", "f2", ml_dtypes.bfloat16])
def test_rows_of_other_types_over_two_axes(target, dtype):
    f = with_gradients(lambda x, scale: nn.layer_norm(x, scale, begin_norm_axis=1))
    arrays = (normal(*shape, dtype=dtype) for shape in [(21, 5, 24), (21, 5, 24), (5, 24)])
    assert_like_the_cpu(target, f, *arrays, tolerance=4 * float(ml_dtypes.finfo(dtype).eps))


@on_gpus
@pytest.mark.parametrize("rows", [0, 1, 33])
def test_a_dynamic_count_of_rows(target, rows):
    f = with_gradients(lambda x, scale: nn.log_softmax(nn.layer_norm(x, scale)))
    arrays = normal(rows, 40), normal(rows, 40, seed=1), normal(40)
    assert_like_the_cpu(target, f, *arrays, dynamic_axes={0: {0: "n"}, 1: {0: "n"}})


@on_gpus
def test_a_row_keeps_its_nan_to_itself(target):
    x = normal(9, 20)
    x[2, 19], x[8, 0], x[4, 3] = np.nan, np.inf, -np.inf
    assert_like_the_cpu(target, nn.softmax, x)


@on_gpus
def test_a_row_that_needs_another_rows_result(target):
    def f(x):
        y = nn.softmax(x)
        return nn.softmax(y + y.T) / y.sum(0)

    assert_like_the_cpu(target, f, normal(24, 24))


LINES = [((1,), 0), ((7,), 0), ((9000,), 0), ((20001,), 0), ((5, 300), 1), ((700, 3), 0)]
LINES += [((3, 50, 40), 1), ((4, 0), 0), ((0, 4), 0)]


@everywhere
@pytest.mark.parametrize(("shape", "axis"), LINES, ids=str)
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_cumsum_and_its_gradient(target, shape, axis, is_dynamic):
    # Small whole numbers add up exactly.
    x, cotangent = (np.round(4 * normal(*shape, seed=seed)) for seed in (0, 1))
    dynamic = {0: {axis: "n"}, 1: {axis: "n"}} if is_dynamic else None
    f = with_gradients(lambda x: nn.cumsum(x, axis))
    sums, (gradient,) = nn.jit(f, target=target, dynamic_axes=dynamic)(cotangent, x)
    np.testing.assert_array_equal(sums, x.cumsum(axis))
    np.testing.assert_array_equal(gradient, np.flip(np.flip(cotangent, axis).cumsum(axis), axis))


@everywhere
def test_cumsum_is_exact_over_long_lines_and_keeps_nan_from_the_past(target):
    cumsum = nn.jit(nn.cumsum, target=target)
    x = np.full(2**17, 0.1, "f4")
    x[-5] = np.nan
    np.testing.assert_allclose(cumsum(x), x.astype("f8").cumsum(), rtol=3e-7)
    assert cumsum(np.ones(5000, "f2"))[-1] == 5000
    assert cumsum(np.full(3000, 2**40))[-1] == 3000 * 2**40


@everywhere
@pytest.mark.parametrize("shape", [(2,), (33, 5), (3, 700), (2049,), (2, 9000)], ids=str)
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_argsort_is_stable(target, shape, is_dynamic):
    x = np.round(normal(*shape) * 20)
    x.flat[::7], x.flat[1::11], x.flat[2::13], x.flat[3::17] = np.nan, -0.0, -np.inf, -np.nan
    argsort = nn.jit(
        lambda x: nn.argsort(x),
        target=target,
        dynamic_axes={0: len(shape) - 1} if is_dynamic else None,
    )
    np.testing.assert_array_equal(argsort(x), np.argsort(x, stable=True))


@everywhere
@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u4", "i8", "u8", "f2", "f8"])
def test_argsort_of_each_type(target, dtype):
    bits = np.random.default_rng(0).integers(256, size=60 * np.dtype(dtype).itemsize, dtype="u1")
    x = (bits % 2 == 1 if dtype == "?" else bits.view(dtype)).reshape(30, 2)
    f = nn.jit(lambda x: (nn.argsort(x, 0), nn.argsort(x, 0, descending=True)), target=target)
    up, down = f(x)
    np.testing.assert_array_equal(up, np.argsort(x, 0, stable=True))
    np.testing.assert_array_equal(down, (29 - np.argsort(x[::-1], 0, stable=True))[::-1])


@on_gpus
@pytest.mark.parametrize(
    ("table", "axis", "count"),
    [
        ((9, 8), 0, (5,)),
        ((50, 12), 0, (4, 30)),
        ((7, 5), 0, (3000,)),
        ((300,), 0, (1000,)),
        ((300,), 0, (5000,)),
        ((11, 40), 1, (100,)),
        ((12, 40), 1, (4200,)),
        ((3, 20, 4), 1, (400,)),
    ],
    ids=str,
)
@pytest.mark.parametrize("is_dynamic", [False, True])
def test_the_gradient_of_a_gather(target, table, axis, count, is_dynamic):
    # Most are the same, as padding tokens are.
    indices = np.random.default_rng(0).integers(-2 * table[axis], table[axis], count).clip(0)
    f = nn.grad(lambda x, indices: nn.sin(nn.take(x, indices, axis)).sum())
    dynamic = {0: axis, 1: 0} if is_dynamic else None
    x, hits = normal(*table), np.bincount(indices.ravel(), minlength=table[axis])
    found = nn.jit(f, target=target, dynamic_axes=dynamic)(x, indices)
    wanted = np.moveaxis(np.moveaxis(np.cos(x), axis, -1) * hits, -1, axis)
    np.testing.assert_allclose(found, wanted, rtol=2e-5, atol=1e-6)


@on_gpus
@pytest.mark.parametrize("count", [2, 20, 300])
def test_gathers_in_a_loop_add_to_one_gradient(target, count):
    def f(table, indices):
        return nn.scan(lambda total, i: (total + nn.sin(table[i]).sum(), ()), 0.0, indices)[0]

    indices = np.random.default_rng(0).integers(6, size=(3, count))
    assert_like_the_cpu(target, nn.grad(f), normal(10, 4), indices)


@on_gpus
@pytest.mark.parametrize(("channels", "side"), [(1, 9), (10, 6), (2, 34)])
def test_the_samplers_gradients(target, channels, side):
    f = with_gradients(nn.spatial_transformer_sampler)
    images = normal(2, channels, side, side), normal(2, channels, 7, 8, seed=1)
    assert_like_the_cpu(target, f, *images, 0.6 * normal(2, 2, side, side, seed=2))


@on_gpus
def test_many_sums_of_columns_at_once(target):
    f = lambda x: [(x**n).sum(0) for n in range(1, 14)]  # noqa: E731
    assert_like_the_cpu(target, f, normal(600, 128) / 3)
