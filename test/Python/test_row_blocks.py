"""Chains of kernels that run a block of rows at a time.

Each loss is a sum over rows. The reference takes the rows a few at a time, too few for blocks.
"""

import random

import numpy as np
import pytest

import nn_mlir as nn

WIDTH = 24
FEW = 7
TABLE = np.random.default_rng(1).normal(size=(5, WIDTH))


def halves(x):
    return nn.reshape(x, (x.shape[0], 2, WIDTH // 2))


def through_pairs(x, w, _):
    pairs = nn.reshape(x, (2 * x.shape[0], WIDTH // 2))
    return nn.reshape(nn.tanh(pairs @ w[: WIDTH // 2, : WIDTH // 2]), x.shape)


LAYERS = [
    lambda x, w, _: nn.tanh(x @ w + w[0]),
    lambda x, w, _: nn.sin(x @ w.T) + x,
    lambda x, w, _: nn.tanh(w @ x.T).T,
    lambda x, w, _: nn.softmax(x, -1) * w[1] + x,
    lambda x, w, _: nn.concatenate([x[:, 5:], nn.tanh(x[:, :5] @ w[:5, :5])], 1),
    lambda x, w, _: nn.pad(nn.cos(x[:, ::2]), ((0, 0), (3, WIDTH // 2 - 3))) + x,
    lambda x, w, _: nn.reshape(halves(x) * nn.mean(halves(x), 1, keepdims=True), x.shape),
    lambda x, w, _: x + nn.cumsum(x, 1) / WIDTH,
    lambda x, w, numbers: x * nn.take(nn.asarray(TABLE, x.dtype), numbers % 5, 0),
    lambda x, w, numbers: x + nn.cos(numbers.astype(x.dtype))[:, None],
    through_pairs,
]


def make_step(seed):
    """The outputs, and the gradients of a loss with a gradient penalty."""
    layers = [LAYERS[0], *random.Random(seed).choices(LAYERS, k=4), LAYERS[0]]

    def network(weights, x, numbers):
        for n, layer in enumerate(layers):
            x = layer(x, weights[n % 2], numbers)
        return x

    def loss(weights, x, numbers):
        slope = nn.grad(lambda x: nn.sum(network(weights, x, numbers) ** 2))(x)
        return nn.sum(nn.tanh(slope) ** 2)

    def step(weights, x, first):
        numbers = nn.arange(x.shape[0]) + first
        by_weights, by_rows = nn.grad(loss, (0, 1))(weights, x, numbers)
        return network(weights, x, numbers), by_rows, by_weights

    return step


def check(compiled, step, rows):
    generator = np.random.default_rng(rows)
    weights, x = generator.normal(0, 0.2, (2, WIDTH, WIDTH)), generator.normal(size=(rows, WIDTH))
    outputs, by_rows, by_weights = compiled(weights, x, 0)
    few = nn.jit(step)
    parts = [few(weights, x[n : n + FEW], n) for n in range(0, rows, FEW)]
    for which, found in enumerate([outputs, by_rows]):
        wanted = np.concatenate([x[:0], *(part[which] for part in parts)])
        np.testing.assert_allclose(found, wanted, rtol=1e-9, atol=1e-11)
    wanted = sum((part[2] for part in parts), 0 * weights)
    np.testing.assert_allclose(by_weights, wanted, rtol=1e-9, atol=1e-10)


def compile_in_blocks(step, rows, **options):
    jitted = nn.jit(step, **options)
    program = jitted.trace(np.zeros((2, WIDTH, WIDTH)), np.zeros((rows, WIDTH)), 0)
    remarks = program.compile(remarks=True).diagnostics
    assert any("rows at a time" in message for _, message, _ in remarks)
    return jitted


@pytest.mark.parametrize("seed", range(6))
def test_random_chains(seed):
    # 1,337 is 7 times a prime, so its last block is short.
    rows = (1337, 1400)[seed % 2]
    step = make_step(seed)
    check(compile_in_blocks(step, rows), step, rows)


@pytest.mark.parametrize("seed", [6, 7])
def test_any_count_of_rows(seed):
    step = make_step(seed)
    compiled = compile_in_blocks(step, 10, dynamic_axes={1: {0: "rows"}})
    for rows in (0, 7, 35, 259, 2100):
        check(compiled, step, rows)


def test_bits_do_not_depend_on_the_threads():
    generator = np.random.default_rng(0)
    given = generator.normal(0, 0.2, (2, WIDTH, WIDTH)), generator.normal(size=(2048, WIDTH)), 0
    one, many = (compile_in_blocks(make_step(0), 2048, threads=n)(*given) for n in (1, 5))
    for left, right in zip(one, many, strict=True):
        np.testing.assert_array_equal(left, right)


def test_a_mean_over_the_rows_ends_a_chain():
    def normalize(xp, x, w):
        for _ in range(2):
            for _ in range(4):
                x = xp.tanh(x @ w)
            x = x - xp.mean(x, 0) + x[::-1]
        return x

    generator = np.random.default_rng(0)
    x, w = generator.normal(size=(1024, WIDTH)), generator.normal(0, 0.3, (WIDTH, WIDTH))
    found = nn.jit(lambda x, w: normalize(nn, x, w))(x, w)
    np.testing.assert_allclose(found, normalize(np, x, w), atol=1e-12)
