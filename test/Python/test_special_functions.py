import mpmath
import numpy as np
import pytest

import nn_mlir as nn

POSITIVE = np.concatenate([np.geomspace(1e-6, 1e6, 60), np.linspace(0.5, 9.5, 46)])
ANYWHERE = np.concatenate([POSITIVE, -np.linspace(0.13, 20.13, 30)])
UNIT = np.concatenate([np.linspace(-0.99, 0.99, 40), 1 - np.geomspace(1e-7, 0.1, 20), [1e-20]])

FUNCTIONS = {
    "lgamma": (nn.lgamma, lambda x: mpmath.re(mpmath.loggamma(x)), ANYWHERE),
    "digamma": (nn.digamma, mpmath.digamma, ANYWHERE),
    "trigamma": (lambda x: nn.polygamma(1, x), lambda x: mpmath.psi(1, x), ANYWHERE),
    "polygamma": (lambda x: nn.polygamma(4, x), lambda x: mpmath.psi(4, x), ANYWHERE),
    "erfinv": (nn.erfinv, mpmath.erfinv, UNIT),
}


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-13)])
def test_values(dtype, tolerance, target):
    points = {name: x.astype(dtype) for name, (_, _, x) in FUNCTIONS.items()}
    found = nn.jit(lambda p: {n: FUNCTIONS[n][0](x) for n, x in p.items()}, target=target)(points)
    for name, x in points.items():
        with mpmath.workdps(30):
            exact = [float(FUNCTIONS[name][1](each)) for each in x.tolist()]
        # The logarithm and its slope pass through zero.
        floor = tolerance / 10 if name in ("lgamma", "digamma") else 0
        np.testing.assert_allclose(found[name], exact, tolerance, floor, err_msg=name)


def test_poles_and_ends():
    inf, nan = np.inf, np.nan
    equal = np.testing.assert_array_equal
    equal(nn.lgamma(np.array([0, -2, 1, 2, inf, nan])), [inf, inf, 0, 0, inf, nan])
    equal(nn.digamma(np.array([0, -0.0, -2, inf, nan])), [-inf, inf, nan, inf, nan])
    equal(nn.erfinv(np.array([-1, 1, 0, 1.5, nan])), [-inf, inf, 0, nan, nan])


def test_derivatives():
    x = np.array([-0.6, 0.3, 0.8])
    nn.check_gradients(lambda x: (nn.lgamma(x), nn.digamma(4 * x), nn.erfinv(x)), (x,), order=3)
