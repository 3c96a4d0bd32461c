"""Solutions, inverses, determinants and factors of batches of square matrices."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._tracing import dtypes, primitives, sizes
from .._tracing.array import Array, ArrayLike
from .._tracing.conversion import as_float, cast, floats
from .._tracing.entry import operation
from .._tracing.errors import ShapeError
from .._tracing.inference import inferred_op
from .._tracing.pairs import Pair, both_parts, refuse_complex
from .._tracing.primitives import nn_op
from .._transforms.custom_rules import custom_jvp
from .creation import eye, tril
from .joining import concatenate
from .logic import isnan
from .products import diagonal
from .shapes import moveaxis


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def _wide(x: Array) -> Array:
    """Half precision is too little for elimination."""
    return cast(x, dtypes.FLOAT32) if x.dtype.itemsize < 4 else x


def _square(name: str, a: ArrayLike) -> Array:
    a = _wide(as_float(a))
    message = f"{name} needs square matrices on the last two axes, but got {a._describe()}"
    if a.ndim < 2:
        raise ShapeError(message)
    sizes.require_equal(a._sizes[-2], a._sizes[-1], message)
    size = primitives.common_size(a._sizes[-2:])
    assert size is not None
    return primitives.conform(a, (*a._sizes[:-2], size, size))


def refuse(is_bad: Array, message: str) -> None:
    """`message` starts with "linalg.", which makes the error a `LinAlgError`."""
    primitives.check_range(cast(is_bad, dtypes.INT32), 1, message)


def _solve_each(name: str, a: Array, b: Array, write: Callable[[Array, Array], Array]) -> Array:
    """Broadcasts as NumPy does. `write` gets operands with one batch shape."""
    if b.ndim == 1:
        return _solve_each(name, a, b[:, None], write)[..., 0]
    message = f"{name} cannot solve {a._describe()} for {b._describe()}"
    if not b.ndim:
        raise ShapeError(message)
    sizes.require_equal(a._sizes[-1], b._sizes[-2], message)
    batch = primitives.broadcast_shapes(a._sizes[:-2], b._sizes[:-2])
    rows, columns = a._sizes[-1], b._sizes[-1]
    b = primitives.broadcast(b, (*batch, rows, columns))
    if a.ndim > 2 or not batch:
        return write(primitives.broadcast(a, (*batch, rows, rows)), b)
    # One matrix is factorized once, for all the columns.
    side_by_side = primitives.reshape(moveaxis(b, -2, 0), (rows, sizes.product(batch) * columns))
    return moveaxis(primitives.reshape(write(a, side_by_side), (rows, *batch, columns)), 0, -2)


def _as_real(a: Array) -> Array:
    """Of twice the size, it acts on real parts that are stacked over imaginary ones."""
    x, y = both_parts(a)
    return concatenate([concatenate([x, -y], -1), concatenate([y, x], -1)], -2)


def singular_pivots(a: Array) -> Array:
    """Which of them are zero, in the factorization that a solution shares."""
    a = _as_real(a) if dtypes.is_complex(a.dtype) else a
    return diagonal(inferred_op("lu", [a], result_count=3)[0], 0, -2, -1) == 0


def _solve(name: str, a: Array, b: Array, check: bool) -> Array:
    if dtypes.is_complex(a.dtype):
        both, count = _solve(name, _as_real(a), concatenate(both_parts(b), -2), check), a._sizes[-1]
        return Pair(*(primitives.slice_along(both, a.ndim - 2, n, count) for n in (0, count)))
    if check:
        refuse(singular_pivots(a), f"linalg.{name}: a matrix is singular")
    return nn_op("solve", [a, b], b._sizes)


@operation
def solve(a: ArrayLike, b: ArrayLike, *, check: bool = True) -> Array:
    """A singular matrix is a `LinAlgError`, or without `check` gives infinities or NaNs."""
    a, b = floats(a, b)
    return _solve_each(
        "solve", _square("solve", a), _wide(b), lambda a, b: _solve("solve", a, b, check)
    )


@operation
def inv(a: ArrayLike, *, check: bool = True) -> Array:
    """See `solve`."""
    a = _square("inv", a)
    identity = cast(eye(a.shape[-1], dtype=bool), a.dtype, a._weak)
    return _solve("inv", a, primitives.broadcast(identity, a._sizes), check)


@operation
def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    *,
    check: bool = True,
) -> Array:
    """As in SciPy. See `solve`."""
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ShapeError(f'solve_triangular has trans={trans!r}, not 0, 1, 2, "N", "T" or "C"')
    a, b = floats(a, b)
    a = _square("solve_triangular", a)
    refuse_complex("solve_triangular", [a])
    if check and not unit_diagonal:
        refuse(diagonal(a, 0, -2, -1) == 0, "linalg.solve_triangular: a matrix is singular")

    def write(a: Array, b: Array) -> Array:
        return nn_op(
            "solve_triangular",
            [a, b],
            b._sizes,
            lower=bool(lower),
            unit_diagonal=bool(unit_diagonal),
            transposed=trans not in (0, "N"),
        )

    return _solve_each("solve_triangular", a, _wide(b), write)


@custom_jvp
def _symmetric(a: Array) -> Array:
    """As in JAX and PyTorch, the gradient is that of a matrix which is kept symmetric."""
    return a


@_symmetric.defjvp
def _symmetric_jvp(primals: Sequence[Array], tangents: Sequence[Array]) -> tuple[Array, Array]:
    return primals[0], (tangents[0] + tangents[0].mT) / 2


@operation
def cholesky(a: ArrayLike, /, *, upper: bool = False, check: bool = True) -> Array:
    """Reads only the lower triangle, or with `upper` the upper one.

    A matrix that is not positive definite is a `LinAlgError`, or without `check` gives NaNs.
    """
    a = _square("cholesky", a)
    if upper:
        return cholesky(a.mT, check=check).mT
    factor = nn_op("cholesky", [_symmetric(a)], a._sizes)
    if check:
        has_failed = isnan(diagonal(factor, 0, -2, -1)).any(-1) & ~isnan(tril(a)).any((-2, -1))
        refuse(has_failed, "linalg.cholesky: a matrix is not positive definite")
    return factor


@operation
def det(a: ArrayLike) -> Array:
    """Its derivatives are right at a singular matrix too."""
    a = _square("det", a)
    return nn_op("det", [a], a._sizes[:-2])


@operation
def slogdet(a: ArrayLike) -> SlogdetResult:
    """A singular matrix gives 0 and minus infinity."""
    a = _square("slogdet", a)
    results = inferred_op("slogdet", [a], result_count=2)
    return SlogdetResult(*(Array(x._value(), a._sizes[:-2], a.dtype, a._weak) for x in results))
