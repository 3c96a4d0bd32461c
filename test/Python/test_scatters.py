import numpy as np
import pytest
from cases import assert_trees_close, check_batching, random_arrays, with_gradients

import nn_mlir as nn


def graph(nodes, edges, width, dtype=np.float64):
    arrays = random_arrays(dtype, h=(nodes, width), filters=(edges, width))
    sources, targets = np.random.default_rng(1).integers(nodes, size=(2, edges))
    return {**arrays, "sources": sources, "targets": targets}


def messages(h, filters, sources, targets):
    place = nn.at(h)[targets]
    return [combine(h[sources] * filters) for combine in (place.add, place.max, place.min)]


def in_numpy(h, filters, sources, targets):
    results = [h.copy() for _ in range(3)]
    for result, ufunc in zip(results, (np.add, np.maximum, np.minimum), strict=True):
        ufunc.at(result, targets, h[sources] * filters)
    return results


@pytest.mark.parametrize("is_dynamic", [False, True])
def test_values(is_dynamic, target):
    dynamic = {"h": 0, **{name: {0: "edges"} for name in ("filters", "sources", "targets")}}
    compiled = nn.jit(messages, target=target, dynamic_axes=dynamic if is_dynamic else None)
    for nodes, edges in [(7, 23), (501, 9001), (3, 0)]:
        arrays = graph(nodes, edges, 19)
        assert_trees_close(compiled(**arrays), in_numpy(**arrays))


def test_any_number_of_threads_gives_the_same_bits():
    arrays = graph(1001, 50_000, 24, np.float32)
    gradient = nn.grad(lambda h, *rest: sum((y * y).sum() for y in messages(h, *rest)))
    first, *others = (nn.jit(gradient, threads=n)(*arrays.values()) for n in (1, 2, 5))
    assert all(np.array_equal(first, other) for other in others)


def test_derivatives(target):
    h, filters, *ends = graph(4, 11, 3).values()
    nn.check_gradients(lambda *x: messages(*x, *ends), (h, filters), order=2, target=target)


def test_ties_share_the_gradient():
    gradient = nn.grad(lambda x, y: nn.at(x)[np.array([0, 0, 1])].max(y).sum(), (0, 1))
    assert_trees_close(
        gradient(np.ones(2), np.ones(3)), (1 / np.array([3, 2]), 1 / np.array([3, 3, 2]))
    )


def test_nan_propagates():
    found = nn.at(np.zeros(3))[np.array([0, 0, 1])].max(np.array([np.nan, 1, 1]))
    np.testing.assert_array_equal(found, [np.nan, 1, 0])


@pytest.mark.parametrize("mapped", ["h", "targets"])
def test_batching(mapped):
    function = with_gradients(lambda arrays: {"y": messages(**arrays)})
    check_batching(function, graph(4, 11, 3), [mapped])
