"""What a workload may ask of a back end."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

# The GPU bundle may run on Python 3.10, which lacks it.
if TYPE_CHECKING:
    from typing import Self

Shape = tuple[int, ...]


class Tensor(Protocol):
    """Arithmetic is between equal shapes, or with a number."""

    @property
    def shape(self) -> Shape: ...
    def __add__(self, other: Self | float) -> Self: ...
    def __sub__(self, other: Self | float) -> Self: ...
    def __mul__(self, other: Self | float) -> Self: ...
    def reshape(self, *shape: int) -> Self: ...
    def permute(self, *axes: int) -> Self: ...
    def sum(self, axes: Sequence[int]) -> Self: ...
    def mean(self, axes: Sequence[int]) -> Self: ...
    def sqrt(self) -> Self: ...
    def tanh(self) -> Self: ...
    def relu(self) -> Self: ...


T = TypeVar("T", bound=Tensor)


class Layers(Protocol[T]):
    """Each of the first four methods declares the step's next argument, and says how to fill it.

    The step returns the loss, and its gradient for each parameter. Images are channels-first
    unless a method says otherwise.
    """

    def data(self, shape: Shape) -> T:
        """Floats from -1 to 1."""

    def labels(self, shape: Shape, classes: int) -> T: ...

    def integers(self, values: Sequence[int]) -> T: ...

    def parameter(self, shape: Shape, spread: float, centre: Sequence[float] = (0,)) -> T:
        """Floats within `spread` of `centre`, which has one value or one for each element."""

    def linear(self, x: T, weight: T, bias: T) -> T:
        """`weight` is [inputs, outputs]."""

    def conv(
        self, x: T, filters: T, bias: T | None = None, stride: int = 1, channels_last: bool = False
    ) -> T:
        """Pads each side by half the filter, whose extents are odd, and infers the groups."""

    def upsample(self, x: T, filters: T) -> T:
        """A transposed convolution of stride 2. `filters` is [inputs, outputs, 2, 2]."""

    def concat(self, first: T, second: T) -> T:
        """Along the channels."""

    def conv_lstm(self, x: T, filters: T, bias: T, lengths: T) -> T:
        """Takes and gives [batch, time, height, width, channels]."""

    def active_shift(self, x: T, shift: T, stride: int) -> T:
        """Every shift is less than a pixel."""

    def warp(self, x: T, theta: T, side: int) -> T:
        """Samples a square image from `x` under the affine map `theta`."""

    def max_pool(self, x: T, window: int) -> T: ...

    def adaptive_avg_pool(self, x: T, side: int) -> T:
        """`side` divides the image's, so that all conventions for the windows agree."""

    def adaptive_max_pool(self, x: T, side: int) -> T: ...

    def batch_norm(self, x: T, scale: T, bias: T) -> T: ...

    def layer_norm(self, x: T, scale: T, bias: T) -> T:
        """Over the last axis."""

    def gelu(self, x: T) -> T: ...

    def attention(self, queries: T, keys: T, values: T) -> T:
        """Takes and gives [batch, heads, tokens, features]."""

    def cross_entropy(self, logits: T, labels: T) -> T:
        """The mean over all labels. Classes are on the last axis."""

    def value_and_gradient(self, function: Callable[[T], T], x: T) -> tuple[T, T]: ...
