"""Convolutions, and the convolutional LSTM."""

import operator
from collections.abc import Sequence

from .._tracing.arguments import ShapeLike, as_shape
from .._tracing.array import Array, ArrayLike
from .._tracing.conversion import as_indices, floats
from .._tracing.entry import operation
from .._tracing.inference import inferred_op
from .._tracing.sizes import Shape, Size
from .images import Image, Ints, Layout, Padding


class _Convolution:
    """The operands and options that `conv` shares with its adjoint."""

    def __init__(
        self,
        name: str,
        operands: list[Array],
        strides: Ints,
        dilations: Ints,
        groups: int,
        layout: str,
    ) -> None:
        self._name, self._operands, self._groups = name, operands, operator.index(groups)
        self.image = Image(name, operands[0], layout)
        self.strides = self.image.positive(strides, "strides")
        self._dilations = self.image.positive(dilations, "dilations")
        self.spans = self.image.spans(operands[1], self._dilations)

    def padding(self, padding: Padding, extents: Shape = ()) -> list[int]:
        return self.image.padding(padding, self.spans, self.strides, extents)

    def emit(self, widths: list[int], extents: Sequence[Size] | None = None) -> Array:
        return inferred_op(
            self._name,
            self._operands[:2],
            optional=[self._operands[2:]],
            is_segmented=extents is not None,
            chosen=None if extents is None else self.image.with_spatial(extents),
            likely=self.image.batch,
            strides=self.strides,
            padding=widths,
            dilations=self._dilations,
            groups=self._groups,
            layout=self.image.layout,
        )[0]


def _floats(*operands: ArrayLike | None) -> list[Array]:
    return floats(*(x for x in operands if x is not None))


@operation
def conv(
    x: ArrayLike,
    w: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    strides: Ints = 1,
    padding: Padding = 0,
    dilations: Ints = 1,
    groups: int = 1,
    layout: Layout = "channels_first",
) -> Array:
    """Cross-correlation over one to three spatial axes.

    `w` is `[outputs, inputs / groups, taps...]` in both layouts. `padding` is an int, an int or a
    (before, after) pair for each spatial axis, "valid" for none, or "same" for results of extent
    `ceil(extent / stride)`, with an odd pixel after.
    """
    layer = _Convolution("conv", _floats(x, w, bias), strides, dilations, groups, layout)
    return layer.emit(layer.padding(padding))


@operation
def conv_transpose(
    y: ArrayLike,
    w: ArrayLike,
    bias: ArrayLike | None = None,
    *,
    strides: Ints = 1,
    padding: Padding = 0,
    dilations: Ints = 1,
    groups: int = 1,
    layout: Layout = "channels_first",
    size: ShapeLike | None = None,
) -> Array:
    """The adjoint of `conv` in `x`. The filter and options are those of that convolution.

    `size` gives the spatial extents of the result. It defaults to the smallest that fit, or with
    "same" padding to `extent * stride`.
    """
    layer = _Convolution("conv_transpose", _floats(y, w, bias), strides, dilations, groups, layout)
    extents = None if size is None else layer.image.per_axis(list(as_shape(size)), "size")
    # Every multiple of the stride takes the same padding.
    widths = layer.padding(padding, tuple(extents or layer.strides))
    if extents is None:
        is_same = isinstance(padding, str) and padding.lower() == "same"
        extents = [
            n * stride if is_same else (n - 1) * stride + span - before - after
            for n, stride, span, before, after in zip(
                layer.image.spatial,
                layer.strides,
                layer.spans,
                widths[::2],
                widths[1::2],
                strict=True,
            )
        ]
    return layer.emit(widths, [max(n, 0) if isinstance(n, int) else n for n in extents])


@operation
def conv_lstm(
    x: ArrayLike,
    w: ArrayLike,
    bias: ArrayLike,
    *,
    lengths: ArrayLike | None = None,
    initial: tuple[ArrayLike, ArrayLike] | None = None,
    forget_bias: float = 1.0,
    checkpoint: bool = False,
) -> tuple[Array, Array, Array]:
    """A convolutional LSTM. Returns every hidden state, the last one, and the last cell state.

    `x` is `[batch, time, height, width, C]` and `w` is `[4F, C + F, kh, kw]`, with the gates in
    the order input, forget, output, candidate. `initial` is `(hidden, cell)`. Past a sequence's
    length its state is frozen. `checkpoint` is as in `scan`.
    """
    x, w, bias, *state = _floats(x, w, bias, *(initial or ()))
    outputs, hidden, cell = inferred_op(
        "conv_lstm",
        [x, w, bias],
        optional=[[] if lengths is None else [as_indices(lengths, "a length")], state],
        is_segmented=True,
        result_count=3,
        likely=x._sizes[:-1],
        attributes={"nn.checkpoint": bool(checkpoint)},
        forget_bias=float(forget_bias),
    )
    return outputs, hidden, cell
