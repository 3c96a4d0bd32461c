import numpy as np
import pytest
from cases import assert_trees_close, check_derivatives, check_values, random_arrays, split_cases

import nn_mlir as nn

MASK = np.array([True, False, True, True])
# `i`, `j` and `n` are traced. `i` names a row twice, once from the end.
INDICES = split_cases("""
    2
    -1, 0, 3
    ...
    1:3
    None, ..., 1, None
    ::2, ::-1, -2:
    3:0:-2, :, 9:-9:-1
    2:1
    n
    :, n - 4, ::2
    i
    [3, 0, 3]
    :, j % 3
    i[:, None], 1:, j
    1, :, j
    ..., i % 3, j[:, None]
    :, j % 3, ..., j
    None, i, n, None, 1:3
    MASK, 0
    :, np.eye(3, 5, 1, bool)
    []
""")


def make_arrays():
    integers = {"i": np.array([3, 0, -1, 1], np.int32), "j": np.array([4, -5]), "n": np.array(2)}
    return {**random_arrays(x=(4, 3, 5), s=()), **integers}


def index_of(text, arrays):
    return eval(f"np.s_[{text}]", {"np": np, "MASK": MASK, **arrays})


def read_and_update(arrays, method):
    x = arrays["x"]
    results = {}
    for text in INDICES:
        index = index_of(text, arrays)
        part = x[index]
        # Each update differs, so that it shows which of two to one place has won.
        update = part * arrays["s"] + np.arange(part.size).reshape(part.shape) / 7
        results[text] = part if method == "get" else update_with(method, x, index, update)
    return results


def update_with(method, x, index, update):
    if isinstance(x, nn.Array):
        return getattr(x.at[index], method)(update)
    result = x.copy()
    if method == "set":
        result[index] = update
    else:
        {"add": np.add, "multiply": np.multiply}[method].at(result, index, update)
    return result


@pytest.mark.parametrize("method", ["get", "set", "add", "multiply"])
def test_against_numpy(method):
    arrays = make_arrays()
    found = nn.jit(read_and_update, static_argnums=1)(arrays, method)
    for text, expected in read_and_update(arrays, method).items():
        assert_trees_close(found[text], np.asarray(expected), what=text)
    nn.check_gradients(read_and_update, (arrays, method), modes=["reverse"])


def test_functions(target):
    cases = split_cases("""
        xp.take(x, j, 2), x.take(i), xp.take(x, i * 3, 1, mode="wrap")
        xp.take(x, j, 0, mode="clip")
        xp.take_along_axis(x, x.argmax(1, keepdims=True), 1), xp.take_along_axis(x[0], j[None], 1)
        x[::-1, n, ::-2], x[i, :, n], list(x[0]), x[n : n + 2].sum(0), x[6:n]
    """)
    check_values(cases, make_arrays(), target=target)
    if target == "cpu":
        check_derivatives(cases[:3], make_arrays())


def test_what_numpy_lacks():
    @nn.jit
    def compute(x, i):
        return {
            "mask": x.at[x > 2].set(0),
            "uniform": x.at[i].set(-1),
            "min": x.at[i].min(np.array([1.0, 9, 0])),
            "max": x.at[1:3].max(1.5),
            "subtract": x.at[i].subtract(1),
            "divide": x.at[i].divide(2),
            "filled": x.at[i * 2 - 1].get(fill_value=7),
            "slice": nn.dynamic_slice(x, [i[0] + 1], [2]),
            "update": nn.dynamic_update_slice(x, [8, 9], [i[1]]),
            "one_hot": nn.one_hot(i, 3),
            "bincount": nn.bincount(i, length=4),
            "top_k": nn.stack(nn.top_k(x % 2, 3)),
        }

    found = compute(np.arange(4.0), np.array([3, 0, 3]))
    assert {name: value.tolist() for name, value in found.items()} == {
        "mask": [0, 1, 2, 0],
        "uniform": [-1, 1, 2, -1],
        "min": [0, 1, 2, 0],
        "max": [0, 1.5, 2, 3],
        "subtract": [-1, 1, 2, 1],
        "divide": [0, 1, 2, 0.75],
        "filled": [7, 7, 7],
        "slice": [2, 3],
        "update": [8, 9, 2, 3],
        "one_hot": [[0, 0, 0], [1, 0, 0], [0, 0, 0]],
        "bincount": [1, 0, 0, 2],
        "top_k": [[1, 1, 0], [1, 3, 0]],
    }


def test_at_leaves_a_numpy_array_alone():
    x = np.zeros(3)
    assert nn.at(x)[[0, 0]].add(1).tolist() == [2, 0, 0]
    assert not x.any()


@pytest.mark.parametrize("rows", [[5], [70, 3, 70], [-1, 99]])
def test_a_few_rows_of_a_long_table(target, rows):
    table, rows = np.arange(200.0).reshape(100, 2), np.array(rows)
    values = -np.arange(1.0, 2 * len(rows) + 1).reshape(-1, 2)
    written, summed = table.copy(), table.copy()
    written[rows] = values
    np.add.at(summed, rows, values)

    def update(table, rows, values):
        return table.at[rows].set(values), table.at[rows].add(values)

    np.testing.assert_array_equal(
        nn.jit(update, target=target)(table, rows, values), [written, summed]
    )
    nn.check_gradients(lambda t, v: update(nn.asarray(t), rows, v), (table, values))


@pytest.mark.parametrize(
    "step",
    [
        lambda i, c: c.at[i].set(nn.sin(c[i - 1])),
        lambda i, c: c.at[nn.stack([i, i - 1])].set(nn.sin(c[i - 1])),
        lambda i, c: nn.cond(c[i, 0] > 0, lambda: c.at[i].add(nn.sin(c[i - 1])), lambda: c),
    ],
)
def test_a_loop_keeps_only_the_rows_that_it_changes(monkeypatch, step):
    # A copy of the table for each trip would take 51 GB.
    monkeypatch.setenv("NN_MEMORY_MEGABYTES", "4000")
    table = np.random.default_rng(0).standard_normal((40_000, 8), "f4")

    def total(table):
        return nn.fori_loop(1, len(table), step, table).sum()

    _, change = nn.jit(lambda x: nn.jvp(total, (x,), (x,)))(table)
    slopes = nn.jit(nn.grad(total))(table)
    np.testing.assert_allclose((slopes.astype(float) * table).sum(), change, rtol=1e-3, atol=0.5)


def test_rows_that_a_scan_stacks_may_change_layout(target):
    def pooled(x):
        return nn.avg_pool(nn.scan(lambda total, row: (total + row,) * 2, x[0] * 0, x)[1], 2)

    x = np.arange(96.0).reshape(4, 2, 2, 6)
    wanted = x.cumsum(0).reshape(4, 2, 1, 2, 3, 2).mean((3, 5))
    np.testing.assert_allclose(nn.jit(pooled, target=target)(x), wanted)
    nn.check_gradients(pooled, (x,))
