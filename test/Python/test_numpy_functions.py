import itertools

import numpy as np
import pytest
from cases import (
    check_batching,
    check_derivatives,
    check_values,
    evaluate,
    random_arrays,
    split_cases,
    with_gradients,
)

import nn_mlir as nn


def make_arrays(rows=4):
    arrays = random_arrays(a=(rows, 5), b=(rows, 5), v=5, c=(rows, 3, 5), m=(5, 5), s=())
    integers = np.random.default_rng(1).integers(-9, 10, (rows, 5))
    return {**arrays, "p": arrays["a"] + 2, "i": integers, "j": np.array([1, -2, 3, 7, -4])}


GROUPS = {
    "operators": """
        a + v, a - s, 2 - a, a * b, a / p, 1 / p, -a, +a, abs(a), a**3, p**-1, p**0.5, p**b, 2**a
        a // (b / 4), a % b, divmod(a, 0.3), xp.fmod(a, b), a[:, :1] * v, np.arange(5.0) * a
        a < b, a <= b, a > v, a >= 0, a == a, a != b, (a > 0) & (b > 0), (a > 0) | ~(b > 0)
        i + j, i - 1, i * j, i // j, i % j, i / j, i**2, 2 ** abs(j), -i, abs(i), i * a, i * 0.5
        i & j, i | j, i ^ j, ~i, i << 3, i >> abs(j), i << 70, i >> 70, xp.fmod(i, j)
    """,
    "elementary": """
        xp.sqrt(p), xp.cbrt(a), xp.exp(a), xp.exp2(a), xp.expm1(a), xp.square(a), xp.fabs(a)
        xp.log(p), xp.log2(p), xp.log10(p), xp.log1p(a), xp.reciprocal(p), xp.sqrt(abs(i))
        xp.sin(a), xp.cos(a), xp.tan(a), xp.arcsin(a), xp.arccos(a), xp.arctan(a)
        xp.sinh(a), xp.cosh(a), xp.tanh(a), xp.arcsinh(a), xp.arccosh(p), xp.arctanh(a)
        xp.arctan2(a, b), xp.hypot(a, b), xp.logaddexp(a, b), xp.logaddexp2(a, v)
        xp.sinc(a), xp.sinc(a / 300), xp.deg2rad(a), xp.rad2deg(a), np.sin(a), np.add(1, a)
    """,
    "piecewise": """
        xp.maximum(a, b), xp.minimum(a, 0), xp.fmax(a, v), xp.fmin(a, b), xp.maximum(i, j)
        xp.clip(a, -0.5, 0.5), xp.clip(a, None, b), a.clip(min=0), xp.where(a > b, a, 0)
        xp.floor(a * 3), xp.ceil(a * 3), xp.trunc(a * 3), xp.rint(a * 3), xp.round(a, 2)
        xp.round(i * 7, -1), xp.sign(a), xp.sign(i), xp.copysign(a, b), xp.heaviside(a, 0.5)
        xp.select([a > 0.5, a > 0], [a, b], -1), (a * 9).astype(np.int32), a.astype(bool)
        xp.logical_and(i, a > 0), xp.logical_or(i, 0), xp.logical_xor(i, j), xp.logical_not(i)
        xp.isclose(a, a + b * 1e-5), xp.allclose(a, b), xp.array_equal(i, i), xp.signbit(a)
    """,
    "reductions": """
        a.sum(), c.sum((0, -1)), xp.sum(c, 1, keepdims=True), xp.sum(a, where=b > 0), np.sum(a, 0)
        i.sum(0), (a > 0).sum(), a.mean(), c.mean(1), i.mean(), xp.mean(a, where=b > 0)
        a.max(), c.max(0), c.min((1, 2), keepdims=True), i.min(1), xp.ptp(a, 1), (a > 0).max(0)
        xp.max(a, 1, where=b > 0, initial=-0.5), a.prod(1), c.prod((0, 2), keepdims=True), i.prod(1)
        a.var(), a.std(0, ddof=1), xp.var(a, where=b > 0), xp.average(a, 1, v + 2)
        a.argmax(), a.argmin(0), i.argmin(1, keepdims=True), (a > 0).argmax(1)
        (a > 0).any(0), (a > -0.9).all(1), xp.count_nonzero(i), xp.diff(a, 2), xp.diff(a, axis=0)
        a.cumsum(1), a.cumsum(0), xp.cumsum(i), a.cumprod(1), a.cumprod(0)
        xp.trapezoid(a, v), xp.trapezoid(a, dx=2, axis=0), xp.nanmax(a, 1), xp.polyval(v, a)
        xp.linalg.norm(a), xp.linalg.norm(a, 1, 1), xp.linalg.norm(a, np.inf, 0, True)
    """,
    "shapes": """
        a.reshape(-1), c.reshape(c.shape[0], -1), c.reshape(-1, 5), c.T, c.mT, c.transpose(1, 0, 2)
        c.flatten(), c.swapaxes(0, 1), xp.moveaxis(c, (0, 1), (-1, 0)), xp.expand_dims(a, (0, -1))
        a[:, None].squeeze(1), xp.atleast_1d(s), xp.atleast_2d(v)
        xp.atleast_3d(v), xp.atleast_3d(a)
        xp.broadcast_to(v, a.shape), xp.broadcast_arrays(a[:, :1], v), xp.copy(a)
        xp.flip(c), xp.flipud(a), xp.fliplr(a), xp.rot90(a), xp.rot90(a, 2), xp.rot90(c, -1, (2, 0))
        xp.roll(a, 2), xp.roll(a, (1, -7), (0, 1)), xp.roll(v, j[1]), xp.tile(a, (2, 1, 2))
        a.repeat(2, 0), xp.repeat(v, [1, 0, 2, 1, 3]), xp.tril(a), xp.triu(c, 1)
    """,
    "joining": """
        xp.concatenate([a, b, m]), xp.concatenate([a, i], 1), xp.concatenate([a, v], None)
        xp.stack([a, b], -1), xp.vstack([a, v]), xp.hstack([a, b]), xp.dstack([a, b])
        xp.column_stack([v, m]), xp.append(a, v), xp.array([[s, 1], [2, s]]), xp.unstack(c, axis=1)
        xp.split(c, 3, 1), xp.split(a, [1, 3], 1), xp.array_split(a, 3), xp.hsplit(a, [2])
        xp.vsplit(a, 2), xp.pad(a, 1), xp.pad(a, ((0, 1), (2, 0)), constant_values=s)
        xp.pad(a, (1, 2), constant_values=((1, 2), (3, 4))), xp.pad(a, (2, 1), "edge")
        xp.pad(a, 6, "reflect"), xp.pad(a, 6, "symmetric"), xp.pad(a, ((1, 7), (0, 0)), "wrap")
    """,
    "products": """
        a @ m, a @ v, v @ m, v @ v, c @ m, m @ c.mT, c @ c.mT, i @ j, np.ones((2, 5)) @ m
        xp.dot(a, c.mT), xp.dot(s, a), xp.inner(a, c), xp.vdot(a, b), xp.vecdot(a, v)
        xp.outer(a, v), xp.kron(a, v), xp.cross(a[:, :3], b[:, 2:])
        xp.tensordot(c, a, ([0, 2], [0, 1])), xp.trace(m), xp.diagonal(c, 1, 0, 2)
        xp.diag(v, -1), xp.diag(m, -2)
        xp.convolve(v, m[0, :2]), xp.convolve(v[:4], v, "same"), xp.convolve(v, v[:3], "valid")
        xp.einsum("ij,kj", a, b), xp.einsum("bij,bj->ib", c, a), xp.einsum("ii->i", m)
        xp.einsum("...j,jk,k", c, m, v), xp.einsum("ij,ij->ij", a, b[:, :1])
        xp.einsum("ijk->ki", c)
        xp.einsum("i...,...->i...", c, v), xp.einsum("ij,k->", a, v), xp.einsum("ij,j", i, j)
    """,
    "sorting": """
        xp.sort(a), xp.sort(a, 0), xp.argsort(i, stable=True), xp.median(a, 0), xp.median(a, 1)
        xp.quantile(c, [0.2, 1], (0, 2), keepdims=True), xp.percentile(i, 30), xp.isin(i, j)
        xp.searchsorted(xp.sort(i[:, 0]), i), xp.unravel_index(abs(j), (2, 2, 3))
        xp.searchsorted(xp.sort(j), i), xp.searchsorted(xp.sort(j), i, "right")
        xp.interp(a, np.array([-0.7, 0, 0.1, 0.5, 0.8]), v)
    """,
    "creation": """
        xp.zeros(a.shape, np.float64) + a, xp.ones((2, 3), np.int32), xp.full((2, 5), v)
        xp.zeros_like(a), xp.ones_like(i), xp.full_like(a, 3), xp.asarray(i, np.float64)
        xp.arange(a.shape[0]), xp.arange(7, 1, -2), xp.arange(0, 1, 0.3, np.float64)
        xp.linspace(s, 1, 4), xp.linspace(0, v, 3, endpoint=False), xp.indices((2, 3))
        xp.logspace(s, 1, 3)
        xp.eye(3, 4, 1, np.float64), xp.identity(2, bool), xp.tri(3, dtype=np.int8)
        xp.meshgrid(v, a[:, 0]), xp.meshgrid(v, j, indexing="ij"), a / xp.size(a) + xp.ndim(a)
    """,
}
CASES = {name: split_cases(text) for name, text in GROUPS.items()}


