"""Layer norm and batch norm."""

from collections.abc import Sequence
from typing import overload

from .._tracing import primitives
from .._tracing.arguments import as_axis
from .._tracing.array import Array, ArrayLike
from .._tracing.constants import lift
from .._tracing.conversion import as_float, floats
from .._tracing.entry import operation
from .._tracing.inference import inferred_op
from .._tracing.sizes import Shape
from .images import Layout, as_layout


def _affine(
    x: ArrayLike, scale: ArrayLike | None, bias: ArrayLike | None, shape: Shape, *others: ArrayLike
) -> list[Array]:
    """A missing scale is ones, and a missing bias zeros."""
    x = as_float(x)
    scale = primitives.filled(1, shape, x.dtype, x._weak) if scale is None else scale
    bias = primitives.filled(0, shape, x.dtype, x._weak) if bias is None else bias
    return floats(x, scale, bias, *others)


@operation
def layer_norm(
    x: ArrayLike,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    begin_norm_axis: int | None = None,
    epsilon: float = 1e-5,
) -> Array:
    """Normalizes the axes from `begin_norm_axis` on: by default those of `scale`, or the last."""
    x = lift(x)
    if begin_norm_axis is None:
        begin_norm_axis = -max(
            [1, *(lift(each).ndim for each in (scale, bias) if each is not None)]
        )
    axis = as_axis(begin_norm_axis, x._sizes)
    operands = _affine(x, scale, bias, x._sizes[axis:])
    return inferred_op(
        "layer_norm", operands, likely=x._sizes, begin_norm_axis=axis, epsilon=float(epsilon)
    )[0]


@overload
def batch_norm(
    x: ArrayLike,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    statistics: None = None,
    epsilon: float = 1e-5,
    layout: Layout = "channels_first",
) -> tuple[Array, Array, Array]: ...
@overload
def batch_norm(
    x: ArrayLike,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    statistics: Sequence[ArrayLike],
    epsilon: float = 1e-5,
    layout: Layout = "channels_first",
) -> Array: ...
@operation
def batch_norm(
    x: ArrayLike,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    statistics: Sequence[ArrayLike] | None = None,
    epsilon: float = 1e-5,
    layout: Layout = "channels_first",
) -> Array | tuple[Array, ...]:
    """Returns the output, and each channel's mean and biased variance over the batch.

    Given `statistics=(mean, variance)`, it normalizes by those and returns the output alone.
    """
    x = lift(x)
    channels = x._sizes[1:2] if layout == "channels_first" else x._sizes[-1:]
    operands = _affine(x, scale, bias, channels, *(() if statistics is None else statistics))
    output, *moments = inferred_op(
        "batch_norm",
        operands[:3],
        optional=[operands[3:]],
        result_count=3 if statistics is None else 1,
        likely=x._sizes,
        epsilon=float(epsilon),
        layout=as_layout(layout),
    )
    return (output, *moments) if statistics is None else output
