"""New tensors, copies and casts. An `empty` tensor holds zeros."""

import numpy as np

import nn_mlir as nn

from ..._tracing import dtypes, primitives
from ..._tracing.array import Array
from .operands import convert, finish, spread
from .registry import Operand, Result, UnsupportedError, aten, lowering, prims


@lowering(aten.zeros, aten.zeros_like, aten.new_zeros, aten.zero, aten.empty_permuted)
@lowering(aten.empty, aten.empty_like, aten.new_empty, aten.empty_strided, aten.new_empty_strided)
def zeros(out: Result) -> Array:
    return spread(0, out)


@lowering(aten.ones, aten.ones_like, aten.new_ones)
def ones(out: Result) -> Array:
    return spread(1, out)


@lowering(aten.full, aten.full_like, aten.fill, aten.copy.default)
def full(out: Result, model: object, value: Operand) -> Array:
    return spread(value, out)


@lowering(aten.new_full)
def new_full(out: Result, model: Array, size: object, value: float) -> Array:
    return spread(value, out)


@lowering(aten.scalar_tensor, aten._to_copy, aten.clone, prims.convert_element_type)
def copy(out: Result, x: Operand) -> Array:
    return convert(x, out.dtype)


@lowering(aten.arange.default)
def arange_to(out: Result) -> Array:
    return convert(primitives.iota(out.sizes), out.dtype)


@lowering(aten.arange.start, aten.arange.start_step)
def arange(out: Result, start: float, end: float, step: object) -> Array:
    """`arange.start` has no step, and its dtype stands there."""
    wide = dtypes.FLOAT64 if dtypes.is_float(out.dtype) else dtypes.INT64
    stride = convert(step if isinstance(step, int | float | Array) else 1, wide)
    return convert(convert(start, wide) + stride * primitives.iota(out.sizes), out.dtype)


def _evenly_spaced(start: Operand, end: Operand, steps: int) -> Array:
    """Each half counts from its own end, so that both ends are exact."""
    first, last = (nn.stop_gradient(convert(x, dtypes.FLOAT64)) for x in (start, end))
    if isinstance(steps, int) and steps == 1:
        return first
    position, step = nn.iota(steps), (last - first) / nn.maximum(steps - 1, 1)
    is_early = position < nn.maximum(steps // 2, 1)
    return nn.where(is_early, first + step * position, last - step * (steps - 1 - position))


@lowering(aten.linspace)
def linspace(out: Result, start: Operand, end: Operand, steps: int) -> Array:
    return finish(_evenly_spaced(convert(start, out.dtype), convert(end, out.dtype), steps), out)


@lowering(aten.logspace)
def logspace(out: Result, start: Operand, end: Operand, steps: int, base: float) -> Array:
    if not dtypes.is_float(out.dtype):
        raise UnsupportedError("it gives integers")
    return finish(np.float64(base) ** _evenly_spaced(start, end, steps), out)