@pytest.mark.parametrize("group", CASES)
def test_values(group):
    check_values(CASES[group], make_arrays())


@pytest.mark.parametrize("group", CASES)
def test_derivatives(group):
    check_derivatives(CASES[group], make_arrays(), modes=["reverse"])


@pytest.mark.parametrize(("group", "mapped"), list(zip(CASES, itertools.cycle(["avmi", "bcpsj"]))))
def test_batching(group, mapped):
    function = with_gradients(lambda arrays: evaluate(CASES[group], nn, arrays))
    check_batching(function, make_arrays(), list(mapped))


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_special_values():
    special = np.array([0, -0.0, 1, -2.5, 1e300, np.inf, -np.inf, np.nan])
    cases = split_cases("""
        xp.isnan(x), xp.isinf(x), xp.isfinite(x), xp.isposinf(x), xp.isneginf(x), xp.signbit(x)
        xp.sign(x), xp.nan_to_num(x), xp.nansum(x[::-2]), xp.nanmean(x[[1, 2, 7]]), xp.sort(x)
        xp.nanmin(x), xp.nanmax(y, 1), xp.median(x), xp.median(x[:7]), xp.argsort(x, stable=True)
        xp.maximum(x, y), xp.fmin(x, y), x == y, x != y, x < y, xp.isclose(x, y, equal_nan=True)
        xp.hypot(x, y), xp.logaddexp(x, y), x // y, x % y, xp.heaviside(x, y), x.argmin(), x.max()
    """)
    check_values(cases, {"x": special, "y": special[:, None]})


