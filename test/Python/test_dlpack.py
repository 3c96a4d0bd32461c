"""Other libraries' device arrays. On the simulated device, a stand-in plays that library."""

import importlib
import sys

import ml_dtypes
import numpy as np
import pytest

import nn_mlir as nn

pytestmark = pytest.mark.skipif("cuda-sim" not in nn.available_targets(), reason="needs a GPU")


class Foreign:
    """Shows nothing but DLPack."""

    def __init__(self, array, is_versioned=True):
        self.array, self.is_versioned = array, is_versioned

    def __dlpack__(self, *, stream, max_version):
        assert stream == 1
        return self.array.__dlpack__(max_version=max_version if self.is_versioned else None)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __array_namespace__(self):
        return sys.modules[__name__]

    def copy(self):
        return foreign(np.asarray(self.array))


def from_dlpack(array):
    return Foreign(array)


def foreign(values, **options):
    return Foreign(nn.to_device(values, "cuda-sim"), **options)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u1", "u4", ml_dtypes.bfloat16])
def test_results_come_back_in_the_same_library(dtype):
    x = np.arange(6).reshape(2, 3).astype(dtype)
    f = nn.jit(lambda x, y: {"sum": x + y, "any": (x > 4).any()}, target="cuda-sim")
    results = f(foreign(x), x)
    assert all(isinstance(result, Foreign) for result in results.values())
    np.testing.assert_array_equal(np.asarray(results["sum"].array), 2 * x, strict=True)
    assert np.asarray(results["any"].array)


def test_a_dynamic_result_outlasts_the_next_call():
    f = nn.jit(lambda x: 2 * x, target="cuda-sim", dynamic_axes={0: 0})
    first, second = f(foreign(np.ones(3))), f(foreign(np.zeros(4)))
    assert [np.asarray(x.array).tolist() for x in (first, second)] == [[2] * 3, [0] * 4]


@pytest.mark.parametrize("is_versioned", [True, False])
def test_only_an_array_that_says_it_may_change_is_donated(is_versioned):
    w = foreign(np.ones(3), is_versioned=is_versioned)
    new = nn.jit(lambda w: w + 1, target="cuda-sim", donate_argnums=0)(w)
    assert (new is w) == is_versioned
    assert [np.asarray(x.array)[0] for x in (w, new)] == [1 + is_versioned, 2]


def test_the_cpu_refuses_one():
    with pytest.raises(TypeError, match="it is on a GPU"):
        nn.jit(nn.sin)(foreign(np.ones(3)))


@pytest.mark.skipif("cuda" not in nn.available_targets(), reason="needs a card")
@pytest.mark.parametrize("name", ["torch", "cupy", "jax.numpy"])
def test_a_real_library(name):
    pytest.importorskip(name)
    library = importlib.import_module(name)
    x = library.arange(13.0, **({"device": "cuda"} if name == "torch" else {}))[1:].reshape(3, 4).T
    y = nn.jit(lambda x: x * x, target="cuda")(x)
    assert type(y) is type(x)
    assert (y == x * x).all()
