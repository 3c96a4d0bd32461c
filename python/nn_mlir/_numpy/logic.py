"""Comparisons, choices, and logical and bitwise operations."""

from collections.abc import Sequence

import numpy as np

from .._tracing import dtypes, sizes
from .._tracing.array import Array, ArrayLike
from .._tracing.constants import lift
from .._tracing.conversion import as_bool, as_float, cast, floats, promote
from .._tracing.entry import operation
from .._tracing.errors import ShapeError
from .._tracing.primitives import elementwise, number
from .factories import Binary, choose_op, named


def _comparable(x: Array, y: Array) -> list[Array]:
    """A Python integer is compared by its value, which the other's dtype may not hold."""
    weak, strong = (x, y) if x._weak else (y, x)
    if weak._weak and weak.dtype == dtypes.INT64 and dtypes.is_integer(strong.dtype):
        known = weak._known()
        may_wrap = known is None or (known.astype(strong.dtype) != known).any()
        if may_wrap and strong.dtype.itemsize < 8:
            return [cast(x, dtypes.INT64), cast(y, dtypes.INT64)]
    return promote(x, y)


def _comparison(name: str, relation: str) -> Binary:
    is_ordering = relation not in ("eq", "ne")
    ops = {
        "f": f"arith.cmpf {'u' if relation == 'ne' else 'o'}{relation}",
        "i": f"arith.cmpi {'s' * is_ordering}{relation}",
        "ub": f"arith.cmpi {'u' * is_ordering}{relation}",
    }

    def function(x: ArrayLike, y: ArrayLike, /) -> Array:
        operands = _comparable(lift(x), lift(y))
        return elementwise(choose_op(name, operands, ops), *operands, dtype=dtypes.BOOL)

    return named(function, name)


equal = _comparison("equal", "eq")
not_equal = _comparison("not_equal", "ne")
less = _comparison("less", "lt")
less_equal = _comparison("less_equal", "le")
greater = _comparison("greater", "gt")
greater_equal = _comparison("greater_equal", "ge")


def _logical(name: str, op: str) -> Binary:
    def function(x: ArrayLike, y: ArrayLike, /) -> Array:
        return elementwise(op, as_bool(x), as_bool(y))

    return named(function, name)


logical_and = _logical("logical_and", "arith.andi")
logical_or = _logical("logical_or", "arith.ori")
logical_xor = _logical("logical_xor", "arith.xori")


@operation
def logical_not(x: ArrayLike, /) -> Array:
    return logical_xor(x, True)


def _bitwise(name: str, op: str) -> Binary:
    def function(x: ArrayLike, y: ArrayLike, /) -> Array:
        operands = promote(x, y)
        return elementwise(choose_op(name, operands, {"iub": op}), *operands)

    return named(function, name)


bitwise_and = _bitwise("bitwise_and", "arith.andi")
bitwise_or = _bitwise("bitwise_or", "arith.ori")
bitwise_xor = _bitwise("bitwise_xor", "arith.xori")


@operation
def invert(x: ArrayLike, /) -> Array:
    x = lift(x)
    op = choose_op("invert", [x], {"iub": "arith.xori"})
    return elementwise(op, lift(~np.zeros((), x.dtype)), x)


def _shift(name: str, ops: dict[str, str]) -> Binary:
    def function(x: ArrayLike, count: ArrayLike, /) -> Array:
        x, count = promote(x, count, at_least=dtypes.INT64)
        op = choose_op(name, [x, count], ops)
        bits, known = 8 * x.dtype.itemsize, count._known()
        if known is not None and ((known >= 0) & (known < bits)).all():
            return elementwise(op, x, count)
        # The ops are undefined for a count past the last bit, where NumPy shifts all bits out.
        last = number(bits - 1, x.dtype, x._weak)
        shifted = elementwise(op, x, elementwise("arith.minui", count, last))
        if op == "arith.shrsi":
            return shifted
        return where(elementwise("arith.cmpi ule", count, last, dtype=dtypes.BOOL), shifted, 0)

    return named(function, name)


left_shift = _shift("left_shift", {"iu": "arith.shli"})
right_shift = _shift("right_shift", {"i": "arith.shrsi", "u": "arith.shrui"})


@operation
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x` where `condition` holds and `y` elsewhere. Both are computed, and differentiated."""
    return elementwise("arith.select", as_bool(condition), *promote(x, y))


@operation
def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    if len(condlist) != len(choicelist):
        raise ShapeError(f"select has {len(condlist)} conditions but {len(choicelist)} choices")
    result = lift(default)
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        result = where(condition, choice, result)
    return result


@operation
def isnan(x: ArrayLike, /) -> Array:
    return not_equal(x, x)


@operation
def isinf(x: ArrayLike, /) -> Array:
    return equal(abs(as_float(x)), np.inf)


@operation
def isposinf(x: ArrayLike, /) -> Array:
    return equal(x, np.inf)


@operation
def isneginf(x: ArrayLike, /) -> Array:
    return equal(x, -np.inf)


@operation
def isfinite(x: ArrayLike, /) -> Array:
    return less(abs(as_float(x)), np.inf)


@operation
def isclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    a, b = floats(a, b)
    close = equal(a, b) | ((abs(a - b) <= atol + rtol * abs(b)) & isfinite(b))
    return close | (isnan(a) & isnan(b)) if equal_nan else close


@operation
def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    return isclose(a, b, rtol, atol, equal_nan).all()


@operation
def array_equal(a: ArrayLike, b: ArrayLike) -> Array:
    a, b = lift(a), lift(b)
    return equal(a, b).all() if sizes.may_equal_shapes(a._sizes, b._sizes) else lift(False)
