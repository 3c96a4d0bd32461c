"""Activations. At a kink, each `where` takes the side whose slope eager has there."""

from collections.abc import Sequence

import nn_mlir as nn

from ..._tracing import dtypes
from ..._tracing.array import Array
from .operands import convert, elementwise, spread, widen
from .pointwise import scaled
from .registry import Result, aten, lowering

elementwise(aten.sigmoid)(nn.sigmoid)
elementwise(aten.silu)(nn.silu)


@lowering(aten.relu)
def relu(out: Result, x: Array) -> Array:
    return nn.relu(x) if dtypes.is_float(x.dtype) else nn.maximum(x, 0)


@elementwise(aten.gelu)
def gelu(x: Array, approximate: str) -> Array:
    return nn.gelu(x, approximate == "tanh")


@elementwise(aten.leaky_relu, aten._prelu_kernel, operands=2)
def leaky_relu(x: Array, slope: Array) -> Array:
    return nn.where(x > 0, x, x * slope)


@elementwise(aten.elu)
def elu(x: Array, alpha: float, scale: float, input_scale: float) -> Array:
    """At 0, eager has the left slope but the right curvature."""
    curve = scaled(nn.expm1(scaled(nn.where(x < 0, x, 0), input_scale)), alpha * scale)
    line = nn.where(x > 0, scaled(x, scale), scaled(x, alpha * scale * input_scale))
    return nn.where(x < 0, curve, line)


@elementwise(aten.celu)
def celu(x: Array, alpha: float) -> Array:
    return elu(x, alpha, 1, 1 / alpha)


@elementwise(aten.softplus)
def softplus(x: Array, beta: float, threshold: float) -> Array:
    steep = scaled(x, beta)
    return nn.where(steep > threshold, x, scaled(nn.softplus(steep), 1 / beta))


@lowering(aten.log_sigmoid_forward)
def log_sigmoid(out: Sequence[Result], x: Array) -> tuple[Array, Array]:
    """The second result is for eager's own backward pass, and is empty on a GPU."""
    buffer = 0 if out[1].is_empty else nn.stop_gradient(nn.exp(-abs(widen(x))))
    return convert(nn.log_sigmoid(widen(x)), x.dtype), spread(buffer, out[1])


@elementwise(aten.log_sigmoid_backward, operands=2)
def log_sigmoid_backward(cotangent: Array, x: Array, buffer: Array) -> Array:
    """The decomposition reads the buffer, which has no derivative."""
    return cotangent * nn.sigmoid(-x)


@elementwise(aten.threshold, operands=3)
def threshold(x: Array, limit: Array, value: Array) -> Array:
    return nn.where(x <= limit, value, x)


@elementwise(aten.hardtanh, operands=3)
def hardtanh(x: Array, low: Array, high: Array) -> Array:
    """Unlike `clamp`, it has slope 0 at the bounds."""
    x = nn.where(x <= low, low, x)
    return nn.where(x >= high, high, x)


@elementwise(aten.hardsigmoid)
def hardsigmoid(x: Array) -> Array:
    return nn.where(x <= -3, 0, nn.where(x >= 3, 1, (x + 3) / 6))


@elementwise(aten.hardswish)
def hardswish(x: Array) -> Array:
    """The decomposition has other slopes at the kinks."""
    return x * hardsigmoid(x)
