"""The ops that keep a tensor's elements, and differ only in what autograd sees."""

from ..._tracing.array import Array
from ..._transforms.derivatives import stop_gradient
from .registry import Result, aten, lowering


@lowering(aten.alias.default, aten.lift_fresh.default)
def alias(out: Result, x: Array) -> Array:
    return x


@lowering(aten.detach.default)
def detach(out: Result, x: Array) -> Array:
    return stop_gradient(x)
