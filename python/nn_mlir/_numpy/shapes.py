"""Functions that rearrange the axes of one array."""

from collections.abc import Sequence

from .._tracing import primitives, sizes
from .._tracing.arguments import ShapeLike, as_axes, as_axis, as_sequence, as_shape, as_size
from .._tracing.array import Array, ArrayLike, Axes, as_extent
from .._tracing.constants import lift
from .._tracing.entry import operation
from .._tracing.errors import ShapeError


@operation
def reshape(a: ArrayLike, shape: ShapeLike) -> Array:
    a = lift(a)
    asked = [as_size(size) for size in as_sequence(shape)]
    mistake = ShapeError(
        f"shape {sizes.describe(a._sizes)} cannot be reshaped to {sizes.describe(asked)}"
    )
    given = [size for size in asked if size != -1]
    total, held = sizes.product(a._sizes), sizes.product(given)
    if len(given) < len(asked) - 1 or any(isinstance(size, int) and size < 0 for size in given):
        raise mistake
    if len(given) < len(asked):
        if held == 0:
            raise mistake
        asked[asked.index(-1)] = sizes.quotient(total, held)
    if not sizes.may_equal(sizes.product(asked), total):
        raise mistake
    return primitives.reshape(a, asked)


@operation
def ravel(a: ArrayLike) -> Array:
    a = lift(a)
    return primitives.reshape(a, [sizes.product(a._sizes)])


def along_axis(a: ArrayLike, axis: int | None) -> tuple[Array, int]:
    """An axis of None stands for the flattened array."""
    a = lift(a)
    return (ravel(a), 0) if axis is None else (a, as_axis(axis, a._sizes))


@operation
def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    a = lift(a)
    permutation = as_axes(axes, a._sizes)
    if len(permutation) != a.ndim:
        raise ShapeError(f"axes {axes} do not name each axis of shape {sizes.describe(a._sizes)}")
    return primitives.transpose(a, permutation[::-1] if axes is None else permutation)


@operation
def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    a = lift(a)
    first, second = as_axis(axis1, a._sizes), as_axis(axis2, a._sizes)
    swapped = {first: second, second: first}
    return primitives.transpose(a, [swapped.get(axis, axis) for axis in range(a.ndim)])


def matrix_transpose(x: ArrayLike, /) -> Array:
    return swapaxes(x, -1, -2)


@operation
def moveaxis(a: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    a = lift(a)
    sources, destinations = as_axes(source, a._sizes), as_axes(destination, a._sizes)
    if len(sources) != len(destinations):
        raise ShapeError(f"axes {source} cannot be moved to {destination}")
    order = [axis for axis in range(a.ndim) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(place, axis)
    return primitives.transpose(a, order)


@operation
def expand_dims(a: ArrayLike, axis: int | Sequence[int]) -> Array:
    a = lift(a)
    shape = list(a._sizes)
    for place in sorted(as_axes(axis, a._sizes, added=len(as_sequence(axis)))):
        shape.insert(place, 1)
    return primitives.reshape(a, shape)


@operation
def squeeze(a: ArrayLike, axis: Axes = None) -> Array:
    """Without `axis`, a dynamic axis stays."""
    a = lift(a)
    axes = [n for n in as_axes(axis, a._sizes) if axis is not None or a._sizes[n] == 1]
    if not all(sizes.may_equal(a._sizes[n], 1) for n in axes):
        raise ShapeError(f"axis {axis} of shape {sizes.describe(a._sizes)} does not have extent 1")
    return primitives.reshape(a, [size for n, size in enumerate(a._sizes) if n not in axes])


def with_rank(a: ArrayLike, rank: int) -> Array:
    a = lift(a)
    return primitives.reshape(a, (1,) * (rank - a.ndim) + a._sizes)


@operation
def atleast_1d(a: ArrayLike, /) -> Array:
    return with_rank(a, 1)


@operation
def atleast_2d(a: ArrayLike, /) -> Array:
    return with_rank(a, 2)


@operation
def atleast_3d(a: ArrayLike, /) -> Array:
    a = with_rank(a, 2)
    return a if a.ndim > 2 else expand_dims(a, -1)


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    return tuple(map(as_extent, primitives.broadcast_shapes(*map(as_shape, shapes))))


@operation
def broadcast_to(array: ArrayLike, shape: ShapeLike) -> Array:
    return primitives.broadcast(lift(array), as_shape(shape))


@operation
def broadcast_arrays(*args: ArrayLike) -> tuple[Array, ...]:
    arrays = [lift(a) for a in args]
    shape = primitives.broadcast_shapes(*(a._sizes for a in arrays))
    return tuple(primitives.broadcast(a, shape) for a in arrays)


@operation
def flip(m: ArrayLike, axis: Axes = None) -> Array:
    m = lift(m)
    axes = as_axes(axis, m._sizes)
    return m[tuple(slice(None, None, -1 if n in axes else 1) for n in range(m.ndim))]


def flipud(m: ArrayLike) -> Array:
    return flip(m, 0)


def fliplr(m: ArrayLike) -> Array:
    return flip(m, 1)


@operation
def rot90(m: ArrayLike, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    m = lift(m)
    first, second = as_axes(axes, m._sizes)
    flipped = flip(m, [(), (second,), (first, second), (first,)][k % 4])
    return swapaxes(flipped, first, second) if k % 2 else flipped
