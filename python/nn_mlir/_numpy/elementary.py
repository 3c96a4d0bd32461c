"""Roots, exponentials, logarithms and trigonometry."""

import math
import operator

from .._tracing.array import Array, ArrayLike
from .._tracing.conversion import as_float, floats
from .._tracing.entry import operation
from .._tracing.errors import ShapeError
from .._tracing.pairs import refuse_complex
from .._tracing.primitives import elementwise, nn_op
from .arithmetic import maximum
from .factories import of_floats
from .logic import isinf, where

_HIGHEST_POLYGAMMA = 100

sqrt = of_floats("sqrt", "math.sqrt")
rsqrt = of_floats("rsqrt", "math.rsqrt", "`1 / sqrt(x)`.")
cbrt = of_floats("cbrt", "math.cbrt")
fabs = of_floats("fabs", "math.absf")
exp = of_floats("exp", "math.exp")
exp2 = of_floats("exp2", "math.exp2")
expm1 = of_floats("expm1", "math.expm1")
log = of_floats("log", "math.log")
log2 = of_floats("log2", "math.log2")
log10 = of_floats("log10", "math.log10")
log1p = of_floats("log1p", "math.log1p")
sin = of_floats("sin", "math.sin")
cos = of_floats("cos", "math.cos")
tan = of_floats("tan", "math.tan")
arcsin = of_floats("arcsin", "math.asin")
arccos = of_floats("arccos", "math.acos")
arctan = of_floats("arctan", "math.atan")
sinh = of_floats("sinh", "math.sinh")
cosh = of_floats("cosh", "math.cosh")
tanh = of_floats("tanh", "math.tanh")
arcsinh = of_floats("arcsinh", "math.asinh")
arccosh = of_floats("arccosh", "math.acosh")
arctanh = of_floats("arctanh", "math.atanh")
erf = of_floats("erf", "math.erf", "The error function.")
erfc = of_floats("erfc", "math.erfc", "`1 - erf(x)`, without the cancellation.")
erfinv = of_floats("erfinv", "nn.erfinv", "The inverse of `erf`.")
lgamma = of_floats("lgamma", "nn.lgamma", "`log(abs(gamma(x)))`.")
digamma = of_floats("digamma", "nn.polygamma", "The derivative of `lgamma`.")


@operation
def polygamma(n: int, x: ArrayLike) -> Array:
    """The `n`-th derivative of `digamma`."""
    if not 0 <= operator.index(n) <= _HIGHEST_POLYGAMMA:
        raise ShapeError(f"polygamma has the order {n}, outside [0, {_HIGHEST_POLYGAMMA}]")
    x = as_float(x)
    return nn_op("polygamma", [x], x._sizes, order=operator.index(n))


@operation
def arctan2(y: ArrayLike, x: ArrayLike, /) -> Array:
    return elementwise("math.atan2", *floats(y, x))


@operation
def hypot(x: ArrayLike, y: ArrayLike, /) -> Array:
    x, y = floats(x, y)
    refuse_complex("hypot", [x])
    # The squares are scaled so that they do not overflow. The value does not depend on the scale.
    largest = elementwise("nn.stop_gradient", maximum(abs(x), abs(y)))
    scale = where((largest == 0) | isinf(largest), 1, largest)
    length = scale * sqrt(where(largest == 0, 1, (x / scale) ** 2 + (y / scale) ** 2))
    return where(isinf(x) | isinf(y), math.inf, where(largest == 0, 0, length))


@operation
def logaddexp(x: ArrayLike, y: ArrayLike, /) -> Array:
    x, y = floats(x, y)
    # Unlike maximum and abs, these choices keep every derivative right where x equals y.
    high, low = where(x > y, x, y), where(x > y, y, x)
    return high + log1p(exp(where(isinf(high) & (high == low), 0, low - high)))


@operation
def logaddexp2(x: ArrayLike, y: ArrayLike, /) -> Array:
    x, y = floats(x, y)
    return logaddexp(x * math.log(2), y * math.log(2)) / math.log(2)


@operation
def sinc(x: ArrayLike, /) -> Array:
    angle = as_float(x) * math.pi
    # Near zero the quotient's derivatives cancel, so the series stands in.
    is_small = abs(angle) < 1e-2
    large, square = where(is_small, 1, angle), where(is_small, angle, 0) ** 2
    return where(
        is_small, 1 - square / 6 * (1 - square / 20 * (1 - square / 42)), sin(large) / large
    )


@operation
def deg2rad(x: ArrayLike, /) -> Array:
    return as_float(x) * (math.pi / 180)


@operation
def rad2deg(x: ArrayLike, /) -> Array:
    return as_float(x) * (180 / math.pi)
