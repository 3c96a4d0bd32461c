"""Matrix products."""

import string
from collections.abc import Sequence
from typing import Any

import nn_mlir as nn

from ..._tracing import dtypes, primitives
from ..._tracing.array import Array
from .operands import convert, finish, spread, widen
from .pointwise import scaled
from .registry import Result, aten, lowering


@lowering(aten.mm.default, aten.bmm.default, aten.mv, aten.dot)
def matmul(out: Result, a: Array, b: Array) -> Array:
    return convert(a @ b, out.dtype)


lowering(aten.vdot)(lambda out, a, b: convert(nn.vdot(a, b), out.dtype))


def _accumulated(out: Result, x: Array, product: Array, beta: float, alpha: float) -> Array:
    """With `beta` 0, not even a NaN in `x` counts."""
    term = scaled(product, alpha)
    return spread(term if beta == 0 else term + scaled(widen(x, out.dtype), beta), out)


@lowering(aten.baddbmm.default, aten.addmv)
def add_product(out: Result, x: Array, a: Array, b: Array, beta: float, alpha: float) -> Array:
    return _accumulated(out, x, widen(a) @ widen(b), beta, alpha)


@lowering(aten.addmm.default)
def addmm(out: Result, x: Array, a: Array, b: Array, beta: float, alpha: float) -> Array:
    is_real = dtypes.is_float(out.dtype) and not dtypes.is_complex(out.dtype)
    if beta != 1 or alpha != 1 or x._sizes != b._sizes[1:] or not is_real:
        return add_product(out, x, a, b, beta, alpha)
    return primitives.nn_op("matmul", [a, b, x], out.sizes, out.dtype)


@lowering(aten.addbmm)
def addbmm(out: Result, x: Array, a: Array, b: Array, beta: float, alpha: float) -> Array:
    return _accumulated(out, x, nn.einsum("bik,bkj->ij", widen(a), widen(b)), beta, alpha)


@lowering(aten._trilinear)
def trilinear(out: Result, *args: Any) -> Array:
    """The product of three tensors, each given unit axes, and summed. It serves `bilinear`."""
    arrays, added, summed = args[:3], args[3:6], args[6]
    letters = string.ascii_letters[: arrays[0].ndim + len(added[0])]

    def without(axes: Sequence[int]) -> str:
        return "".join(x for x in letters if x not in [letters[axis] for axis in axes])

    subscripts = f"{','.join(map(without, added))}->{without(summed)}"
    return finish(nn.einsum(subscripts, *map(widen, arrays)), out)
