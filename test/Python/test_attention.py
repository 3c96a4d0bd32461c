import numpy as np
import pytest
from cases import assert_trees_close, check_batching, random_arrays, with_gradients

import nn_mlir as nn


def by_formula(q, k, v, *, mask=True, causal=False, scale=None, bias=0):
    if min(q.ndim, k.ndim) > 2:
        k, v = (nn.repeat(x, q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    is_seen = nn.tri(q.shape[-2], k.shape[-2], dtype=bool) & mask if causal else mask
    scores = q @ k.mT * (scale or q.shape[-1] ** -0.5) + bias
    weights = nn.where(is_seen, nn.exp(scores), 0)
    total = weights.sum(-1, keepdims=True)
    return weights / nn.where(total == 0, 1, total) @ v


def inputs(queries, keys, heads=4, groups=2):
    arrays = random_arrays(
        q=(2, heads, queries, 3),
        k=(2, groups, keys, 3),
        v=(1, groups, keys, 5),
        bias=(heads, 1, keys),
    )
    mask = np.random.default_rng(1).random((2, 1, queries, keys)) < 0.6
    mask[:, :, 1:2] = False
    return arrays, mask


def to_second_order(attention, **options):
    """The value, the gradient, and that gradient's own derivative in both modes."""

    def derivatives(arrays, mask):
        def f(arrays):
            return attention(**arrays, mask=mask, **options)

        gradient = nn.grad(lambda arrays: nn.sin(f(arrays)).sum())
        direction = nn.tree.map(nn.cos, arrays)
        backward = nn.vjp(gradient, arrays)[1](direction)
        return f(arrays), nn.jvp(gradient, (arrays,), (direction,)), backward

    return derivatives


# A block has at most 256 queries and keys on the CPU.
@pytest.mark.parametrize(
    ("queries", "keys", "causal"), [(7, 9, True), (0, 3, False), (3, 0, True), (301, 270, True)]
)
def test_derivatives(queries, keys, causal, target):
    given = inputs(queries, keys)
    found = nn.jit(to_second_order(nn.attention, causal=causal), target=target)(*given)
    assert_trees_close(found, nn.jit(to_second_order(by_formula, causal=causal))(*given), 1e-9)


@pytest.mark.parametrize("shape", [(2, 1, 1, 150), (130, 1)])
def test_masks_and_biases_that_are_vectors(shape, target):
    """The scores then lie with the queries last."""
    arrays = {**inputs(130, 150)[0], **random_arrays(bias=shape)}
    given = arrays, arrays["bias"] < 0.5
    found = nn.jit(to_second_order(nn.attention, causal=True), target=target)(*given)
    assert_trees_close(found, nn.jit(to_second_order(by_formula, causal=True))(*given), 1e-9, 1e-10)


def test_dynamic_extents(target):
    def f(attention):
        return nn.value_and_grad(lambda q, k: attention(q, k, k, causal=True).sum(), (0, 1))

    dynamic = {"q": {0: "batch", 1: None}, "k": {0: "batch", 1: None}}
    compiled = nn.jit(lambda q, k: f(nn.attention)(q, k), target=target, dynamic_axes=dynamic)
    for batch, queries, keys in [(2, 5, 3), (1, 260, 515), (2, 0, 4), (1, 4, 0)]:
        q, k = random_arrays(q=(batch, queries, 3), k=(batch, keys, 3)).values()
        assert_trees_close(compiled(q, k), f(by_formula)(q, k), 1e-9, 1e-10)


@pytest.mark.parametrize("mapped", [["q"], ["k", "bias"], ["mask"]])
def test_batching(mapped):
    arrays, mask = inputs(5, 130)
    function = with_gradients(lambda arrays: {"y": nn.attention(**arrays, causal=True)})
    check_batching(function, {**arrays, "mask": mask}, mapped)


def test_a_hidden_key_does_not_count():
    q, k, v = random_arrays(q=(3, 2), k=(4, 2), v=(4, 2)).values()
    hidden = np.array([0, 0, 0, -np.inf])
    expected = nn.jit(by_formula, static_argnames="scale")(q, k[:3], v[:3], scale=2.0)
    assert_trees_close(nn.attention(q, k, v, mask=hidden, scale=np.float64(2)), expected)
    k[3] = np.nan
    assert_trees_close(nn.attention(q, k, v, mask=hidden == 0, scale=2), expected)
    assert not nn.attention(q, q, q, bias=-np.inf).any()


@pytest.mark.parametrize("keys", [9, 259])
def test_dropout(keys, target):
    q, k, v = random_arrays(q=(1, 2, 260, 3), k=(1, 2, keys, 3), v=(1, 2, keys, 3)).values()

    def by_hand(q, key):
        is_kept = nn.random_uniform(key, 0, (1, 2, 260, keys)) >= 0.25
        return nn.softmax(q @ k.mT / 3**0.5) * is_kept / 0.75 @ v

    def run(f):
        return nn.jit(nn.value_and_grad(lambda *x: (f(*x) ** 2).sum()), target=target)(q, 7)

    assert_trees_close(
        run(lambda q, key: nn.attention(q, k, v, dropout=0.25, key=key)), run(by_hand)
    )


def test_half_precision(target):
    (x,) = random_arrays(np.float16, x=(2, 300, 8)).values()
    found = np.asarray(nn.jit(nn.attention, target=target)(x, x, x))
    assert found.dtype == np.float16
    exact = nn.jit(by_formula)(*[x.astype(np.float64)] * 3)
    np.testing.assert_allclose(found, exact, atol=1e-3)


def test_errors():
    x = np.ones((4, 3, 2))
    with pytest.raises(nn.ShapeError, match="3 heads of keys cannot serve 4"):
        nn.attention(x, x[:3], x[:3])
    with pytest.raises(nn.ShapeError, match=r"mask is bool\(2,\), but the scores are \(4, 3, 3\)"):
        nn.attention(x, x, x, mask=np.ones(2, bool))
    with pytest.raises(nn.ShapeError, match="have a key"):
        nn.attention(x, x, x, dropout=0.5)
