"""Element types: their names in MLIR, and how they combine."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import TraceError

DType: TypeAlias = np.dtype[Any]

BOOL: DType = np.dtype(np.bool_)
INT32: DType = np.dtype(np.int32)
INT64: DType = np.dtype(np.int64)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)

# MLIR's integers have no sign: the ops chosen for them do.
_TYPE_NAMES = {
    "bool": "i1",
    "bfloat16": "bf16",
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    **{f"{sign}int{bits}": f"i{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}


def format_type(dtype: DType) -> str:
    if is_complex(dtype):
        raise TraceError(f"this function does not take {dtype}; apply it to the real and imag")
    if dtype.name not in _TYPE_NAMES:
        raise TraceError(f"dtype {dtype} is not supported; use a bool, an integer or a float")
    return _TYPE_NAMES[dtype.name]


def is_float(dtype: DType) -> bool:
    """A complex number counts."""
    return dtype.kind not in "biu"


def is_complex(dtype: DType) -> bool:
    return dtype.kind == "c"


def real_of(dtype: DType) -> DType:
    return np.dtype(f"f{dtype.itemsize // 2}") if is_complex(dtype) else dtype


def complex_of(real: DType) -> DType:
    return np.dtype(f"c{max(8, 2 * real.itemsize)}")


def is_integer(dtype: DType) -> bool:
    return dtype.kind in "iu"


def signed(dtype: DType) -> DType:
    return np.dtype(f"i{dtype.itemsize}") if dtype.kind == "u" else dtype


def stored(data: NDArray[Any]) -> NDArray[Any]:
    """A view as compiled code sees it: integers are signed, and a complex number is a pair."""
    if is_complex(data.dtype):
        return data[..., None].view(real_of(data.dtype).newbyteorder(data.dtype.byteorder))
    return data.view(signed(data.dtype))


def _category(dtype: DType) -> int:
    return 2 if is_float(dtype) else int(is_integer(dtype))


def join(operands: Iterable[tuple[DType, bool]]) -> tuple[DType, bool]:
    """Promotes pairs of a dtype and whether it is weak.

    Bools yield to integers, and integers to floats. Within a category NumPy's rules hold, and
    weak types count only if there is no other. A complex number is promoted as its parts are.
    """
    pairs = list(operands)
    if any(is_complex(dtype) for dtype, _ in pairs):
        real, weak = join((real_of(dtype), weak) for dtype, weak in pairs)
        return complex_of(real), weak
    highest = max(_category(dtype) for dtype, _ in pairs)
    strong = {dtype for dtype, weak in pairs if not weak and _category(dtype) == highest}
    if not strong:
        return (BOOL, INT64, FLOAT64)[highest], highest > 0
    if len(strong) > 1 and highest == 2:
        return np.dtype(f"f{max(4, *(dtype.itemsize for dtype in strong))}"), False
    return np.result_type(*strong), False


def format_number(number: NDArray[Any]) -> str:
    """Formats a 0-d array so that MLIR reads back the same bits."""
    if number.dtype == BOOL:
        return "true" if number else "false"
    if is_integer(number.dtype):
        return str(number.view(signed(number.dtype)))
    if not np.isfinite(number):
        return f"0x{int(number.view(f'u{number.itemsize}')):X}"
    return np.format_float_scientific(float(number), trim="0")


def format_elements(data: NDArray[Any]) -> str:
    data = stored(data)
    if data.size <= 1:
        return f"dense<{format_number(data.reshape(())) if data.size else ''}>"
    if data.dtype == BOOL:
        return f"dense<{str(data.tolist()).lower()}>"
    return f'dense<"0x{data.tobytes().hex()}">'
