"""The options of layers on images: layouts, and a number or padding for each spatial axis."""

import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from .._tracing import syntax
from .._tracing.arguments import as_sequence
from .._tracing.array import Array
from .._tracing.errors import ShapeError, TraceError
from .._tracing.sizes import Shape, Size

Ints: TypeAlias = int | Sequence[int]
Padding: TypeAlias = str | int | Sequence[int | Sequence[int]]
Layout: TypeAlias = Literal["channels_first", "channels_last"]


def as_choice(name: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise ShapeError(f"{name} must be {' or '.join(map(repr, choices))}, but is {value!r}")
    return value


def as_layout(layout: str) -> syntax.Verbatim:
    return syntax.enum("nn.layout", as_choice("layout", layout, "channels_first", "channels_last"))


def as_integers(items: Any, name: str) -> list[int]:
    try:
        return [operator.index(item) for item in as_sequence(items)]  # type: ignore[arg-type]
    except TypeError:
        raise TraceError(f"{name} must be integers known while tracing, not {items!r}") from None


class Image:
    """An array with a batch axis, a channel axis and one to three spatial axes."""

    def __init__(self, layer: str, array: Array, layout: str) -> None:
        self.layout = as_layout(layout)
        if not 3 <= array.ndim <= 5:
            raise ShapeError(
                f"{layer} needs a batch, channels and 1 to 3 spatial axes, "
                f"but got {array._describe()}"
            )
        self.array = array
        self.first = 2 if layout == "channels_first" else 1
        self.spatial = array._sizes[self.first :][: array.ndim - 2]
        self.batch = array._sizes[:1]

    def per_axis(self, items: list[Any], name: str) -> list[Any]:
        if len(items) not in (1, len(self.spatial)):
            raise ShapeError(
                f"{name} has {len(items)} entries, but {self.array._describe()} has "
                f"{len(self.spatial)} spatial axes"
            )
        return items * (len(self.spatial) // len(items))

    def positive(self, items: Ints, name: str) -> list[int]:
        numbers = self.per_axis(as_integers(items, name), name)
        if min(numbers) < 1:
            raise ShapeError(f"{name} must be positive, but is {items}")
        return numbers

    def with_spatial(self, extents: Sequence[Size]) -> list[Size | None]:
        """A result's shape, with None for the batch and the channels."""
        return [*[None] * self.first, *extents, *[None] * (2 - self.first)]

    def padding(
        self, padding: Padding, spans: Sequence[int], strides: Sequence[int], extents: Shape = ()
    ) -> list[int]:
        """Returns before, after for each axis. "same" makes ceil(extent / stride) windows."""
        if not isinstance(padding, str):
            pairs = [
                as_integers(x, "padding") for x in self.per_axis(as_sequence(padding), "padding")
            ]
            if any(len(pair) not in (1, 2) for pair in pairs):
                raise ShapeError(f"padding takes an int or a pair for each axis, but is {padding}")
            return [width for pair in pairs for width in (pair[0], pair[-1])]
        if as_choice("padding", padding.lower(), "same", "valid") == "valid":
            return [0, 0] * len(self.spatial)
        widths = []
        for extent, span, stride in zip(extents or self.spatial, spans, strides, strict=True):
            if not isinstance(extent, int) and stride > 1:
                raise ShapeError('"same" padding with a stride needs static extents; give numbers')
            total = max(span - 1 - ((extent - 1) % stride if isinstance(extent, int) else 0), 0)
            widths += [total // 2, total - total // 2]
        return widths

    def spans(self, w: Array, dilations: Sequence[int]) -> list[int]:
        taps = [size for size in w._sizes[2:] if isinstance(size, int)]
        if len(taps) != len(self.spatial) or w.ndim != self.array.ndim:
            raise ShapeError(
                f"{self.array._describe()} needs a static filter [outputs, inputs, taps...] with "
                f"as many axes, but got {w._describe()}"
            )
        return [(count - 1) * step + 1 for count, step in zip(taps, dilations, strict=True)]
