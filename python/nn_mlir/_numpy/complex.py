"""Complex arithmetic, on real and imaginary parts."""

import math
from collections.abc import Callable

from .._tracing import dtypes, primitives
from .._tracing.array import Array, ArrayLike
from .._tracing.constants import lift
from .._tracing.conversion import as_float, cast, floats, promote
from .._tracing.entry import operation
from .._tracing.pairs import FORMULAS, Pair, both_parts, by_parts, parts, refuse_complex
from .._tracing.pairs import conjugate as _conjugate
from .._tracing.primitives import elementwise
from .arithmetic import copysign, maximum, signbit
from .elementary import arctan2, cos, cosh, exp, hypot, log, sin, sinh, sqrt, tan, tanh
from .logic import where


@operation
def complex(real: ArrayLike, imag: ArrayLike) -> Array:
    """`real + 1j * imag`, exactly."""
    x, y = floats(real, imag)
    refuse_complex("complex", [x])
    dtype = dtypes.real_of(dtypes.complex_of(x.dtype))
    shape = primitives.broadcast_shapes(x._sizes, y._sizes)
    return Pair(*(primitives.broadcast(cast(each, dtype, x._weak), shape) for each in (x, y)))


@operation
def real(val: ArrayLike) -> Array:
    return parts(lift(val))[0]


@operation
def imag(val: ArrayLike) -> Array:
    return both_parts(lift(val))[1]


@operation
def conjugate(x: ArrayLike, /) -> Array:
    return _conjugate(lift(x))


@operation
def angle(z: ArrayLike, deg: bool = False) -> Array:
    x, y = both_parts(as_float(z))
    return arctan2(y, x) * (180 / math.pi) if deg else arctan2(y, x)


def _of(real: Array, imaginary: Array | None) -> Array:
    return Pair(real, None) if imaginary is None else complex(real, imaginary)


def _sum(a: Array | None, b: Array | None) -> Array | None:
    return b if a is None else a if b is None else a + b


def bilinear(product: Callable[[Array, Array], Array], z: Array, w: Array) -> Array:
    """A product of complex arrays, from the same product of real ones."""
    (a, b), (c, d) = parts(z), parts(w)
    real = product(a, c) if b is None or d is None else product(a, c) - product(b, d)
    return _of(
        real, _sum(None if d is None else product(a, d), None if b is None else product(b, c))
    )


def _add(z: Array, w: Array) -> Array:
    (a, b), (c, d) = parts(z), parts(w)
    return _of(a + c, _sum(b, d))


def _subtract(z: Array, w: Array) -> Array:
    (a, b), (c, d) = parts(z), parts(w)
    return _of(a - c, b if d is None else both_parts(z)[1] - d)


def _divide(z: Array, w: Array) -> Array:
    c, d = parts(w)
    if d is None:
        return by_parts(lambda part: part / c, z)
    # The squares are scaled so that they do not overflow. The value does not depend on the scale.
    scale = elementwise("nn.stop_gradient", maximum(abs(c), abs(d)))
    c, d = c / scale, d / scale
    return by_parts(lambda part: part / ((c * c + d * d) * scale), z * Pair(c, -d))


def _equal(z: Array, w: Array) -> Array:
    (a, b), (c, d) = both_parts(z), both_parts(w)
    return (a == c) & (b == d)


def _unary(op: str) -> Callable[[Callable[[Array, Array], Array]], None]:
    def register(formula: Callable[[Array, Array], Array]) -> None:
        FORMULAS[op] = lambda z: formula(*both_parts(z))

    return register


@_unary("math.exp")
def _exp(x: Array, y: Array) -> Array:
    return complex(exp(x) * cos(y), exp(x) * sin(y))


@_unary("math.sqrt")
def _sqrt(x: Array, y: Array) -> Array:
    # Unlike abs, these choices keep every derivative right on the axes.
    larger = sqrt(where(x < 0, -x, x) / 2 + hypot(x, y) / 2)
    smaller = y / where(larger == 0, 1, 2 * larger)
    return complex(
        where(x < 0, where(signbit(y), -smaller, smaller), larger),
        where(x < 0, copysign(larger, y), smaller),
    )


@_unary("math.tanh")
def _tanh(x: Array, y: Array) -> Array:
    return complex(tanh(x), tan(y)) / complex(1, tanh(x) * tan(y))


@_unary("math.tan")
def _tan(x: Array, y: Array) -> Array:
    return complex(tan(x), tanh(y)) / complex(1, -tan(x) * tanh(y))


def _power(z: Array, w: Array) -> Array:
    is_zero = (z == 0) & ((w == 0) | (real(w) > 0))
    return where(is_zero, w == 0, exp(w * log(where(is_zero, 1, z))))


_unary("math.absf")(hypot)
_unary("math.log")(lambda x, y: complex(log(hypot(x, y)), arctan2(y, x)))
_unary("math.sin")(lambda x, y: complex(sin(x) * cosh(y), cos(x) * sinh(y)))
_unary("math.cos")(lambda x, y: complex(cos(x) * cosh(y), -sin(x) * sinh(y)))
_unary("math.sinh")(lambda x, y: complex(sinh(x) * cos(y), cosh(x) * sin(y)))
_unary("math.cosh")(lambda x, y: complex(cosh(x) * cos(y), sinh(x) * sin(y)))

FORMULAS.update(
    {
        "arith.addf": _add,
        "arith.subf": _subtract,
        "arith.mulf": lambda z, w: bilinear(Array.__mul__, z, w),
        "arith.divf": _divide,
        "arith.negf": lambda z: by_parts(Array.__neg__, z),
        "arith.cmpf oeq": _equal,
        "arith.cmpf une": lambda z, w: ~_equal(z, w),
        "arith.select": lambda c, z, w: by_parts(where, c, *promote(z, w)),
        "math.powf": _power,
        "math.rsqrt": lambda z: 1 / sqrt(z),
        "math.exp2": lambda z: exp(z * math.log(2)),
        "math.log2": lambda z: log(z) / math.log(2),
        "math.log10": lambda z: log(z) / math.log(10),
        "nn.stop_gradient": lambda z: by_parts(lambda x: elementwise("nn.stop_gradient", x), z),
    }
)


def squared_magnitude(z: Array) -> Array:
    x, y = parts(z)
    return x * x if y is None else x * x + y * y
