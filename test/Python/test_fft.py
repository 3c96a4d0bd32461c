import numpy as np
import pytest
from cases import (
    assert_trees_close,
    check_batching,
    check_derivatives,
    check_values,
    complex_arrays,
    evaluate,
    random_arrays,
    split_cases,
    with_gradients,
)

import nn_mlir as nn

ARRAYS = {**complex_arrays(z=(3, 5, 6)), **random_arrays(x=(2, 7, 4))}
CASES = split_cases("""
    xp.fft.fft(z), xp.fft.ifft(x, 9, 1, "ortho"), xp.fft.fft(z, 2, 0, "forward")
    xp.fft.rfft(x), xp.fft.rfft(x, axis=1)
    xp.fft.irfft(z), xp.fft.irfft(z, 7, 1), xp.fft.irfft(z, 15)
    xp.fft.fft2(x), xp.fft.ifftn(z), xp.fft.fftn(z, (4, 4), (2, 0))
    xp.fft.rfft2(x, norm="ortho"), xp.fft.irfft2(z, (5, 9)), xp.fft.irfftn(xp.fft.rfftn(x))
    xp.fft.fftshift(z), xp.fft.ifftshift(x, 1)
""")


def test_values(target):
    frequencies = "xp.fft.fftfreq(5, 0.5).astype(np.float32), xp.fft.rfftfreq(6).astype(np.float32)"
    check_values([*CASES, frequencies], ARRAYS, target=target)


def test_derivatives():
    check_derivatives(CASES, ARRAYS)


def test_batching():
    check_batching(with_gradients(lambda arrays: evaluate(CASES[:4], nn, arrays)), ARRAYS, ["x"])


@pytest.mark.parametrize("length", [1, 85, 128, 131, 210, 512])
def test_lengths(length, target):
    arrays = {**complex_arrays(z=(3, length)), **random_arrays(x=(length, 5))}
    cases = [f"xp.fft.ifft(z), xp.fft.rfft(x, axis=0), xp.fft.irfft(z, {length})"]
    check_values(cases, arrays, rtol=1e-9, target=target)


@pytest.mark.parametrize(
    ("length", "dtype"), [(64, np.float32), (85, np.float64), (90, np.float64)]
)
def test_many_lines(length, dtype):
    """On the CPU each lane of a vector then has a line."""
    cases = split_cases(f"""
        xp.fft.rfft(x), xp.fft.fft(x, {length}, 1), xp.fft.ifft(x.mT * 1j, axis=1)
        xp.fft.ifft(x + 1j * x[::-1], {length + 6})
        xp.fft.irfft(x * 1j + 1, {length}), xp.fft.irfft(x * 1j + 1, {length}, 1)
        xp.fft.fft(x * 1j, 36, 1)
    """)
    compiled = nn.jit(lambda x: evaluate(cases, nn, {"x": x}), dynamic_axes={"x": 0})
    for count in (3, 0):
        (x,) = random_arrays(dtype, x=(count, 37, length)).values()
        x[:1, 5, 7] = np.nan
        found, expected = compiled(x), evaluate(cases, np, {"x": x})
        assert_trees_close(found, expected, 0, 200 * np.finfo(dtype).eps)
    (x,) = random_arrays(x=(9, length)).values()
    nn.check_gradients(
        lambda x: (nn.fft.fft(x).real, nn.fft.irfft(nn.fft.rfft(x.T, axis=0) ** 2, axis=0)), (x,)
    )


def test_dynamic_extents(target):
    sets = [random_arrays(x=shape) for shape in [(2, 1), (3, 2), (0, 5), (2, 64), (1, 97)]]
    cases = ["xp.fft.fft(x), xp.fft.irfft(xp.fft.rfft(x) ** 2, x.shape[1]), xp.fft.fft(x, 6)"]
    check_values(cases, *sets, rtol=1e-9, target=target, dynamic_axes={"x": (0, 1)})


@pytest.mark.parametrize("length", [64, 4096, 10007])
def test_single_precision(length):
    (x,) = random_arrays(np.float32, x=length).values()
    found, exact = nn.fft.rfft(x), np.fft.rfft(x.astype(np.float64))
    assert found.dtype == np.complex64
    assert np.linalg.norm(found - exact) < 1e-6 * np.linalg.norm(exact)


def test_numpy_forwards():
    assert_trees_close(nn.jit(lambda x: np.fft.rfft2(x))(ARRAYS["x"]), np.fft.rfft2(ARRAYS["x"]))


def test_errors():
    with pytest.raises(nn.ShapeError, match="at least one point on axis 1, but has 0"):
        nn.fft.fft(np.ones((2, 0)))
    with pytest.raises(nn.ShapeError, match="norm='none'"):
        nn.fft.fft(np.ones(2), norm="none")
    with pytest.raises(nn.RunError, match="at least one point"):
        nn.jit(lambda x: nn.fft.fft(x), dynamic_axes={"x": 0})(np.ones(0))
