import collections

import numpy as np
import optree
import pytest
import safetensors.numpy
from cases import assert_trees_close, random_arrays

import nn_mlir as nn


def schedule(step):
    return 0.1 / (1 + step)


def plain_sgd(p, g, state, step):
    return p - 0.1 * g


def nesterov(p, g, state, step):
    g = g + 0.01 * p
    state["v"] = 0.9 * state["v"] + g
    return p - schedule(step) * (g + 0.9 * state["v"])


def adamw(p, g, state, step):
    state["m"], state["v"] = 0.8 * state["m"] + 0.2 * g, 0.9 * state["v"] + 0.1 * g * g
    m, v = state["m"] / (1 - 0.8 ** (step + 1)), state["v"] / (1 - 0.9 ** (step + 1))
    return p - schedule(step) * (m / (np.sqrt(v) + 1e-3) + 0.01 * p)


@pytest.mark.parametrize(
    ("optimizer", "reference"),
    [
        (nn.sgd(0.1), plain_sgd),
        (nn.sgd(schedule, 0.9, nesterov=True, weight_decay=0.01), nesterov),
        (nn.adam(schedule, 0.8, 0.9, epsilon=1e-3, weight_decay=0.01), adamw),
    ],
)
def test_optimizers_update_in_place(optimizer, reference, target):
    @nn.jit(donate_argnames=("params", "state"), target=target)
    def step(params, state):
        grads = nn.grad(lambda params: sum(nn.sin(x).sum() for x in params.values()))(params)
        return optimizer.update(params, grads, state)

    expected = random_arrays(w=(2, 3), b=())
    slots = {name: collections.defaultdict(float) for name in expected}
    params = first = {name: nn.to_device(x, target) for name, x in expected.items()}
    state = optimizer.init(params)
    for number in range(3):
        params, state = step(params, state)
        expected = {k: reference(p, np.cos(p), slots[k], number) for k, p in expected.items()}
    assert state["step"] == 3
    assert all(params[name] is first[name] for name in first)
    assert_trees_close({name: np.asarray(x) for name, x in params.items()}, expected)


def test_mixed_dtypes_and_a_traced_rate():
    params = [np.ones(2, np.float16), np.ones(2, np.float32)]
    step = nn.jit(lambda p, rate: nn.sgd(rate).update(p, p, nn.sgd(rate).init(p))[0])
    assert_trees_close(step(params, 0.25), [x * 0.75 for x in params])


def draw(key):
    keys = nn.random.split(key, 6)
    return {
        "uniform": nn.random.uniform(keys[0], 4000, minval=-1, maxval=3),
        "normal": nn.random.normal(keys[1], 4000),
        "randint": nn.random.randint(keys[2], 4000, -1, 3),
        "categorical": nn.random.categorical(keys[3], np.log([0.1, 0.2, 0.7]), shape=4000),
        "dropout": nn.dropout(nn.ones(4000), 0.25, keys[4]),
        "permutation": nn.random.permutation(keys[5], 50),
        "stretch": nn.random_permutation(keys[5], 0, 5, start=10, count=50),
        "keys": nn.concatenate([keys, nn.random.fold_in(key, nn.arange(6))]),
    }


def test_random_numbers(target):
    compiled = nn.jit(draw, target=target)
    found, other = compiled(7), compiled(nn.random.key(2**64 - 1))
    assert_trees_close(found, nn.jit(draw)(7), rtol=1e-5, atol=1e-6)
    assert len({*found["keys"], *other["keys"]}) == 24
    assert abs(np.corrcoef(found["normal"], other["normal"])[0, 1]) < 0.06
    uniform, normal = found["uniform"], found["normal"]
    moments = [uniform.min(), uniform.max(), normal.mean(), normal.std(), found["dropout"].mean()]
    np.testing.assert_allclose(moments, [-1, 3, 0, 1, 1], atol=0.05)
    np.testing.assert_allclose(np.bincount(found["randint"] + 1) / 4000, [0.25] * 4, atol=0.03)
    np.testing.assert_allclose(np.bincount(found["categorical"]) / 4000, [0.1, 0.2, 0.7], atol=0.03)
    np.testing.assert_allclose(np.unique(found["dropout"]), [0, 4 / 3])
    assert sorted(found["permutation"]) == list(range(50)) != list(found["permutation"])
    assert list(found["stretch"]) == list(found["permutation"][10:15])


def test_dropout_keeps_its_mask_for_the_gradient():
    x = np.ones(64, np.float32)
    dropped, pullback = nn.vjp(nn.checkpoint(lambda x: nn.dropout(x, 0.5, 3)), x)
    assert_trees_close(pullback(x), (dropped,))
    assert_trees_close(nn.grad(lambda x: nn.dropout(x, 1.0, 3).sum())(x), 0 * x)


