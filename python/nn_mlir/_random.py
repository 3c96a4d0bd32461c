"""The dialect's generators, and the distributions and keys built on them."""

import operator

import numpy as np
from numpy.typing import DTypeLike

from ._numpy.arithmetic import floor, maximum, minimum
from ._numpy.elementary import log
from ._numpy.logic import where
from ._numpy.shapes import moveaxis
from ._tracing import dtypes, primitives, sizes
from ._tracing.arguments import ShapeLike, as_axis, as_shape
from ._tracing.array import Array, ArrayLike, as_extent
from ._tracing.constants import as_dtype, lift
from ._tracing.conversion import as_float, as_int64, cast
from ._tracing.entry import operation
from ._tracing.errors import ShapeError, TraceError
from ._tracing.inference import inferred_op

_UINT64 = np.dtype(np.uint64)
# Up to this width, a range is drawn evenly enough from the 53 bits of one float.
_NARROW = 2**32


def _scalar(x: ArrayLike, what: str = "a key") -> Array:
    # A seed may use all 64 bits.
    number = as_int64(np.uint64(x) if isinstance(x, int) and 2**63 <= x < 2**64 else x, what)
    if number.ndim:
        raise ShapeError(f"{what} must be one integer, but is {number._describe()}")
    return number


def _draw(
    name: str, seed: ArrayLike, counter: ArrayLike, shape: ShapeLike, dtype: DTypeLike
) -> Array:
    if not dtypes.is_float(as_dtype(dtype)) or dtypes.is_complex(as_dtype(dtype)):
        raise TraceError(f"{name} gives floats, not {np.dtype(dtype)}")
    operands = [_scalar(seed), _scalar(counter, "a counter")]
    return primitives.nn_op(name, operands, as_shape(shape), as_dtype(dtype), takes_sizes=True)


@operation
def random_uniform(
    seed: ArrayLike, counter: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = np.float32
) -> Array:
    """Uniform in [0, 1), and a pure function of `seed` and `counter`. See `nn_mlir.random`."""
    return _draw("random_uniform", seed, counter, shape, dtype)


@operation
def random_normal(
    seed: ArrayLike, counter: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = np.float32
) -> Array:
    """Standard normal, and a pure function of `seed` and `counter`. See `nn_mlir.random`."""
    return _draw("random_normal", seed, counter, shape, dtype)


@operation
def random_permutation(
    seed: ArrayLike,
    counter: ArrayLike,
    size: int,
    *,
    start: ArrayLike | None = None,
    count: int | None = None,
) -> Array:
    """`size` entries from `start` on of a permutation of `range(count)`, by default all of it.

    The cost depends on `size` alone, so a training step can draw its own batch of an epoch.
    """
    return inferred_op(
        "random_permutation",
        [_scalar(seed), _scalar(counter, "a counter")],
        optional=[[] if start is None else [_scalar(start, "start")]],
        is_segmented=True,
        chosen=as_shape(size),
        dtype=dtypes.INT64,
        count=None if count is None else operator.index(count),
    )[0]


def _mix(bits: Array) -> Array:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014), a bijection."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def _derive(key: ArrayLike, numbers: Array, salt: int) -> Array:
    stream = _mix(cast(_scalar(key), _UINT64) + np.uint64(salt))
    return cast(_mix(stream + cast(numbers, _UINT64) * np.uint64(0x9E3779B97F4A7C15)), dtypes.INT64)


@operation
def key(seed: ArrayLike) -> Array:
    """Returns the seed as an int64."""
    return _scalar(seed, "a seed")


@operation
def split(key: ArrayLike, num: int = 2) -> Array:
    """Returns `num` new keys."""
    return _derive(key, primitives.iota(as_shape(num)), salt=0x243F6A8885A308D3)


@operation
def fold_in(key: ArrayLike, data: ArrayLike) -> Array:
    """Returns a new key for each integer `data`, such as the number of a step."""
    return _derive(key, as_int64(data, "the data of fold_in"), salt=0x13198A2E03707344)


@operation
def uniform(
    key: ArrayLike,
    shape: ShapeLike = (),
    dtype: DTypeLike = np.float32,
    minval: ArrayLike = 0.0,
    maxval: ArrayLike = 1.0,
) -> Array:
    unit = random_uniform(key, 0, shape, dtype)
    low, high = (
        primitives.broadcast(cast(lift(x), unit.dtype), unit._sizes) for x in (minval, maxval)
    )
    return low + unit * (high - low)


def normal(key: ArrayLike, shape: ShapeLike = (), dtype: DTypeLike = np.float32) -> Array:
    """With mean 0 and variance 1."""
    return random_normal(key, 0, shape, dtype)


@operation
def bernoulli(key: ArrayLike, p: ArrayLike = 0.5, shape: ShapeLike | None = None) -> Array:
    """True with probability `p`."""
    unit = random_uniform(key, 0, lift(p).shape if shape is None else shape)
    return unit < primitives.broadcast(cast(lift(p), unit.dtype), unit._sizes)


