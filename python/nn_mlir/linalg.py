"""Products, norms and small linear systems, as in `numpy.linalg`, on leading batch axes."""

import math

from ._numpy import reductions as _reductions
from ._numpy.complex import squared_magnitude as _squared_magnitude
from ._numpy.matrices import cholesky, det, inv, slogdet, solve, solve_triangular
from ._numpy.products import cross, matmul, outer, tensordot, vecdot
from ._tracing import arguments as _arguments
from ._tracing import conversion as _conversion
from ._tracing.array import Array, ArrayLike, Axes
from ._tracing.entry import operation as _operation
from ._tracing.errors import ShapeError
from .errors import LinAlgError

__all__ = [
    "LinAlgError", "cholesky", "cross", "det", "inv", "matmul", "norm", "outer", "slogdet", "solve",
    "solve_triangular", "tensordot", "vecdot",
]  # fmt: skip


@_operation
def norm(
    x: ArrayLike, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
) -> Array:
    """Any vector norm, and the norms of a matrix that need no singular values."""
    x = _conversion.as_float(x)
    axes = _arguments.as_axes(axis, x._sizes)
    if ord is None or (ord, len(axes)) in ((2, 1), ("fro", 2)):
        return _squared_magnitude(x).sum(axes, keepdims=keepdims) ** 0.5
    if len(axes) == 2 and ord in (1, -1, math.inf, -math.inf):
        sums = abs(x).sum(axes[math.isinf(float(ord))], keepdims=True)
        return (sums.max if float(ord) > 0 else sums.min)(axes, keepdims=keepdims)
    if len(axes) != 1 or isinstance(ord, str):
        raise ShapeError(f"norm has no order {ord!r} over axes {axes} of {x._describe()}")
    if math.isinf(ord):
        return (_reductions.max if ord > 0 else _reductions.min)(abs(x), axes, keepdims=keepdims)
    if ord == 0:
        return (x != 0).sum(axes, x.real.dtype, keepdims=keepdims)
    return (abs(x) ** ord).sum(axes, keepdims=keepdims) ** (1 / ord)
