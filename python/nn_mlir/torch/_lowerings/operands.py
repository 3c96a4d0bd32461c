"""What many lowerings share: PyTorch's dtypes and dims, checks, and borrowed derivatives."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch

import nn_mlir as nn

from ..._tracing import dtypes, primitives
from ..._tracing.array import Array
from ..._tracing.constants import Constant
from ..._tracing.conversion import cast
from ..._tracing.dtypes import DType
from .registry import Operand, Result, UnsupportedError, aten, lowering

Dims: TypeAlias = int | Sequence[int] | None
Formula: TypeAlias = Callable[..., Array]


def is_complex(x: Operand) -> bool:
    return dtypes.is_complex(x.dtype) if isinstance(x, Array) else isinstance(x, complex)


def convert(x: Operand, dtype: DType) -> Array:
    """Casts as eager does: an integer that does not fit wraps around."""
    if is_complex(x) and not dtypes.is_complex(dtype) and dtype != dtypes.BOOL:
        if not isinstance(x, Array):
            raise UnsupportedError(f"{dtype} cannot hold {x}")
        x = x.real
    if not isinstance(x, Array):
        with np.errstate(all="ignore"):
            return Constant(np.array(x).astype(dtype))
    if dtypes.is_float(x.dtype) and dtypes.is_integer(dtype) and dtype.itemsize < 4:
        x = cast(x, dtypes.INT64)
    return cast(x, dtype)


def working_dtype(dtype: DType) -> DType:
    """f16 and bf16 are computed in f32, and rounded once."""
    return dtypes.FLOAT32 if dtypes.is_float(dtype) and dtype.itemsize < 4 else dtype


def widen(x: Operand, dtype: DType | None = None) -> Array:
    """`x` as an operand of an op in `dtype`, by default its own, in that op's working dtype."""
    if isinstance(x, Array):
        dtype = x.dtype if dtype is None else dtype
        x = convert(x, dtype) if x.ndim else x
    assert dtype is not None
    return convert(x, working_dtype(dtype))


def common_dtype(*operands: Operand) -> DType:
    """PyTorch's promotion: 0-d tensors, and then numbers, count only if of a higher kind."""
    default = np.dtype(str(torch.get_default_dtype()).removeprefix("torch."))
    tiers: list[list[DType]] = [[], [], []]
    for x in operands:
        if isinstance(x, Array) and not x._weak:
            tiers[not x.ndim].append(x.dtype)
        elif isinstance(x, Array):
            tiers[2].append(default if dtypes.is_float(x.dtype) else x.dtype)
        else:
            tiers[2].append(np.dtype(type(x)) if isinstance(x, int) else default)
    joined = [dtypes.join((dtypes.real_of(x), False) for x in tier)[0] for tier in tiers if tier]
    real = max(joined, key=lambda dtype: (dtypes.is_float(dtype), dtype != dtypes.BOOL))
    return dtypes.complex_of(real) if any(map(is_complex, operands)) else real


def limits_of(dtype: DType) -> tuple[float, float]:
    if dtypes.is_integer(dtype):
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (-np.inf, np.inf) if dtypes.is_float(dtype) else (False, True)


def finish(x: Array, out: Result) -> Array:
    """Rounds to the result's dtype, and adds or drops unit axes as `keepdim` asked."""
    return primitives.reshape(convert(x, out.dtype), out.sizes)


def spread(x: Operand, out: Result) -> Array:
    """Converts and broadcasts to the result."""
    return primitives.broadcast(convert(x, out.dtype), out.sizes)


def elementwise(*ops: Any, operands: int = 1) -> Callable[[Formula], Formula]:
    """Registers a formula whose first `operands` arguments come in the result's working dtype.

    The others stay as the graph has them.
    """

    def register(formula: Formula) -> Formula:
        @lowering(*ops)
        def rule(out: Result, *args: Any) -> Array:
            wide = [x if x is None else widen(x, out.dtype) for x in args[:operands]]
            return spread(formula(*wide, *args[operands:]), out)

        return formula

    return register


def axes_of(x: Array, dim: Dims) -> list[int]:
    """No dims stand for all of them. A 0-d tensor takes dim 0 or -1, but has no axis."""
    listed = [dim] if isinstance(dim, int) else dim or range(x.ndim)
    return sorted(each % x.ndim for each in listed) if x.ndim else []


def is_empty(x: Array) -> bool:
    """Whether it is known to be."""
    return 0 in x._sizes


def along(x: Array, dim: int) -> tuple[Array, int]:
    """Gives a 0-d tensor the axis that `dim` names."""
    x = nn.atleast_1d(x)
    return x, dim % x.ndim


def require(condition: Array, message: str) -> None:
    """Fails the call unless `condition` holds everywhere."""
    primitives.check_range(cast(~condition, np.dtype(np.int32)), 1, message)


@lowering(aten._assert_async.msg)
def assert_async(out: None, condition: Array, message: str) -> None:
    require(condition != 0, message.replace("{", "(").replace("}", ")"))


@nn.custom_jvp
def _second(proxy: Array, value: Array) -> Array:
    return value


_second.defjvp(lambda primals, tangents: (primals[1], tangents[0]))


def with_derivatives_of(proxy: Array, value: Array) -> Array:
    """`value`, but differentiated as `proxy`, which has the same type."""
    return _second(proxy, nn.stop_gradient(value))


def root(x: Array, degree: float = 2) -> Array:
    """As in PyTorch's norms, the slope at 0 is 0."""
    is_zero = x == 0
    return nn.where(is_zero, 0 if degree > 0 else np.inf, nn.where(is_zero, 1, x) ** (1 / degree))
