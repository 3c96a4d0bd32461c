"""How NumPy arrays and Python numbers enter a trace."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .._arrays import as_numpy
from . import dtypes, ir, syntax
from .array import Array, function_named, tensor_type
from .dtypes import DType
from .errors import TraceError

REGISTER_IT = "make its class a pytree with nn_mlir.tree.register_dataclass or register_pytree_node"


class Constant(Array):
    """Belongs to no trace, and is written into whichever uses it."""

    def __init__(self, data: NDArray[Any], weak: bool = False) -> None:
        super().__init__(None, data.shape, data.dtype, weak)
        self.data = data

    def is_literal(self) -> bool:
        """Whether it is a number that belongs in the text, where it can fold."""
        if self.data.size != 1 or dtypes.is_complex(self.dtype):
            return False
        return not ir.current_trace().is_eager or self.data in (0, 1)

    def _known(self) -> NDArray[Any]:
        return self.data

    def _value(self) -> ir.Value:
        if self.is_literal() or not self.data.size:
            type = self._type()
            value = syntax.typed(dtypes.format_elements(self.data), type)
            return ir.emit_shared("arith.constant", [], type, value=value)
        return constant_value(self.data)


def constant_value(data: NDArray[Any]) -> ir.Value:
    """A value of the outermost block, which later becomes an argument or a constant."""
    trace = ir.current_trace()
    if id(data) not in trace.constants:
        value = trace.new_value(tensor_type(data.shape, data.dtype), trace.root)
        value.data = data
        trace.constants[id(data)] = value
    return trace.constants[id(data)]


def as_dtype(dtype: DTypeLike) -> DType:
    result = np.dtype(dtype).newbyteorder("=")
    dtypes.format_type(dtypes.real_of(result))
    trace = ir.thread.trace
    if trace and trace.widens_floats and dtypes.is_float(result):
        return dtypes.complex_of(dtypes.FLOAT64) if dtypes.is_complex(result) else dtypes.FLOAT64
    return result


def to_numpy(x: object) -> NDArray[Any]:
    """Copies only what is on a device or in Python objects."""
    if isinstance(x, np.ndarray) and hasattr(x, "mask"):
        raise TraceError("a masked array would lose its mask; pass its filled() array")
    is_array = hasattr(x, "__array__") or hasattr(x, "__dlpack__")
    if is_array or isinstance(x, int | float | complex | list | tuple | range):
        return as_numpy(x)
    found = f"; {REGISTER_IT}" if dataclasses.is_dataclass(x) else f": {x!r:.60}"
    raise TraceError(f"expected an array or a number, but got {type(x).__name__}{found}")


def is_python_data(x: object) -> bool:
    if isinstance(x, list | tuple | range):
        return all(map(is_python_data, x))
    return isinstance(x, int | float | complex) and not isinstance(x, np.generic)


def holds_traced(x: object) -> bool:
    return isinstance(x, Array) or (isinstance(x, list | tuple) and any(map(holds_traced, x)))


def _snapshot(data: NDArray[Any]) -> NDArray[Any]:
    """Copies `data`, which the user's code may change later, but only once while it does not."""
    trace = ir.current_trace()
    if not trace.runs_user_code:
        return data
    earlier = trace.snapshots.get(id(data))
    if (
        earlier is None
        or (earlier.shape, earlier.dtype) != (data.shape, data.dtype)
        or earlier.tobytes() != data.tobytes()
    ):
        earlier = trace.snapshots[id(data)] = data.copy()
    return earlier


def lift(x: object) -> Array:
    """Returns anything array-like as an Array."""
    if isinstance(x, Array):
        return x
    if holds_traced(x):
        return function_named("stack")(x)
    is_huge = isinstance(x, int) and not -(2**63) <= x < 2**64
    data = to_numpy(float(x) if is_huge else x)  # type: ignore[arg-type]
    weak = data.dtype != dtypes.BOOL and is_python_data(x)
    return Constant(_snapshot(data.astype(as_dtype(data.dtype), copy=False)), weak)
