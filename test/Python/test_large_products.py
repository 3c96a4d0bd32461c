"""Contractions that are large enough for each way of packing and summing."""

import functools

import numpy as np
import pytest

import nn_mlir as nn
from nn_mlir.program import Program


def product(sizes, is_turned, element):
    """`tanh(a @ b + c)`, where a factor that `is_turned` is stored transposed."""
    m, n, k = sizes
    lines, stored = [], []
    for name, (rows, columns), turn in zip("ab", [(m, k), (k, n)], is_turned, strict=True):
        used, other = f"tensor<{rows}x{columns}x{element}>", f"tensor<{columns}x{rows}x{element}>"
        stored.append(other if turn else used)
        lines.append(
            f"%{name} = nn.transpose %{name}0 permutation = [{int(turn)}, {int(not turn)}]"
            f" : ({stored[-1]}) -> {used}"
        )
    result = f"tensor<{m}x{n}x{element}>"
    factors = f"tensor<{m}x{k}x{element}>, tensor<{k}x{n}x{element}>"
    function = Program(f"""
    func.func @main(%a0: {stored[0]}, %b0: {stored[1]}, %c: {result}) -> {result} {{
      {" ".join(lines)}
      %p = nn.matmul %a, %b : ({factors}) -> {result}
      %s = arith.addf %p, %c : {result}
      %y = math.tanh %s : {result}
      return %y : {result}
    }}""").compile(remarks=True)
    assert any("packs its own blocks" in message for _, message, _ in function.diagnostics)
    return function


def check(function, sizes, is_turned, element):
    m, n, k = sizes
    random, dtype = np.random.default_rng(0), {"f32": np.float32, "f64": np.float64}[element]
    a, b, c = (random.normal(0, 0.2, shape).astype(dtype) for shape in [(m, k), (k, n), (m, n)])
    stored = [x.T.copy() if turn else x for x, turn in zip((a, b), is_turned, strict=True)]
    wanted = np.tanh(a.astype(np.float64) @ b + c)
    np.testing.assert_allclose(function(*stored, c)[0], wanted, atol=50 * np.finfo(dtype).eps)


@pytest.mark.parametrize("element", ["f32", "f64"])
@pytest.mark.parametrize(
    ("sizes", "is_turned"),
    [
        ((101, 523, 777), (False, False)),
        ((611, 1009, 131), (False, False)),
        ((197, 301, 592), (False, True)),
        ((307, 523, 1001), (True, False)),
        ((1001, 99, 272), (True, True)),
    ],
)
def test_sizes_that_no_tile_divides(sizes, is_turned, element):
    check(product(sizes, is_turned, element), sizes, is_turned, element)


@pytest.mark.parametrize("is_turned", [(False, False), (False, True)])
def test_any_count_of_rows(is_turned):
    function = product(("?", 300, 528), is_turned, "f32")
    for rows in (0, 1, 5, 17, 1003):
        check(function, (rows, 300, 528), is_turned, "f32")


def test_any_length_of_the_sum():
    function = product((130, 530, "?"), (True, False), "f32")
    for terms in (0, 1, 255, 256, 257, 1000):
        check(function, (130, 530, terms), (True, False), "f32")


def check_product(a, b, remark):
    function = nn.jit(lambda a, b: a.T @ b).trace(a, b).compile(remarks=True)
    assert any(remark in message for _, message, _ in function.diagnostics)
    np.testing.assert_allclose(function(a, b)[0], a.T @ b, atol=1e-11)


@pytest.mark.parametrize(("m", "n"), [(46, 46), (37, 93), (64, 128), (5, 200)])
def test_long_sums_with_few_results(m, n):
    random = np.random.default_rng(0)
    check_product(random.normal(size=(20011, m)), random.normal(size=(20011, n)), "partial results")


@pytest.mark.parametrize("taps", [2, 3, 5])
@pytest.mark.parametrize("outputs", [5, 8, 16, 21])
def test_windows_that_slide_along_a_tile(taps, outputs):
    random = np.random.default_rng(0)
    x, w = random.normal(size=(2, 6, 9, 41)), random.normal(size=(outputs, 6, taps, taps))
    windows = np.lib.stride_tricks.sliding_window_view(x, (taps, taps), (2, 3))
    g = random.normal(size=(2, outputs, *windows.shape[2:4]))
    pulled = np.zeros_like(x)
    for i, j in np.ndindex(taps, taps):
        part = np.einsum("bohw,oc->bchw", g, w[:, :, i, j])
        pulled[:, :, i : i + g.shape[2], j : j + g.shape[3]] += part

    def both(x, w, g):
        y, pull = nn.vjp(lambda x: nn.conv(x, w), x)
        return y, pull(g)[0]

    found = nn.jit(both)(x, w, g)
    np.testing.assert_allclose(found[0], np.einsum("bchwij,ocij->bohw", windows, w), atol=1e-12)
    np.testing.assert_allclose(found[1], pulled, atol=1e-12)


def test_a_loop_packs_only_the_weights_that_it_leaves_alone():
    def step(xp, carry, x, fixed):
        h, w = carry
        h = xp.tanh(h @ fixed.T + x @ w.T)
        return h, 0.9 * w + h.T @ x / 100

    random = np.random.default_rng(0)
    xs, (w, fixed) = random.normal(size=(5, 16, 128)), random.normal(0, 0.1, (2, 128, 128))
    found = nn.jit(
        lambda xs, w, fixed: nn.scan(lambda c, x: (step(nn, c, x, fixed), None), (xs[0], w), xs)[0]
    )(xs, w, fixed)
    wanted = functools.reduce(lambda c, x: step(np, c, x, fixed), xs, (xs[0], w))
    for left, right in zip(found, wanted, strict=True):
        np.testing.assert_allclose(left, right, atol=1e-12)