def test_sorting_any_length(target):
    random = np.random.default_rng(0)
    arrays = [{"x": random.integers(9, size=count)} for count in (0, 1, 2, 3, 8, 9, 77)]
    cases = ["xp.argsort(x, stable=True), xp.searchsorted(xp.sort(x), np.arange(10))"]
    check_values(cases, *arrays, dynamic_axes={"x": 0}, target=target)


def test_unsigned_integers(target):
    cases = split_cases("""
        u + u, u // 7, u % 7, u >> 2, u > 100, xp.maximum(u, 9), u.max(), u.argmin(), u.sum()
        u / 255, u.astype(np.int32), u + w, w * w, w.min(), w.astype(np.float64), xp.arange(300)[u]
    """)
    arrays = {
        "u": np.array([200, 3, 255, 128], np.uint8),
        "w": np.array([2**32 - 1, 5, 7, 2**31], "u4"),
    }
    check_values(cases, arrays, target=target)


def test_python_integers_are_compared_by_value():
    cases = ["u < n, u == n + 256, n >= u, u < 300, u > -1, u == 456, u != -56"]
    pixels = np.array([0, 44, 200], np.uint8)
    check_values(cases, *({"u": pixels, "n": n} for n in (300, -1, 44)))


def test_rarer_arguments():
    cases = split_cases("""
        xp.average(m, (0,), v + 2), xp.average(c, (2, 0), p.T), xp.average(m, np.int64(0), v + 2)
        xp.any(a > 0, 1, where=b > 0), xp.all(a > 0, 1, where=b > 0), a.var(0, np.float64)
        xp.diff(a, prepend=0.5), xp.diff(a, 2, 0, b, b), xp.array(v, copy=True, ndmin=3)
        [xp.linalg.norm(c, order, (2, 1)) for order in (1, -1, np.inf, -np.inf)]
        i.astype(dtype=np.int8, copy=False).prod(0, np.int8), xp.array([a.itemsize, a.nbytes])
    """)
    check_values(cases, make_arrays())


