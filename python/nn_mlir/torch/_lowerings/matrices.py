"""Solutions, inverses, determinants and Cholesky factors."""

from collections.abc import Sequence

import nn_mlir as nn

from ..._numpy.matrices import refuse, singular_pivots
from ..._tracing import dtypes, primitives
from ..._tracing.array import Array
from .operands import convert, finish, spread
from .registry import Result, aten, lowering

_Results = Sequence[Array | None]


def failure_of(name: str) -> str:
    """The message of a `LinAlgError`, given eager's name of the function."""
    name = name.rpartition(".")[2]
    return f"linalg.{name}: a matrix is {'not positive definite' if 'chol' in name else 'singular'}"


def _info(has_failed: Array, name: str, check: bool) -> Array:
    """As LAPACK's: the number of the first pivot that failed, from 1, or else 0."""
    if check:
        refuse(has_failed, failure_of(name))
    count = has_failed.shape[-1]
    numbers = nn.where(has_failed, primitives.iota([count]) + 1, count + 1)
    return convert(nn.min(numbers, -1, initial=count + 1) % (count + 1), dtypes.INT32)


@lowering(aten._linalg_solve_ex.default)
def solve(out: Sequence[Result], a: Array, b: Array, left: bool, check: bool) -> _Results:
    is_vector = b.ndim == 1 or b._sizes == a._sizes[:-1]
    b = b[..., None] if is_vector else b
    x = nn.linalg.solve(a, b, check=False) if left else nn.linalg.solve(a.mT, b.mT, check=False).mT
    info = _info(singular_pivots(a if left else a.mT), "solve", check)
    return finish(x, out[0]), None, None, info


@lowering(aten.linalg_inv_ex.default)
def inv(out: Sequence[Result], a: Array, check: bool) -> _Results:
    return nn.linalg.inv(a, check=False), _info(singular_pivots(a), "inv", check)


lowering(aten._linalg_det.default)(lambda out, a: (nn.linalg.det(a), None, None))
lowering(aten._linalg_slogdet.default)(lambda out, a: (*nn.linalg.slogdet(a), None, None))


@lowering(aten.linalg_cholesky_ex.default)
def cholesky_ex(out: Sequence[Result], a: Array, upper: bool, check: bool) -> _Results:
    factor = nn.linalg.cholesky(a, upper=upper, check=False)
    return factor, _info(nn.isnan(nn.diagonal(factor, 0, -2, -1)), "cholesky", check)


def _triangular(a: Array, b: Array, upper: bool, transposed: bool, is_unit: bool = False) -> Array:
    return nn.linalg.solve_triangular(a, b, int(transposed), not upper, is_unit, check=False)


@lowering(aten.linalg_solve_triangular.default)
def solve_triangular(out: Result, a: Array, b: Array, upper: bool, left: bool, unit: bool) -> Array:
    if left:
        return _triangular(a, b, upper, False, unit)
    return _triangular(a, b.mT, upper, True, unit).mT


@lowering(aten.triangular_solve.default)
def triangular_solve(
    out: Sequence[Result], b: Array, a: Array, upper: bool, transposed: bool, unit: bool
) -> _Results:
    return _triangular(a, b, upper, transposed, unit), spread(a, out[1])
