"""Layers that read an image between its pixels."""

from .._tracing.arguments import ShapeLike, as_shape
from .._tracing.array import Array, ArrayLike
from .._tracing.conversion import as_float, floats
from .._tracing.entry import operation
from .._tracing.inference import inferred_op
from .images import Image, Ints, Layout, Padding


@operation
def active_shift(
    x: ArrayLike,
    shift: ArrayLike,
    *,
    strides: Ints = 1,
    padding: Padding = 0,
    layout: Layout = "channels_first",
    normalize_gradient: bool = False,
) -> Array:
    """Moves each channel by a real offset. `shift` is `[2, channels]`, x first.

    `normalize_gradient` scales each channel's shift gradient to unit length. Any derivative
    through it but a first one in reverse mode is an error.
    """
    x, shift = floats(x, shift)
    image = Image("active_shift", x, layout)
    strides = image.positive(strides, "strides")
    return inferred_op(
        "active_shift",
        [x, shift],
        likely=image.batch,
        strides=strides,
        padding=image.padding(padding, [1] * len(strides), strides, (1,) * len(strides)),
        layout=image.layout,
        normalize_gradient=bool(normalize_gradient),
    )[0]


@operation
def spatial_transformer_grid(theta: ArrayLike, size: ShapeLike) -> Array:
    """Takes `[batch, 2, 3]` affine maps to `[batch, 2, *size]` positions, x first."""
    theta, extents = as_float(theta), as_shape(size)
    chosen = [None, None, *(extents * 2 if len(extents) == 1 else extents)]
    batch = theta._sizes[:1]
    return inferred_op("spatial_transformer_grid", [theta], chosen=chosen, likely=batch)[0]


@operation
def spatial_transformer_sampler(x: ArrayLike, grid: ArrayLike) -> Array:
    """Samples `[batch, channels, height, width]` bilinearly, with zeros outside.

    In `grid`, -1 and 1 are the centres of the corner pixels.
    """
    x, grid = floats(x, grid)
    return inferred_op("spatial_transformer_sampler", [x, grid], likely=x._sizes[:1])[0]
