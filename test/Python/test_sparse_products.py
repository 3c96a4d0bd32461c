import numpy as np
import pytest
from cases import assert_trees_close, random_arrays

import nn_mlir as nn

DENSE, X, Y, W = random_arrays(c=(3, 5, 4), x=(7, 2, 3), y=(7, 5), w=(2, 6)).values()
SPARSE = np.where(DENSE > 0.6, DENSE, 0)
SPARSE[0, :, 0], SPARSE[1:, :, 0], SPARSE[..., 3] = 1, 0, 0


@pytest.mark.parametrize(
    ("subscripts", "arrays", "products"),
    [
        ("ijk,zui,zj->zuk", (X, Y), 0),
        ("ijk,zui,zj->", (X, Y), 0),
        ("ijk,zui,yj->kzuy", (X, Y), 0),
        ("ijk,zui,zj,uw->zwk", (X, Y, W), 1),
        ("ijk,zui,zj->zik", (X, Y), 1),
    ],
)
def test_zeros_are_skipped(subscripts, arrays, products, target):
    def f(*arrays):
        return nn.einsum(subscripts, SPARSE, *arrays)

    compiled = nn.jit(f, target=target)
    assert_trees_close(compiled(*arrays), np.einsum(subscripts, SPARSE, *arrays))
    assert compiled.mlir(*arrays).count("nn.matmul") == products
    if target == "cpu":
        nn.check_gradients(f, arrays)


def test_a_zero_times_infinity_is_still_nan():
    x, y = X[:, 0].copy(), abs(Y)
    x[0, 0], x[1, 1], y[2, 4] = np.inf, np.inf, np.nan
    with np.errstate(invalid="ignore"):
        expected = (SPARSE * x[:, :, None, None] * y[:, None, :, None]).sum((1, 2))
    assert np.isinf(expected[0, 0]) and np.isnan(expected[1]).all()
    found = nn.jit(lambda x, y: nn.einsum("ijk,zi,zj->zk", SPARSE, x, y))(x, y)
    assert_trees_close(found, expected)
