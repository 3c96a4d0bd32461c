import subprocess

import numpy as np
import pytest
from cases import (
    assert_trees_close,
    check_batching,
    check_derivatives,
    check_values,
    evaluate,
    random_arrays,
    split_cases,
    with_gradients,
)

import nn_mlir as nn

CASES = split_cases("""
    xp.linalg.solve(a, b), xp.linalg.solve(a[:1].sum(0) + xp.eye(a.shape[-1]), b)
    xp.linalg.solve(a, b.sum((0, 2))), xp.linalg.inv(a)
    xp.linalg.det(a), xp.linalg.slogdet(a)
    xp.linalg.cholesky(a @ a.mT + xp.eye(a.shape[-1]))
""")
SINGULAR = np.array([[[1.0, 2, 3], [2, 4, 6], [1, 0, 1]], np.ones((3, 3)), np.zeros((3, 3))])


def system(count, size):
    return random_arrays(a=(count, size, size), b=(count, size, 2))


@pytest.mark.parametrize(("count", "size"), [(19, 5), (1, 1), (0, 3), (2, 0), (2, 37)])
def test_values(count, size, target):
    check_values(CASES, system(count, size), rtol=1e-8, target=target)


def test_dynamic_extents(target):
    sets = [system(*each) for each in [(19, 5), (1, 1), (0, 3), (2, 0), (3, 20)]]
    dynamic = {"a": {0: "count", 1: "size", 2: "size"}, "b": {0: "count", 1: "size"}}
    check_values(CASES, *sets, rtol=1e-8, target=target, dynamic_axes=dynamic)


def test_derivatives():
    check_derivatives(CASES, system(2, 3), order=2)


@pytest.mark.parametrize("mapped", ["a", "b"])
def test_batching(mapped):
    function = with_gradients(lambda arrays: evaluate(CASES, nn, arrays))
    check_batching(function, system(2, 3), [mapped])


@pytest.mark.parametrize("lower", [False, True])
def test_a_triangle_alone_is_read(lower, target):
    a, b = system(3, 4).values()
    own = np.tri(4, dtype=bool) if lower else np.tri(4, dtype=bool).T
    unit = np.where(np.eye(4), 1, a * own)

    def f(a, b):
        return [
            nn.linalg.solve_triangular(a, b, lower=lower),
            nn.linalg.solve_triangular(a, b, "T", lower, unit_diagonal=True),
        ]

    expected = [np.linalg.solve(a * own, b), np.linalg.solve(unit.mT, b)]
    assert_trees_close(nn.jit(f, target=target)(np.where(own, a, np.nan), b), expected)
    nn.check_gradients(f, (a + 2 * np.eye(4), b))
    square = a @ a.mT + np.eye(4)
    factor = nn.linalg.cholesky(np.where(own, square, np.nan), upper=not lower)
    assert_trees_close(factor, np.linalg.cholesky(square, upper=not lower))


def test_singular_matrices(target):
    def on_target(function):
        return nn.jit(lambda a: function(a), target=target)(SINGULAR)

    assert_trees_close(on_target(nn.linalg.slogdet), (np.zeros(3), np.full(3, -np.inf)))
    cofactors = np.stack([np.cross(a[[1, 2, 0]], a[[2, 0, 1]]) for a in SINGULAR])
    assert_trees_close(on_target(nn.grad(lambda a: nn.linalg.det(a).sum())), cofactors)
    assert not np.isfinite(on_target(lambda a: nn.linalg.inv(a, check=False))).all((1, 2)).any()
    with pytest.raises(np.linalg.LinAlgError, match=r"linalg\.inv: a matrix is singular"):
        on_target(nn.linalg.inv)
    with pytest.raises(nn.linalg.LinAlgError, match="not positive definite"):
        on_target(nn.linalg.cholesky)
    with pytest.raises(nn.RunError, match="singular"):
        on_target(lambda a: nn.linalg.solve_triangular(a, a))


def test_higher_derivatives_of_a_singular_determinant():
    nn.check_gradients(nn.linalg.det, (SINGULAR,), order=3, modes=["reverse"])


@pytest.mark.parametrize("size", [4, 30])
@pytest.mark.parametrize("is_singular", [False, True])
def test_determinants_of_badly_scaled_rows(size, is_singular):
    (a,) = random_arrays(np.float32, a=(size, size)).values()
    a[1] = a[2] if is_singular else a[1]
    scales = 2.0 ** np.linspace(-15, 15, size).round()
    u, s, vt = np.linalg.svd(a.astype(np.float64))
    others = [np.delete(s, n).prod() for n in range(size)]
    cofactors = np.linalg.det(u @ vt) * u * others @ vt
    found = nn.grad(nn.linalg.det)((a * scales[:, None]).astype(np.float32)) * scales[:, None]
    np.testing.assert_allclose(found, cofactors, atol=1e-3 * abs(cofactors).max())


def test_one_factorization_serves_all(tmp_path):
    def f(a):
        return nn.linalg.slogdet(a).logabsdet + nn.linalg.solve(a, a[0]).sum()

    (tmp_path / "f.mlir").write_text(nn.jit(nn.hessian(f)).mlir(np.eye(3)))
    flags = ["--nn-lower-to-cpu", "--mlir-print-ir-before=convert-nn-to-linalg"]
    command = ["nn-opt", tmp_path / "f.mlir", *flags]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert printed.count(" nn.lu ") == 1


def test_shape_errors():
    with pytest.raises(nn.ShapeError, match=r"det needs square matrices .* float64\(2, 3\)"):
        nn.linalg.det(np.ones((2, 3)))
    with pytest.raises(nn.ShapeError, match=r"cannot solve float64\(3, 3\) for float64\(2, 3\)"):
        nn.linalg.solve(np.eye(3), np.ones((2, 3)))