def test_weights_round_trip(tmp_path):
    path = tmp_path / "weights.safetensors"
    weights = {
        "layers": [{"w": np.arange(6.0).reshape(2, 3).T}, (np.ones(2, nn.bfloat16), None)],
        "step": np.array(3),
        "by_number": {7: np.zeros((0, 2), bool)},
    }
    nn.save_weights(path, weights)
    assert repr(nn.load_weights(path)["layers"]) == repr(weights["layers"])
    assert optree.tree_structure(nn.load_weights(path)) == optree.tree_structure(weights)
    assert safetensors.numpy.load_file(path)["layers.0.w"].tolist() == [[0, 3], [1, 4], [2, 5]]
    with pytest.raises(nn.ShapeError, match=r"step in .* is int64\(\), not int64\(2,\)"):
        nn.load_weights(path, like={**weights, "step": np.arange(2)})
    with pytest.raises(nn.ShapeError, match=r"lacks \['more'\]"):
        nn.load_weights(path, like={**weights, "more": 1.0})
    with pytest.raises(nn.ShapeError, match=r"both be saved as 'a\.b'"):
        nn.save_weights(path, {"a.b": 1.0, "a": {"b": 2.0}})
    assert nn.load_weights(path)["step"] == 3
    assert list(tmp_path.iterdir()) == [path]


def test_weights_from_elsewhere(tmp_path):
    path = tmp_path / "other.safetensors"
    safetensors.numpy.save_file({"fc.weight": np.ones(2)}, path)
    layer = collections.namedtuple("Layer", "weight")
    assert list(nn.load_weights(path)) == ["fc.weight"]
    assert nn.load_weights(path, like={"fc": layer(np.zeros(2))})["fc"].weight.tolist() == [1, 1]
    path.write_bytes(b"not a header")
    with pytest.raises(ValueError, match="is not a safetensors file"):
        nn.load_weights(path)


def test_a_reserved_name_does_not_spoil_the_file(tmp_path):
    nn.save_weights(tmp_path / "weights", 1.0)
    with pytest.raises(nn.ShapeError, match="reserves"):
        nn.save_weights(tmp_path / "weights", {"__metadata__": 2.0})
    assert nn.load_weights(tmp_path / "weights") == 1


def test_choice_and_wide_ranges(target):
    @nn.jit(target=target)
    def draw(key):
        p = np.array([0.25, 0, 0.75])
        return (
            nn.random.choice(key, np.array([5, 7]), 1000),
            nn.random.choice(key, 3, 1000, p=p),
            nn.random.choice(key, 6, (2, 3), replace=False),
            nn.random.choice(key, 3, 2, replace=False, p=p),
            nn.random.randint(key, 1000, -(2**63), 2**63 - 1),
        )

    even, weighted, distinct, likely, wide = draw(nn.random.PRNGKey(0))
    assert set(even) == {5, 7} and abs(even.mean() - 6) < 0.15
    assert set(weighted) == {0, 2} and abs(weighted.mean() - 1.5) < 0.15
    assert sorted(distinct.ravel()) == list(range(6)) and sorted(likely) == [0, 2]
    assert abs((wide < 0).mean() - 0.5) < 0.08


@pytest.mark.parametrize("dtype", [np.float16, nn.bfloat16])
@pytest.mark.parametrize("optimizer", [nn.adam(0.25), nn.sgd(100.0, 0.9)])
def test_the_state_of_narrow_parameters_is_float32(target, optimizer, dtype):
    step = nn.jit(optimizer.update, target=target)
    gradient = np.array([2e-4, -1e-3], dtype)
    runs = []
    for each in (dtype, np.float32):
        w = np.ones(2, each)
        state = optimizer.init(w)
        for _ in range(3):
            w, state = step(w, gradient.astype(each), state)
        assert w.dtype == each
        runs.append((w.astype("f4"), state))
    (narrow, narrow_state), (wide, wide_state) = runs
    np.testing.assert_allclose(narrow, wide, atol=0.02)
    np.testing.assert_equal(narrow_state, wide_state)

    stored = {name: x.astype(dtype) if x.ndim else x for name, x in narrow_state.items()}
    _, resumed = step(narrow.astype(dtype), gradient, stored)
    assert [x.dtype for x in nn.tree.leaves(resumed)] == [x.dtype for x in nn.tree.leaves(state)]


@pytest.mark.parametrize("high", [2**33 + 1, 2**57, 3 * 2**61])
def test_wide_random_integers_have_all_their_bits(target, high):
    draws = nn.jit(lambda high: nn.random.randint(1, (50, 100), 0, high), target=target)(high)
    np.testing.assert_array_equal(draws, nn.random.randint(1, (50, 100), 0, high))
    assert draws.min() >= 0 and draws.max() < high
    shares = [(draws >> bit & 1).mean() for bit in range(24)]
    np.testing.assert_allclose([*shares, (draws / high).mean()], 0.5, atol=0.03)
    np.testing.assert_allclose(np.bincount(draws.ravel() % 3) / draws.size, 1 / 3, atol=0.03)
