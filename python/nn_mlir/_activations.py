"""Activations and softmax, with the arguments of `jax.nn`."""

import math

import numpy as np

from ._numpy.elementary import expm1, tanh
from ._numpy.factories import of_floats
from ._numpy.logic import where as choose
from ._numpy.shapes import moveaxis
from ._tracing import primitives, sizes
from ._tracing.arguments import as_axes
from ._tracing.array import Array, ArrayLike, Axes
from ._tracing.conversion import as_bool, as_float
from ._tracing.entry import operation

relu = of_floats("relu", "nn.relu", "`maximum(x, 0)`, with slope 0 at 0.")
sigmoid = of_floats("sigmoid", "nn.sigmoid", "`1 / (1 + exp(-x))`.")
softplus = of_floats("softplus", "nn.softplus", "`log(1 + exp(x))`, without overflow.")


@operation
def gelu(x: ArrayLike, approximate: bool = False) -> Array:
    """`x * (1 + erf(x / sqrt(2))) / 2`, or with `approximate` the tanh form, JAX's default."""
    x = as_float(x)
    if approximate:
        return x * ((1 + tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2)
    return primitives.elementwise("nn.gelu", x)


@operation
def leaky_relu(x: ArrayLike, negative_slope: ArrayLike = 0.01) -> Array:
    x = as_float(x)
    return choose(x >= 0, x, x * negative_slope)


@operation
def elu(x: ArrayLike, alpha: ArrayLike = 1.0) -> Array:
    x = as_float(x)
    return choose(x > 0, x, expm1(choose(x > 0, 0, x)) * alpha)


@operation
def log_sigmoid(x: ArrayLike) -> Array:
    """`log(sigmoid(x))`, without underflow."""
    return -softplus(-as_float(x))


@operation
def silu(x: ArrayLike) -> Array:
    """`x * sigmoid(x)`."""
    return sigmoid(x) * x


def _softmax(name: str, x: Array, axis: Axes, where: ArrayLike | None, left_out: float) -> Array:
    if where is not None:
        mask = primitives.broadcast(as_bool(where), x._sizes)
        # With -inf, a row that is all left out would have a gradient of NaN.
        lowest = np.nextafter(np.array(-np.inf, x.dtype), np.zeros((), x.dtype))
        scores = choose(mask, x, float(lowest))
        return choose(mask, _softmax(name, scores, axis, None, left_out), left_out)
    axes = as_axes(axis, x._sizes)
    if len(axes) == 1:
        return primitives.nn_op(name, [x], x._sizes, axis=axes[0])
    kept = x.ndim - len(axes)
    x = moveaxis(x, axes, range(kept, x.ndim))
    rows = primitives.reshape(x, (*x._sizes[:kept], sizes.product(x._sizes[kept:])))
    result = primitives.reshape(_softmax(name, rows, -1, None, left_out), x._sizes)
    return moveaxis(result, range(kept, x.ndim), axes)


@operation
def softmax(x: ArrayLike, axis: Axes = -1, where: ArrayLike | None = None) -> Array:
    """Elements outside the mask `where` take no part, and give 0."""
    return _softmax("softmax", as_float(x), axis, where, 0)


@operation
def log_softmax(x: ArrayLike, axis: Axes = -1, where: ArrayLike | None = None) -> Array:
    """Elements outside the mask `where` take no part, and give -inf."""
    return _softmax("log_softmax", as_float(x), axis, where, -math.inf)
