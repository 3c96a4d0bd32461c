"""Products with a constant that is mostly zeros, such as Clebsch-Gordan coefficients."""

import functools
import operator
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._tracing import dtypes, ir, primitives
from .._tracing.array import Array
from .joining import stack

# Each coefficient is a few ops to compile.
_MOST_COEFFICIENTS = 1024
_MOST_DENSITY = 1 / 3


def sparse_data(x: Array) -> NDArray[Any] | None:
    """The elements of a constant whose zeros are worth skipping. Outside `jit` all are known."""
    data = x._known()
    if (
        data is None
        or ir.current_trace().is_eager
        or x.dtype not in (dtypes.FLOAT32, dtypes.FLOAT64)
    ):
        return None
    count = np.count_nonzero(data)
    is_sparse = 0 < count <= min(_MOST_COEFFICIENTS, _MOST_DENSITY * data.size)
    return data if is_sparse and np.isfinite(data).all() else None


def sparse_product(coefficients: NDArray[Any], factors: Sequence[Array]) -> Array:
    """`result[k] = sum(coefficients[k, i, j, ...] * factors[0][i] * factors[1][j] * ...)`.

    The factors' other axes broadcast. One that is not finite still makes a NaN of each zero.
    """
    rows = [list(factor) for factor in factors]
    shape = primitives.broadcast_shapes(*(factor._sizes[1:] for factor in factors))

    @functools.cache
    def product(*place: int) -> Array:
        last = rows[len(place) - 1][place[-1]]
        return product(*place[:-1]) * last if place[1:] else last

    @functools.cache
    def times_zero(factor: int, places: tuple[int, ...]) -> list[Array]:
        terms = [primitives.elementwise("nn.stop_gradient", rows[factor][n]) * 0 for n in places]
        return [functools.reduce(operator.add, terms)] if terms else []

    terms = defaultdict[int, list[Array]](list)
    for k, *place in np.argwhere(coefficients).tolist():
        terms[k].append(product(*place) * coefficients[k, *place])
    for k, each in enumerate(coefficients):
        for factor, zeros in enumerate(np.nonzero(each == 0)):
            terms[k] += times_zero(factor, tuple(np.unique(zeros).tolist()))
    sums = (functools.reduce(operator.add, terms[k]) for k in range(len(coefficients)))
    return stack([primitives.broadcast(total, shape) for total in sums])
