"""Solutions, inverses, determinants and Cholesky factors."""

from collections.abc import Sequence

import nn_mlir as nn

from ..._numpy.indexing import gather_along
from ..._numpy.matrices import refuse, singular_pivots
from ..._tracing import dtypes, primitives
from ..._tracing.array import Array
from .operands import convert, finish, require, spread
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
    numbers = nn.where(has_failed, nn.iota(count) + 1, count + 1)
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


@lowering(*[aten.cholesky.default] if hasattr(aten, "cholesky") else [])  # Gone in PyTorch 2.16.
def cholesky(out: Result, a: Array, upper: bool) -> Array:
    factor = nn.linalg.cholesky(a, upper=upper, check=False)
    _info(nn.isnan(nn.diagonal(factor, 0, -2, -1)), "cholesky", check=True)
    return factor


def _pivoted(pivots: Array, count: int) -> Array:
    """The order of `count` rows after LAPACK's swaps, which count from 1."""
    rows = nn.broadcast_to(nn.arange(count), (*pivots.shape[:-1], count))
    last = rows.ndim - 1

    def swap(row: Array, order: Array) -> Array:
        other = convert(pivots[..., row, None], dtypes.INT64) - 1
        theirs = gather_along(order, last, other)
        return nn.where(rows == row, theirs, nn.where(rows == other, order[..., row, None], order))

    require((pivots >= 1) & (pivots <= count), "pivots must be from 1 to the number of rows")
    order: Array = nn.fori_loop(0, pivots.shape[-1], swap, rows)
    return order


@lowering(aten.linalg_lu_solve.default)
def lu_solve(out: Result, lu: Array, pivots: Array, b: Array, left: bool, adjoint: bool) -> Array:
    b = spread(b, out) if left else spread(b, out).mT
    if out.is_empty:
        return spread(0, out)
    order = nn.broadcast_to(_pivoted(pivots, lu.shape[-1]), b.shape[:-1])
    batch = b.ndim - 2
    if left != adjoint:
        b = primitives.gather(b, order, batch, batch)
        x = _triangular(lu, _triangular(lu, b, False, False, True), True, False)
    else:
        x = _triangular(lu, _triangular(lu, b, True, True), False, True, True)
        x = primitives.scatter_add(x, order, x._sizes, batch, batch)
    return x if left else x.mT
