"""bf16 rounds exactly, and its products are right in every layout that pairs their terms.

The factors are small integers, so each sum is exact in any order.
"""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import nn_mlir as nn
from nn_mlir.program import Program

MODES = ["to_nearest_even", "to_nearest_away", "toward_zero", "upward", "downward"]
NUMPY = {"bf16": bfloat16, "f16": np.float16, "f32": np.float32, "f64": np.float64}


def integers(random, *shape):
    return random.integers(-4, 5, shape).astype(bfloat16)


def wide(x):
    return x.astype(np.float32)


def assert_rounded(found, exact):
    np.testing.assert_array_equal(wide(found), wide(exact.astype(found.dtype)))


@pytest.mark.parametrize("seed", range(12))
def test_products_of_slices(seed):
    random = np.random.default_rng(seed)
    m, n, k = random.choice([2, 3, 7, 16, 33, 70], 3)
    turns, starts = random.integers(2, size=2), random.integers(3, size=2)
    shapes = [(m, k + 4), (n, k + 3 + seed % 2)]
    a, b = (integers(random, *x[:: 1 - 2 * turn]) for x, turn in zip(shapes, turns, strict=True))

    def factors(*stored):
        left, right = (
            (x.T if turn else x)[:, start : start + k]
            for x, turn, start in zip(stored, map(bool, turns), map(int, starts), strict=True)
        )
        return left, right.T

    def both(a, b):
        left, right = factors(a, b)
        return left @ right, wide(left) @ wide(right)

    for found in nn.jit(both)(a, b):
        assert_rounded(found, np.matmul(*map(wide, factors(a, b))))


@pytest.mark.parametrize("subscripts", ["mk,kn", "mk,nk", "km,kn"])
def test_any_count_of_terms_and_rows(subscripts):
    random = np.random.default_rng(0)
    axes = [{x.index(name): name for name in "mk" if name in x} for x in subscripts.split(",")]
    product = nn.jit(
        lambda a, b: nn.einsum(subscripts + "->mn", a, b), dynamic_axes={"a": axes[0], "b": axes[1]}
    )
    for m, k in [(5, 0), (0, 5), (1, 1), (9, 2), (20, 35), (3, 4099), (7, 5000)]:
        sizes = {"m": m, "k": k, "n": 40}
        a, b = (integers(random, *map(sizes.get, x)) for x in subscripts.split(","))
        assert_rounded(product(a, b), np.einsum(subscripts + "->mn", wide(a), wide(b)))


@pytest.mark.parametrize(("m", "n", "k"), [(101, 523, 1555), (197, 301, 1184), (37, 93, 20011)])
@pytest.mark.parametrize("subscripts", ["mk,nk", "km,kn"])
def test_large_products(subscripts, m, n, k):
    random, sizes = np.random.default_rng(0), {"m": m, "n": n, "k": k}
    a, b = (integers(random, *map(sizes.get, x)) for x in subscripts.split(","))
    found = nn.jit(lambda a, b: nn.einsum(subscripts + "->mn", a, b))(a, b)
    assert_rounded(found, np.einsum(subscripts + "->mn", wide(a), wide(b), optimize=True))


def test_an_odd_last_term_meets_no_neighbour():
    a, b = np.ones((8, 6), bfloat16), np.ones((6, 32), bfloat16)
    a[:, 5], b[5], a[0, 4] = np.nan, np.nan, np.inf
    found = nn.jit(lambda a, b: a[:, :5] @ b[:5])(a, b)
    assert_rounded(found, wide(a[:, :5]) @ wide(b[:5]))


@pytest.mark.parametrize("seed", range(10))
def test_convolutions_and_their_gradients(seed):
    random = np.random.default_rng(seed)
    batch, taps, stride, groups = map(int, random.integers(1, [5, 4, 3, 3]))
    inputs, outputs = random.choice([2, 3, 8, 17, 32], 2)

    def all_three(x, w, bias):
        y, pull = nn.vjp(
            lambda x, w: nn.conv(x, w, bias, strides=stride, padding=taps // 2, groups=groups), x, w
        )
        return y, *pull(nn.broadcast_to(bias[:, None, None], y.shape))

    arrays = [
        integers(random, *shape)
        for shape in [
            (batch, inputs * groups, 6, 11),
            (outputs * groups, inputs, taps, taps),
            (outputs * groups,),
        ]
    ]
    compiled = nn.jit(all_three)
    for found, exact in zip(compiled(*arrays), compiled(*map(wide, arrays)), strict=True):
        assert_rounded(found, exact)


@pytest.mark.parametrize("width", [33, 128])
def test_weights_that_a_loop_pairs_once(width):
    def last(xs, w):
        return nn.scan(lambda h, x: (nn.sign(h @ w) + nn.sign(x @ w.T), None), xs[0], xs)[0]

    random = np.random.default_rng(0)
    xs, w = integers(random, 4, 16, width), integers(random, width, width)
    assert_rounded(nn.jit(last)(xs, w), nn.jit(last)(wide(xs), wide(w)))


def test_a_chain_that_runs_in_blocks_of_rows():
    def chain(x, u, v):
        return nn.sign(nn.sign(nn.sign(x @ u) @ v.T) @ u).T @ x

    random = np.random.default_rng(0)
    arrays = integers(random, 9001, 64), integers(random, 64, 64), integers(random, 64, 64)
    assert_rounded(nn.jit(chain)(*arrays), nn.jit(chain)(*map(wide, arrays)))


def test_every_number_survives_widening():
    numbers = np.arange(2**16, dtype=np.uint16).view(bfloat16)
    for dtype in (np.float32, np.float64):
        found = nn.jit(lambda x, dtype=dtype: x.astype(dtype))(numbers)
        with np.errstate(invalid="ignore"):
            np.testing.assert_array_equal(found, numbers.astype(dtype))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("source", "target"), [("f32", "bf16"), ("f64", "bf16"), ("f32", "f16")])
def test_rounding_at_and_beside_each_tie(source, target, mode):
    bits = np.arange(np.array(np.inf, NUMPY[target]).view(np.uint16), dtype=np.uint16)
    low, high = ((bits + step).view(NUMPY[target]).astype(np.float64) for step in (0, 1))
    tie = (low + np.append(np.diff(low), low[-1] - low[-2]) / 2).astype(NUMPY[source])
    x = np.stack([low.astype(tie.dtype), np.nextafter(tie, 0), tie, np.nextafter(tie, np.inf)])
    inward, outward = np.stack([low] * 4), np.stack([low, high, high, high])
    magnitudes = {
        "to_nearest_even": [np.stack([low, low, np.where(bits % 2, high, low), high])] * 2,
        "to_nearest_away": [np.stack([low, low, high, high])] * 2,
        "toward_zero": [inward, inward],
        "upward": [outward, inward],
        "downward": [inward, outward],
    }[mode]
    function = Program(f"""
    func.func @main(%x: tensor<?x{source}>) -> tensor<?x{target}> {{
      %y = arith.truncf %x {mode} : tensor<?x{source}> to tensor<?x{target}>
      return %y : tensor<?x{target}>
    }}""").compile()
    for sign, wanted in zip((1, -1), magnitudes, strict=True):
        np.testing.assert_array_equal(wide(function(sign * x.ravel())[0]), sign * wanted.ravel())
    others = np.array([np.nan, np.inf, -np.inf], tie.dtype)
    np.testing.assert_array_equal(wide(function(others)[0]), others)
