"""Checks many expressions with one compilation.

A case is Python source in which `xp` is first NumPy and then nn_mlir, and the other names are
arrays.
"""

import numpy as np
import optree

import nn_mlir as nn


def random_arrays(dtype=np.float64, **shapes):
    random = np.random.default_rng(0)
    return {name: random.uniform(-1, 1, shape).astype(dtype) for name, shape in shapes.items()}


def complex_arrays(**shapes):
    parts = random_arrays(**{name: (2, *np.atleast_1d(shape)) for name, shape in shapes.items()})
    return {name: x[0] + 1j * x[1] for name, x in parts.items()}


def split_cases(text):
    return [line.strip() for line in text.strip().splitlines()]


def evaluate(cases, xp, arrays):
    return {
        case: eval(compile(case, case, "eval"), {"xp": xp, "np": np, **arrays}) for case in cases
    }


def assert_trees_close(found, expected, rtol=1e-10, atol=1e-12, what=""):
    found, expected = optree.tree_leaves(found), optree.tree_leaves(expected)
    assert len(found) == len(expected), what
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol, atol, err_msg=what, strict=True)


def check_values(cases, *array_sets, rtol=1e-10, **options):
    """Shapes and dtypes must agree too."""
    compiled = nn.jit(lambda **arrays: evaluate(cases, nn, arrays), **options)
    for arrays in array_sets:
        found = compiled(**arrays)
        with np.errstate(all="ignore"):
            expected = evaluate(cases, np, arrays)
        for case in cases:
            assert_trees_close(found[case], expected[case], rtol, rtol / 100, case)


def check_derivatives(cases, arrays, **options):
    nn.check_gradients(lambda arrays: evaluate(cases, nn, arrays), (arrays,), **options)


def check_batching(function, arrays, mapped, **options):
    """`vmap` over the arrays named in `mapped` must give what a loop does."""

    def vary(x):
        shuffled = np.random.default_rng(2).permuted(x) if x.ndim else x
        return [x, np.flip(x), shuffled * 0.9 if x.dtype.kind in "fc" else shuffled]

    lanes = {name: np.stack(vary(np.asarray(arrays[name]))) for name in mapped}
    shared = {name: x for name, x in arrays.items() if name not in mapped}

    def one(lane, shared):
        return function({**lane, **shared})

    single = nn.jit(one)
    looped = [single({name: x[n] for name, x in lanes.items()}, shared) for n in range(3)]
    found = nn.jit(nn.vmap(one, (0, None)), **options)(lanes, shared)
    for case in found:
        expected = optree.tree_map(lambda *each: np.stack(each), *(x[case] for x in looped))
        assert_trees_close(found[case], expected, what=case)


def with_gradients(function):
    """Adds to each case its gradient, under weights that tell the elements apart."""

    def extended(arrays):
        floats = {name: x for name, x in arrays.items() if x.dtype.kind in "fc"}
        values, pullback = nn.vjp(lambda floats: function({**arrays, **floats}), floats)
        return {**values, "gradients": pullback(nn.tree.map(lambda y: nn.cos(y * 1.0), values))}

    return extended