def test_dtypes():
    def dtype_of(case):
        arrays = {
            code: np.ones(2, code) for code in ("f2", "f4", "f8", "i1", "u1", "i4", "i8", "b1")
        }
        found = []
        nn.jit(lambda arrays: found.append(evaluate([case], nn, arrays)[case].dtype)).trace(arrays)
        return found[0]

    expected = {
        "f2 + f4": "f4",
        "f4 + f8": "f8",
        "f4 * np.float64(2)": "f8",
        "f2 * 0.1 + 1": "f2",
        "i1 + u1": "i2",
        "i4 + 1": "i4",
        "b1 + 1": "i8",
        "f2.astype(xp.bfloat16) + f2": "f4",
        # Unlike in NumPy, neither an integer nor a float made from integers widens a float.
        "f4 * i8": "f4",
        "f4 * (u1 / 255)": "f4",
        "f4 + xp.where(b1, 0.0, -1e9) / xp.sqrt(f4.shape[0])": "f4",
        "f4 * [1.0, 2.0]": "f4",
        "i4 / i4": "f8",
        "xp.zeros(2)": "f4",
        "xp.array([1.0, 2])": "f4",
        "xp.linspace(0, 1)": "f4",
    }
    assert {case: dtype_of(case) for case in expected} == expected
    assert nn.result_type(np.ones(2, "f4"), np.int64, 1.0) == np.float32


def test_casts_saturate_and_constants_keep_their_bits():
    tiny, data = np.float32(1e-45), np.array([1.5, np.nan, -0.0], nn.bfloat16)
    cast, *constants = nn.jit(
        lambda x: (x.astype(np.int8), tiny, 0.1, -np.inf, data, [[True, False]])
    )(np.array([np.nan, 1e9, -1e9, -3.9]))
    assert cast.tolist() == [0, 127, -128, -3]
    assert constants[:3] == [tiny, 0.1, -np.inf]
    assert constants[3].tobytes() == data.tobytes()


def test_outside_a_trace():
    arrays = make_arrays()
    cases = [
        "xp.tanh(a)",
        "xp.sum(c, (0, 2))",
        "xp.split(a, 2)",
        "xp.zeros_like(i)",
        "xp.add(s, 2)",
    ]
    found, expected = evaluate(cases, nn, arrays), evaluate(cases, np, arrays)
    for case in cases:
        assert isinstance(found[case], np.ndarray | list)
        np.testing.assert_allclose(found[case], expected[case], strict=True)
