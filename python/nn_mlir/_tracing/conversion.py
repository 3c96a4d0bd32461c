"""Casts and promotion."""

import numpy as np
from numpy.typing import DTypeLike

from . import dtypes, pairs
from .array import Array
from .constants import Constant, as_dtype, lift
from .dtypes import DType
from .errors import TraceError
from .primitives import check_range, elementwise, number


def _cast_constant(x: Constant, dtype: DType, weak: bool) -> Constant:
    with np.errstate(over="ignore"):
        data = x.data.astype(dtype, copy=False)
    if (
        x._weak
        and dtypes.is_integer(x.dtype)
        and dtypes.is_integer(dtype)
        and (data != x.data).any()
    ):
        raise TraceError(f"the integer {x.data} does not fit in {dtype}")
    return Constant(data, weak)


def _require_fit(x: Array, dtype: DType) -> None:
    """A traced Python int that does not fit fails the call, as it would in NumPy."""
    if np.can_cast(x.dtype, dtype):
        return
    own, limits = np.iinfo(x.dtype), np.iinfo(dtype)
    sign = "s" if x.dtype.kind == "i" else "u"
    inside = elementwise(f"arith.max{sign}i", x, number(max(own.min, limits.min), x.dtype))
    inside = elementwise(f"arith.min{sign}i", inside, number(min(own.max, limits.max), x.dtype))
    is_lost = elementwise("arith.cmpi ne", inside, x, dtype=dtypes.BOOL)
    check_range(cast(is_lost, dtypes.INT64), 1, f"a Python integer does not fit in {dtype}")


def _float_to_integer(x: Array, dtype: DType) -> Array:
    """Clamps first and sends NaN to 0, since the op is undefined out of range."""
    if x.dtype.itemsize < 4:
        x = cast(x, dtypes.FLOAT32)
    limits = np.iinfo(dtype)
    highest = x.dtype.type(limits.max)
    if int(highest) > limits.max:
        highest = np.nextafter(highest, x.dtype.type(0))
    is_number = elementwise("arith.cmpf ord", x, x, dtype=dtypes.BOOL)
    x = elementwise("arith.select", is_number, x, number(0, x.dtype))
    x = elementwise("arith.maximumf", x, number(limits.min, x.dtype))
    x = elementwise("arith.minimumf", x, number(highest, x.dtype))
    return elementwise(f"arith.fpto{'u' if dtype.kind == 'u' else 's'}i", x, dtype=dtype)


def _cast_complex(x: Array, dtype: DType, weak: bool) -> Array:
    if dtype == dtypes.BOOL:
        return x != 0
    if not dtypes.is_complex(dtype):
        raise TraceError(f"{dtype} cannot hold {x._describe()}; take its real, imag or abs")
    if isinstance(x, Constant) and not x.ndim:
        return _cast_constant(x, dtype, weak)
    if x.dtype == dtype and not isinstance(x, pairs.Pair):
        return x._relabel(dtype, weak)
    (real, imaginary), part = pairs.parts(x), dtypes.real_of(dtype)
    return pairs.Pair(
        cast(real, part, weak), None if imaginary is None else cast(imaginary, part, weak)
    )


def cast(x: Array, dtype: DType, weak: bool = False) -> Array:
    if (x.dtype, x._weak) == (dtype, weak):
        return x
    if dtypes.is_complex(x.dtype) or dtypes.is_complex(dtype):
        return _cast_complex(x, dtype, weak)
    from_float, to_float = dtypes.is_float(x.dtype), dtypes.is_float(dtype)
    if from_float and dtypes.is_integer(dtype):
        return _float_to_integer(x, dtype)._relabel(dtype, weak)
    if isinstance(x, Constant):
        return _cast_constant(x, dtype, weak)
    if x._weak and dtypes.is_integer(x.dtype) and dtypes.is_integer(dtype):
        _require_fit(x, dtype)
    if dtypes.format_type(x.dtype) == dtypes.format_type(dtype):
        return x._relabel(dtype, weak)
    if dtype == dtypes.BOOL:
        op = "arith.cmpf une" if from_float else "arith.cmpi ne"
        return elementwise(op, x, number(0, x.dtype), dtype=dtype)
    sign = "s" if x.dtype.kind == "i" else "u"
    widens = dtype.itemsize >= x.dtype.itemsize
    if not from_float:
        op = f"{sign}itofp" if to_float else f"ext{sign}i" if widens else "trunci"
    elif dtype.itemsize == x.dtype.itemsize:
        return cast(cast(x, dtypes.FLOAT32), dtype, weak)
    else:
        op = "extf" if widens else "truncf"
    return elementwise(f"arith.{op}", x, dtype=dtype, weak=weak)


def promote(*operands: object, at_least: DType = dtypes.BOOL) -> list[Array]:
    """Lifts the operands to their common dtype, as if a Python number `at_least` were there too."""
    arrays = [lift(operand) for operand in operands]
    dtype, weak = dtypes.join([(at_least, True), *((x.dtype, x._weak) for x in arrays)])
    return [cast(x, dtype, weak) for x in arrays]


def floats(*operands: object) -> list[Array]:
    return promote(*operands, at_least=dtypes.FLOAT64)


def as_float(x: object) -> Array:
    return floats(x)[0]


def as_accumulator(x: object, dtype: DTypeLike | None = None) -> Array:
    """Integers are summed and multiplied in 64 bits, as in NumPy."""
    x = lift(x)
    if dtype is not None:
        return cast(x, as_dtype(dtype))
    if dtypes.is_float(x.dtype):
        return x
    return cast(x, np.dtype(np.uint64 if x.dtype.kind == "u" else np.int64), x._weak)


def signed_keys(x: Array) -> Array:
    """Numbers in the order of `x`, for ops that take integers for signed and take no bools."""
    if x.dtype == dtypes.BOOL:
        return cast(x, np.dtype(np.int8))
    return x ^ (1 << (8 * x.dtype.itemsize - 1)) if x.dtype.kind == "u" else x


def from_signed_keys(keys: Array, model: Array) -> Array:
    return keys > 0 if model.dtype == dtypes.BOOL else signed_keys(keys)


def as_bool(x: object) -> Array:
    return cast(lift(x), dtypes.BOOL)


def as_indices(x: object, what: str = "an index") -> Array:
    """Returns i32 or i64, which the ops take."""
    x = lift(x)
    if not dtypes.is_integer(x.dtype) and not (x._weak and 0 in x._sizes):
        raise TraceError(f"{what} must be an integer, but is {x._describe()}")
    return x if x.dtype == np.int32 else cast(x, dtypes.INT64)


def as_int64(x: object, what: str = "an index") -> Array:
    return cast(as_indices(x, what), dtypes.INT64)
