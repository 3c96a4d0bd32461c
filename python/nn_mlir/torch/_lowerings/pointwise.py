"""Elementwise arithmetic, comparisons and logic."""

import math
from collections.abc import Callable

import numpy as np

import nn_mlir as nn

from ..._tracing import dtypes, primitives
from ..._tracing.array import Array
from .._internals import inductor_prims
from .operands import (
    common_dtype,
    convert,
    elementwise,
    is_complex,
    spread,
    widen,
    with_derivatives_of,
)
from .registry import Operand, Result, aten, lowering, prims

# NumPy's functions of these names have eager's values and derivatives.
_UNARY = """acos acosh asin asinh atan atanh bitwise_not ceil cos cosh digamma erf erfc
erfinv exp exp2 expm1 floor lgamma log log10 log1p log2 reciprocal rsqrt sin sinc sinh sqrt
tan tanh trunc"""
_BINARY = """bitwise_and bitwise_or bitwise_xor copysign floor_divide fmod hypot logaddexp
logaddexp2 maximum minimum remainder"""

for _name in _UNARY.split():
    elementwise(getattr(aten, _name))(getattr(nn, _name))
for _name in _BINARY.split():
    elementwise(getattr(aten, _name), operands=2)(getattr(nn, _name))

lowering(aten.abs)(lambda out, x: spread(abs(widen(x)), out))
lowering(aten.polygamma)(lambda out, n, x: spread(nn.polygamma(n, widen(x, out.dtype)), out))
elementwise(aten.neg)(nn.negative)
elementwise(aten.round)(nn.round)
elementwise(aten.mul, operands=2)(nn.multiply)
elementwise(aten.bitwise_left_shift, aten.__lshift__, operands=2)(nn.left_shift)
elementwise(aten.bitwise_right_shift, aten.__rshift__, operands=2)(nn.right_shift)


def scaled(x: Array, factor: float) -> Array:
    return x if not isinstance(factor, Array) and factor == 1 else x * convert(factor, x.dtype)


@elementwise(aten.add, operands=2)
def add(a: Array, b: Array, alpha: float) -> Array:
    return a + scaled(b, alpha)


@elementwise(aten.sub, operands=2)
def sub(a: Array, b: Array, alpha: float) -> Array:
    return a - scaled(b, alpha)


@elementwise(aten.div, operands=2)
def div(a: Array, b: Array, rounding_mode: str | None = None) -> Array:
    if rounding_mode is None:
        return a / b
    if rounding_mode == "floor" or a.dtype.kind == "u":
        return a // b
    if dtypes.is_float(a.dtype):
        return nn.trunc(a / b)
    return primitives.elementwise("arith.divsi", a, b)


@elementwise(inductor_prims.fma, operands=3)
def fma(a: Array, b: Array, c: Array) -> Array:
    """Dynamo writes `addcmul_` and `addcdiv_` with this, and so the steps of optimizers."""
    return a * b + c


@elementwise(aten.lerp, operands=3)
def lerp(start: Array, end: Array, weight: Array) -> Array:
    """Starts from the nearer end, so that weights 0 and 1 are exact."""
    is_near = abs(weight) < 0.5
    return nn.where(is_near, start, end) + nn.where(is_near, weight, weight - 1) * (end - start)


@elementwise(aten.pow, operands=2)
def power(base: Array, exponent: Array) -> Array:
    known = exponent._known()
    number = float(known.real) if known is not None and not known.ndim and not known.imag else None
    if number == 0:
        return convert(1, base.dtype)
    if number == 1 or base.dtype == bool:
        return base if number == 1 else base | ~exponent
    if dtypes.is_float(base.dtype):
        if number == -0.5:
            return nn.rsqrt(base)
        return (1 / base) ** -number if number in (-1, -2) else base**exponent
    if number is not None and number > 0:
        return base**exponent
    # To a negative power, only 1 and -1 give more than 0.
    whole = base ** nn.where(exponent < 0, exponent & 1, exponent)
    return nn.where((exponent < 0) & (abs(base) != 1), 0, whole)


