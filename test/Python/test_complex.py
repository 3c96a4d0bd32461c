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

ARRAYS = {**complex_arrays(z=(3, 4), w=4, m=(4, 4)), **random_arrays(x=(3, 4))}

ARITHMETIC = split_cases("""
    z + w - x * 2j
    x - z * w / (x + 3) / m[0]
    1 / -z, z ** 3, z ** -2.5, z ** w, 2 ** z
    abs(z), xp.angle(z), z.real, z.imag, x.imag, z.conj()
    xp.exp(z), xp.log(z), xp.log10(z), xp.sqrt(z)
    xp.sin(z), xp.cos(z), xp.tan(z), xp.sinh(z), xp.cosh(z), xp.tanh(z)
    xp.where(x > 0, z, 1j)
""")
MOVEMENT = split_cases("""
    z.T.reshape(2, 6)[::-1, 1::2], z[np.array([2, 0, 2])], z[1, 2]
    xp.concatenate([z, x, m]), xp.pad(z, 1, constant_values=2j), xp.roll(z, 1, 0), xp.tril(m)
    z.sum(0), z.mean(), z.var(1), xp.cumsum(z, 1), xp.trace(m), xp.linalg.norm(z, axis=1)
    z @ m, x @ m, xp.einsum("ij,kj->ik", z, m), xp.vdot(w, m[1]), xp.vecdot(z, w)
    xp.linalg.solve(m, z.T), xp.linalg.inv(m)
""")


def test_values(target):
    tests = ["z == z.conj().conj(), z != x, xp.isnan(z), xp.isfinite(z), z.astype(bool)"]
    check_values(ARITHMETIC + MOVEMENT + tests, ARRAYS, target=target)


@pytest.mark.parametrize("cases", [ARITHMETIC, MOVEMENT])
def test_derivatives(cases):
    check_derivatives(cases, ARRAYS)


def test_batching():
    check_batching(with_gradients(lambda arrays: evaluate(MOVEMENT, nn, arrays)), ARRAYS, ["z"])


def test_lanes_on_the_last_axis():
    z = ARRAYS["z"]
    assert_trees_close(nn.vmap(nn.cumsum, -1, -1)(z), z.cumsum(0))


def test_weights(tmp_path):
    weights = {"z": ARRAYS["z"].astype(np.complex64)}
    for name in ("w.npz", "w.safetensors"):
        nn.save_weights(tmp_path / name, weights)
        assert_trees_close(nn.load_weights(tmp_path / name), weights, 0, 0)
    with pytest.raises(nn.TraceError, match="float64 cannot hold complex64"):
        nn.load_weights(tmp_path / name, like={"z": ARRAYS["x"]})
    with pytest.raises(nn.TraceError, match=r"save it as \.npz"):
        nn.save_weights(tmp_path / name, ARRAYS)


def test_extremes():
    z = np.array([0, -4, complex(-4, -0.0), 3j, 1e200 + 1e200j, 1e-200j, 800 + 1j])
    check_values(["abs(z), xp.sqrt(z), z[1:] / z[1:], z ** 0, z[:4] ** 1.5, xp.tanh(z)"], {"z": z})


def test_gradients_follow_jax():
    z = np.array(3 + 4j)
    assert nn.grad(lambda z: abs(z) ** 2)(z) == pytest.approx(6 - 8j)
    assert nn.vjp(nn.sin, z)[1](2j)[0] == pytest.approx(2j * np.cos(z))
    assert nn.jvp(nn.sin, (z,), (2j,))[1] == pytest.approx(2j * np.cos(z))
    sine = nn.custom_vjp(nn.sin)
    sine.defvjp(lambda z: (nn.sin(z), z), lambda z, g: (g * nn.cos(z),))
    nn.check_gradients(lambda z: sine(z) * (1 + 2j), (z,), order=2)
    wave = nn.laplacian(lambda x: nn.exp(1j * x.sum()))(np.array([0.25, 0.5]))
    assert wave == pytest.approx(-2 * np.exp(0.75j))


def test_promotion():
    narrow = np.ones(2, np.float32)
    assert nn.multiply(narrow, 1j).dtype == nn.complex(narrow, 1).dtype == np.complex64
    assert nn.add(narrow.astype(np.complex64), np.ones(2)).dtype == np.complex128
    assert nn.asarray(1j).dtype == np.complex64


def test_control_flow_and_notation():
    def f(z, w):
        _, powers = nn.scan(lambda carry, row: (carry * row,) * 2, w, z)
        chosen = nn.cond(z[0, 0].real > 0, lambda: w, lambda: w * 1j)
        product = nn.fromfunction(lambda i: nn.sum_over(lambda k: z[i, k] * w[k], 4), z.shape[0])
        return powers, chosen, product, z.at[np.array([0, 0])].add(w)

    w = ARRAYS["w"]
    compiled = nn.jit(f, dynamic_axes={"z": 0})
    for z in (ARRAYS["z"], -np.asfortranarray(ARRAYS["m"])):
        added = np.concatenate([z[:1] + 2 * w, z[1:]])
        chosen = w if z[0, 0].real > 0 else w * 1j
        assert_trees_close(compiled(z, w), (w * np.cumprod(z, 0), chosen, z @ w, added))


@pytest.mark.parametrize(
    "function",
    [
        nn.max,
        nn.floor,
        nn.relu,
        nn.softmax,
        nn.sort,
        nn.prod,
        nn.cumprod,
        nn.linalg.det,
        lambda z: z < 0,
        lambda z: nn.hypot(z, z),
        lambda z: z.astype(np.float64),
        nn.grad(nn.sum),
        nn.jacfwd(nn.sin),
        nn.fft.rfft,
    ],
)
def test_what_has_no_meaning_is_refused(function):
    with pytest.raises(nn.TraceError, match="complex"):
        nn.jit(lambda z: function(z))(ARRAYS["m"])
