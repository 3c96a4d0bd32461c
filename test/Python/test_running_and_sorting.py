import numpy as np
import pytest
from cases import assert_trees_close, check_batching, random_arrays, with_gradients

import nn_mlir as nn


def running(x):
    return [f(x, axis) for f in (nn.cummax, nn.cummin, nn.cumlogsumexp) for axis in (0, 1)]


def sorts(x):
    return [nn.argsort(x), nn.argsort(x.T, 0, descending=True).T, nn.sort(x), *nn.top_k(x, 3)]


def with_ties(shape, dtype):
    random = np.random.default_rng(0)
    x = (random.normal(size=shape) * 40).astype(np.int64).astype(dtype)
    if x.dtype.kind == "f":
        x *= random.choice(np.array([1, 1, 0.37, -0.0], dtype), shape)
        x.flat[random.integers(x.size or 1, size=min(x.size, 3))] = [np.nan, np.inf, -np.inf]
    return x


@pytest.mark.parametrize("dynamic", [(), (0, 1)])
def test_running_reductions(dynamic, target):
    compiled = nn.jit(running, target=target, dynamic_axes={"x": dynamic})
    for shape in [(5, 37), (1, 3001), (0, 3)]:
        x = with_ties(shape, np.float64) * 30
        x[:, :2] = -np.inf
        with np.errstate(invalid="ignore"):
            ufuncs = (np.maximum, np.minimum, np.logaddexp)
            expected = [f.accumulate(x, axis) for f in ufuncs for axis in (0, 1)]
        assert_trees_close(compiled(x), expected)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.uint64])
def test_running_extremes_of_integers(dtype):
    x = with_ties(40, dtype)
    expected = [np.maximum.accumulate(x), np.minimum.accumulate(x)]
    assert_trees_close(nn.jit(lambda x: [nn.cummax(x), nn.cummin(x)])(x), expected, 0, 0)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int8, np.uint64])
def test_sorts(dtype, target):
    compiled = nn.jit(sorts, target=target, dynamic_axes={"x": (0, 1)})
    for shape in [(5, 37), (2, 3001), (0, 3)]:
        x = with_ties(shape, dtype)
        falling = shape[1] - 1 - x[:, ::-1].argsort(stable=True)[:, ::-1]
        best = np.take_along_axis(x, falling[:, :3], 1), falling[:, :3]
        expected = [x.argsort(stable=True), falling, np.sort(x), *best]
        assert_trees_close(compiled(x), expected, 0, 0)


@pytest.mark.parametrize("shape", [(200_001,), (70, 300), (3, 16)])
def test_sorts_of_known_size(shape):
    x = with_ties(shape, np.float32)
    assert_trees_close(nn.argsort(x), x.argsort(stable=True), 0, 0)
    assert_trees_close(nn.top_k(x, 5)[0], np.flip(np.sort(x), -1)[..., :5], 0, 0)


def test_derivatives(target):
    (x,) = random_arrays(x=(3, 7)).values()
    nn.check_gradients(lambda x: running(x * x) + sorts(x * x), (x,), order=2, target=target)


def test_batching():
    function = with_gradients(lambda arrays: {"y": running(**arrays) + sorts(**arrays)[2:4]})
    check_batching(function, random_arrays(x=(3, 7)), ["x"])
