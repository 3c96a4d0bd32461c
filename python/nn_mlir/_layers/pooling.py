"""Pools, of given windows or to a given size."""

from typing import Literal

from .._tracing import syntax
from .._tracing.arguments import ShapeLike, as_shape
from .._tracing.array import Array, ArrayLike
from .._tracing.conversion import as_float
from .._tracing.entry import operation
from .._tracing.inference import inferred_op
from .images import Image, Ints, Layout, Padding, as_choice


def _pool(
    name: str, x: ArrayLike, window: Ints, strides: Ints | None, padding: Padding, layout: str
) -> Array:
    image = Image(name, as_float(x), layout)
    window = image.positive(window, "window")
    strides = window if strides is None else image.positive(strides, "strides")
    widths = image.padding(padding, window, strides)
    return inferred_op(
        name,
        [image.array],
        likely=image.batch,
        window=window,
        strides=strides,
        padding=widths,
        layout=image.layout,
    )[0]


@operation
def max_pool(
    x: ArrayLike,
    window: Ints,
    strides: Ints | None = None,
    *,
    padding: Padding = 0,
    layout: Layout = "channels_first",
) -> Array:
    """`strides` defaults to `window`. `padding` is as in `conv`, and never wins."""
    return _pool("max_pool", x, window, strides, padding, layout)


@operation
def avg_pool(
    x: ArrayLike,
    window: Ints,
    strides: Ints | None = None,
    *,
    padding: Padding = 0,
    layout: Layout = "channels_first",
) -> Array:
    """`strides` defaults to `window`. `padding` is as in `conv`, and is not counted."""
    return _pool("avg_pool", x, window, strides, padding, layout)


def _adaptive_pool(name: str, x: ArrayLike, size: ShapeLike, windows: str, layout: str) -> Array:
    image = Image(name, as_float(x), layout)
    return inferred_op(
        name,
        [image.array],
        chosen=image.with_spatial(image.per_axis(list(as_shape(size)), "size")),
        likely=image.batch,
        windows=syntax.enum("nn.windows", as_choice("windows", windows, "uniform", "covering")),
        layout=image.layout,
    )[0]


@operation
def adaptive_avg_pool(
    x: ArrayLike,
    size: ShapeLike,
    *,
    windows: Literal["uniform", "covering"] = "uniform",
    layout: Layout = "channels_first",
) -> Array:
    """Pools to the spatial extents `size`, with MegEngine's "uniform" windows or PyTorch's."""
    return _adaptive_pool("adaptive_avg_pool", x, size, windows, layout)


@operation
def adaptive_max_pool(
    x: ArrayLike,
    size: ShapeLike,
    *,
    windows: Literal["uniform", "covering"] = "uniform",
    layout: Layout = "channels_first",
) -> Array:
    """See `adaptive_avg_pool`."""
    return _adaptive_pool("adaptive_max_pool", x, size, windows, layout)
