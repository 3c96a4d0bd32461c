"""Elementwise arithmetic and rounding."""

import builtins

import numpy as np

from .._tracing import dtypes
from .._tracing.array import Array, ArrayLike
from .._tracing.constants import lift
from .._tracing.conversion import as_float, cast, floats, promote
from .._tracing.entry import operation
from .._tracing.errors import ShapeError
from .._tracing.pairs import by_parts
from .._tracing.primitives import elementwise, filled, number
from .factories import Binary, Unary, choose_op, named
from .logic import isnan, isneginf, isposinf, where

# Up to here a whole power is a product, which is faster than pow and exact for small integers.
_LARGEST_UNROLLED_POWER = 16


def _binary(name: str, **ops: str) -> Binary:
    def function(x: ArrayLike, y: ArrayLike, /) -> Array:
        operands = promote(x, y)
        return elementwise(f"arith.{choose_op(name, operands, ops)}", *operands)

    return named(function, name)


add = _binary("add", f="addf", iu="addi", b="ori")
subtract = _binary("subtract", f="subf", iu="subi")
multiply = _binary("multiply", f="mulf", iu="muli", b="andi")
maximum = _binary("maximum", f="maximumf", i="maxsi", ub="maxui")
minimum = _binary("minimum", f="minimumf", i="minsi", ub="minui")
fmax = _binary("fmax", f="maxnumf", i="maxsi", ub="maxui")
fmin = _binary("fmin", f="minnumf", i="minsi", ub="minui")
fmod = _binary("fmod", f="remf", i="remsi", u="remui")


@operation
def divide(x: ArrayLike, y: ArrayLike, /) -> Array:
    return elementwise("arith.divf", *floats(x, y))


def _differs_in_sign(rest: Array, divisor: Array) -> Array:
    return (rest != 0) & ((rest < 0) != (divisor < 0))


@operation
def remainder(x: ArrayLike, y: ArrayLike, /) -> Array:
    """Has the sign of `y`, like Python's `%`. An integer zero in `y` is an error."""
    x, y = promote(x, y, at_least=dtypes.INT64)
    rest = fmod(x, y)
    return rest if x.dtype.kind == "u" else where(_differs_in_sign(rest, y), rest + y, rest)


@operation
def floor_divide(x: ArrayLike, y: ArrayLike, /) -> Array:
    """Like Python's `//`. An integer zero in `y` is an error."""
    x, y = promote(x, y, at_least=dtypes.INT64)
    if dtypes.is_integer(x.dtype):
        return elementwise("arith.divui" if x.dtype.kind == "u" else "arith.floordivsi", x, y)
    # floor(x / y) would be one too large where the quotient rounds up to a whole number.
    rest = fmod(x, y)
    return rint(where(y == 0, x, x - rest) / y) - (_differs_in_sign(rest, y) & (y != 0))


@operation
def divmod(x: ArrayLike, y: ArrayLike, /) -> tuple[Array, Array]:
    return floor_divide(x, y), remainder(x, y)


def _whole_power(x: Array, exponent: int) -> Array:
    if exponent == 1:
        return x
    half = _whole_power(x, exponent // 2)
    return half * half * x if exponent % 2 else half * half


@operation
def power(x: ArrayLike, y: ArrayLike, /) -> Array:
    x, y = promote(x, y, at_least=dtypes.INT64)
    is_float, known = dtypes.is_float(x.dtype), y._known()
    if known is not None and not is_float and (known < 0).any():
        raise ShapeError(f"the integers {x._describe()} cannot be raised to a negative power")
    if known is not None and not known.ndim and not known.imag:
        exponent = float(known.real)
        if exponent.is_integer() and 1 <= exponent <= _LARGEST_UNROLLED_POWER:
            return _whole_power(x, int(exponent))
        if exponent == 0.5:
            return elementwise("math.sqrt", x)
    if is_float:
        return elementwise("math.powf", x, y)
    wide = elementwise("math.ipowi", cast(x, dtypes.INT64), cast(y, dtypes.INT64))
    return cast(wide, x.dtype, x._weak)


@operation
def negative(x: ArrayLike, /) -> Array:
    x = lift(x)
    return (
        elementwise("arith.negf", x)
        if dtypes.is_float(x.dtype)
        else number(0, x.dtype, x._weak) - x
    )


@operation
def positive(x: ArrayLike, /) -> Array:
    return lift(x)


@operation
def abs(x: ArrayLike, /) -> Array:
    x = lift(x)
    if x.dtype.kind in "ub":
        return x
    return elementwise("math.absf", x) if dtypes.is_float(x.dtype) else maximum(x, -x)


@operation
def sign(x: ArrayLike, /) -> Array:
    x = lift(x)
    result = cast(x > 0, x.dtype, x._weak) - cast(x < 0, x.dtype, x._weak)
    return where(isnan(x), np.nan, result) if dtypes.is_float(x.dtype) else result


@operation
def copysign(x: ArrayLike, y: ArrayLike, /) -> Array:
    return elementwise("math.copysign", *floats(x, y))


@operation
def signbit(x: ArrayLike, /) -> Array:
    return copysign(1, x) < 0


@operation
def heaviside(x: ArrayLike, at_zero: ArrayLike, /) -> Array:
    x, at_zero = floats(x, at_zero)
    return where(x == 0, at_zero, maximum(sign(x), 0))


@operation
def square(x: ArrayLike, /) -> Array:
    return power(x, 2)


@operation
def reciprocal(x: ArrayLike, /) -> Array:
    return divide(1, x)


@operation
def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
    *,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
) -> Array:
    result = lift(a)
    for limit, bounds in ((maximum, (a_min, min)), (minimum, (a_max, max))):
        for bound in bounds:
            result = result if bound is None else limit(result, bound)
    return result


def _rounding(name: str, op: str) -> Unary:
    def function(x: ArrayLike, /) -> Array:
        x = lift(x)
        return elementwise(op, x) if dtypes.is_float(x.dtype) else x

    return named(function, name)


floor = _rounding("floor", "math.floor")
ceil = _rounding("ceil", "math.ceil")
trunc = _rounding("trunc", "math.trunc")
rint = _rounding("rint", "math.roundeven")


@operation
def round(a: ArrayLike, decimals: int = 0) -> Array:
    """Halves go to the even neighbour."""
    a = lift(a)
    if decimals == 0 or (decimals > 0 and not dtypes.is_float(a.dtype)):
        return rint(a)
    scale, x = 10.0 ** builtins.abs(decimals), as_float(a)
    return cast(
        rint(x * scale) / scale if decimals > 0 else rint(x / scale) * scale, a.dtype, a._weak
    )


@operation
def nan_to_num(
    x: ArrayLike, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Array:
    x = lift(x)
    if not dtypes.is_float(x.dtype):
        return x
    if dtypes.is_complex(x.dtype):
        return by_parts(lambda part: nan_to_num(part, nan=nan, posinf=posinf, neginf=neginf), x)
    largest = float(np.nextafter(np.array(np.inf, x.dtype), np.zeros((), x.dtype)))
    finite = where(isposinf(x), largest if posinf is None else posinf, x)
    finite = where(isneginf(x), -largest if neginf is None else neginf, finite)
    return where(isnan(x), nan, finite)


@operation
def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    coefficients, x = promote(p, x)
    total = filled(0, x._sizes, x.dtype, x._weak)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total