def _below(key: ArrayLike, shape: ShapeLike, width: Array) -> Array:
    """The whole part of `width` times a random fraction of 128 bits, so that no bias shows."""
    positions = primitives.iota([sizes.product(as_shape(shape))])
    upper, lower = (
        primitives.reshape(cast(_derive(key, positions, salt), _UINT64), as_shape(shape))
        for salt in (0xA4093822299F31D0, 0x082EFA98EC4E6C89)
    )
    middle = upper * width
    return _high_word(upper, width) + (middle + _high_word(lower, width) < middle)


def _high_word(a: Array, b: Array) -> Array:
    """The upper 64 bits of a product."""
    (a1, a0), (b1, b0) = ((x >> 32, x & 0xFFFFFFFF) for x in (a, b))
    cross = a1 * b0 + (a0 * b0 >> 32)
    return a1 * b1 + (cross >> 32) + ((a0 * b1 + (cross & 0xFFFFFFFF)) >> 32)


@operation
def randint(
    key: ArrayLike,
    shape: ShapeLike,
    minval: ArrayLike,
    maxval: ArrayLike,
    dtype: DTypeLike = np.int64,
) -> Array:
    """Uniform in [minval, maxval), however wide that is. An empty traced range gives minval."""
    low, high = as_int64(minval, "minval"), as_int64(maxval, "maxval")
    lowest, highest = low._known(), high._known()
    if lowest is not None and highest is not None and (lowest >= highest).any():
        raise ShapeError(f"randint has no integer in [{lowest}, {highest})")
    dtype = as_dtype(dtype)
    if dtypes.is_integer(dtype) and lowest is not None and highest is not None:
        limits = np.iinfo(dtype)
        if (lowest < limits.min).any() or (highest - 1 > limits.max).any():
            raise ShapeError(f"randint's range [{lowest}, {highest}) does not fit in {dtype}")
    # The width of a range of int64s may need all 64 bits.
    width = cast(maximum(high, low) - low, _UINT64)
    unit = random_uniform(key, 0, shape, np.float64)
    offset = minimum(cast(floor(unit * width), _UINT64), maximum(width, 1) - 1)
    if lowest is None or highest is None or int(highest.max()) - int(lowest.min()) > _NARROW:
        offset = where(width > _NARROW, _below(key, shape, width), offset)
    return cast(low + cast(offset, dtypes.INT64), dtype)


@operation
def permutation(key: ArrayLike, x: ArrayLike, axis: int = 0) -> Array:
    """Shuffles `x` along `axis`, or `arange(x)` if that is an integer."""
    array = lift(x)
    if not array.ndim:
        return random_permutation(key, 0, array)  # type: ignore[arg-type]
    axis = as_axis(axis, array._sizes)
    return primitives.gather(array, random_permutation(key, 0, array.shape[axis]), axis)


@operation
def choice(
    key: ArrayLike,
    a: ArrayLike,
    shape: ShapeLike = (),
    replace: bool = True,
    p: ArrayLike | None = None,
    axis: int = 0,
) -> Array:
    """Entries of `a` along `axis`, or of `arange(a)`, drawn with the weights `p`."""
    array, extents = lift(a), as_shape(shape)
    array = array if array.ndim else primitives.iota(as_shape(array))
    axis = as_axis(axis, array._sizes)
    count, drawn = array._sizes[axis], sizes.product(extents)
    if not replace:
        sizes.require_non_negative(
            count - drawn, "choice cannot draw {0} of {1} entries without replacement", drawn, count
        )
    if p is None and replace:
        return primitives.gather(array, randint(key, shape, 0, as_extent(count)), axis)
    logits = None if p is None else primitives.broadcast(log(p), (count,))
    if logits is not None and replace:
        return primitives.gather(array, categorical(key, logits, shape=shape), axis)
    if logits is None:
        order = permutation(key, as_extent(count))
    else:
        order = (-_with_gumbel_noise(key, logits)).argsort()
    return primitives.gather(array, primitives.reshape(order[: as_extent(drawn)], extents), axis)


def _with_gumbel_noise(key: ArrayLike, scores: Array) -> Array:
    """The order of the results is that of draws without replacement from `softmax(scores)`."""
    unit = random_uniform(key, 0, scores.shape, np.promote_types(scores.dtype, np.float32))
    return scores - log(-log(unit))


@operation
def categorical(
    key: ArrayLike, logits: ArrayLike, axis: int = -1, shape: ShapeLike | None = None
) -> Array:
    """Positions along `axis`, drawn with the probabilities `softmax(logits)`."""
    scores = moveaxis(as_float(logits), axis, -1)
    if shape is not None:
        scores = primitives.broadcast(scores, (*as_shape(shape), scores._sizes[-1]))
    return _with_gumbel_noise(key, scores).argmax(-1)


@operation
def dropout(x: ArrayLike, rate: ArrayLike, key: ArrayLike) -> Array:
    """Zeroes each element with probability `rate`, and scales the others to keep the mean."""
    x, rate, key = as_float(x), as_float(rate), _scalar(key)
    known = rate._known()
    if known is not None and not ((known >= 0) & (known <= 1)).all():
        raise ShapeError(f"the rate of dropout must lie in [0, 1], but is {known}")
    if known is not None and not known.any():
        return x
    scale = cast(1 / where(rate < 1, 1 - rate, 1), x.dtype, x._weak)
    return where(bernoulli(key, rate, x.shape), 0, x * scale)