@elementwise(aten.ldexp, operands=2)
def ldexp(x: Array, exponent: Array) -> Array:
    """In two steps, since the power alone may overflow where the product does not."""
    half = nn.trunc(nn.clip(exponent, -4096, 4096) / 2)
    return x * 2.0**half * 2.0 ** (exponent - half)


@elementwise(aten.sign, aten.sgn)
def sign(x: Array) -> Array:
    """Of NaN it is 0."""
    if is_complex(x):
        return nn.where(x == 0, 0, x / nn.where(x == 0, 1, abs(x)))
    return x if x.dtype == bool else convert(x > 0, x.dtype) - convert(x < 0, x.dtype)


@lowering(aten.angle)
def angle(out: Result, x: Array) -> Array:
    if is_complex(x):
        return atan2(x.imag, x.real)
    x = widen(x, out.dtype)
    return spread(nn.stop_gradient(nn.where(x < 0, math.pi, nn.where(nn.isnan(x), x, 0))), out)


@elementwise(aten.atan2, operands=2)
def atan2(y: Array, x: Array) -> Array:
    """At the origin the slopes are 0."""
    is_origin = (x == 0) & (y == 0)
    elsewhere = nn.arctan2(y, nn.where(is_origin, 1, x))
    at_origin = nn.copysign(nn.where(nn.signbit(x), convert(math.pi, x.dtype), 0), y)
    return nn.where(is_origin, nn.stop_gradient(at_origin), elsewhere)


def _times_log(x: Array, y: Array, log: Callable[[Array], Array], pole: float) -> Array:
    """0 where `x` is, even if the logarithm is not finite."""
    is_void = (x == 0) & ((y <= pole) | (y == np.inf))
    return x * log(nn.where(is_void, pole + 1, y))


@elementwise(aten.xlogy, operands=2)
def xlogy(x: Array, y: Array) -> Array:
    return _times_log(x, y, nn.log, 0)


@elementwise(aten.special_xlog1py, operands=2)
def xlog1py(x: Array, y: Array) -> Array:
    return _times_log(x, y, nn.log1p, -1)


@elementwise(aten.special_entr)
def entr(x: Array) -> Array:
    formula = -x * nn.log(x)
    return with_derivatives_of(formula, nn.where(x < 0, -np.inf, nn.where(x == 0, 0, formula)))


@elementwise(aten.logit)
def logit(x: Array, eps: float | None) -> Array:
    if eps is not None and eps >= 0:
        x = nn.where(x < eps, eps, nn.where(x > 1 - eps, 1 - eps, x))
    return nn.log(x / (1 - x))


@lowering(aten.where.self, prims.where)
def where(out: Result, condition: Array, a: Array, b: Array) -> Array:
    return nn.where(condition, convert(a, out.dtype), convert(b, out.dtype))


@lowering(aten.masked_fill)
def masked_fill(out: Result, x: Array, mask: Array, value: Operand) -> Array:
    """The decomposition would wrap a number that does not fit."""
    return nn.where(mask, convert(value, out.dtype), x)


def _predicate(op: object, function: Callable[..., Array]) -> None:
    @lowering(op)
    def rule(out: Result, *operands: Operand) -> Array:
        dtype = common_dtype(*operands)
        return spread(function(*(convert(x, dtype) for x in operands)), out)


_predicate(aten.eq, nn.equal)
_predicate(aten.ne, nn.not_equal)
_predicate(aten.lt, nn.less)
_predicate(aten.le, nn.less_equal)
_predicate(aten.gt, nn.greater)
_predicate(aten.ge, nn.greater_equal)
for _name in ("isnan", "isinf", "signbit"):
    _predicate(getattr(aten, _name), getattr(nn, _name))

# Their result is a bool, so the operands become bools too.
elementwise(aten.logical_not)(lambda x: ~x)
elementwise(aten.logical_and, operands=2)(nn.logical_and)
elementwise(aten.logical_or, operands=2)(nn.logical_or)
elementwise(aten.logical_xor, operands=2)(nn.logical_xor)
