"""Matrix products and `einsum`."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .._tracing import dtypes, primitives, sizes
from .._tracing.arguments import as_axes, as_axis
from .._tracing.array import Array, ArrayLike, as_extent
from .._tracing.constants import lift
from .._tracing.conversion import cast, promote
from .._tracing.entry import operation
from .._tracing.errors import ShapeError, TraceError
from .._tracing.sizes import Size
from .complex import bilinear, conjugate
from .creation import eye
from .joining import pad, stack
from .logic import where
from .notation import fromfunction, sum_over
from .shapes import expand_dims, flip, moveaxis, ravel, squeeze, with_rank
from .sparse_products import sparse_data, sparse_product


def _shapes(*arrays: Array) -> str:
    return " and ".join(sizes.describe(a._sizes) for a in arrays)


def _batched_product(a: Array, b: Array) -> Array:
    """Both have the same leading extents."""
    if dtypes.is_complex(a.dtype):
        return bilinear(_batched_product, a, b)
    if dtypes.is_float(a.dtype):
        return primitives.nn_op("matmul", [a, b], (*a._sizes[:-1], b._sizes[-1]))
    sizes.require_equal(a._sizes[-1], b._sizes[-2], "a product has inner extents {0} and {1}")
    product = fromfunction(
        lambda *i: sum_over(lambda k: a[*i[:-1], k] * b[*i[:-2], k, i[-1]], a.shape[-1]),
        (*a.shape[:-1], b.shape[-1]),
    )
    return cast(product, a.dtype, a._weak)


@operation
def matmul(a: ArrayLike, b: ArrayLike, /) -> Array:
    a, b = promote(a, b)
    if not a.ndim or not b.ndim or not sizes.may_equal(a._sizes[-1], b._sizes[-2:][0]):
        raise ShapeError(f"shapes {_shapes(a, b)} do not fit a matrix product")
    if b.ndim == 1:
        return squeeze(matmul(a, expand_dims(b, -1)), -1)
    if a.ndim == 1:
        return squeeze(matmul(expand_dims(a, 0), b), -2)
    if b.ndim == 2:
        rows = primitives.reshape(a, (sizes.product(a._sizes[:-1]), a._sizes[-1]))
        return primitives.reshape(_batched_product(rows, b), (*a._sizes[:-1], b._sizes[1]))
    try:
        batch = primitives.broadcast_shapes(a._sizes[:-2], b._sizes[:-2])
    except ShapeError:
        raise ShapeError(f"the batch axes of shapes {_shapes(a, b)} do not broadcast") from None
    return _batched_product(*(primitives.broadcast(x, batch + x._sizes[-2:]) for x in (a, b)))


@dataclass
class _Term:
    """An array with a distinct label for each axis."""

    array: Array
    labels: list[str]

    def extents(self, labels: Sequence[str]) -> list[Size]:
        return [self.array._sizes[self.labels.index(label)] for label in labels]

    def arranged(self, labels: Sequence[str]) -> Array:
        return primitives.transpose(self.array, [self.labels.index(label) for label in labels])

    def spread(self, labels: Sequence[str]) -> Array:
        """With a unit axis for each of `labels` that it lacks."""
        lacking = [axis for axis, label in enumerate(labels) if label not in self.labels]
        return expand_dims(self.arranged([x for x in labels if x in self.labels]), lacking)

    def keeping(self, needed: Collection[str]) -> "_Term":
        axes = [axis for axis, label in enumerate(self.labels) if label not in needed]
        total = self.array.sum(axes, self.array.dtype)._relabel(self.array.dtype, self.array._weak)
        return _Term(total, [label for label in self.labels if label in needed])


def _contract(a: _Term, b: _Term, needed: Collection[str]) -> _Term:
    a, b = a.keeping({*needed, *b.labels}), b.keeping({*needed, *a.labels})
    batch = [label for label in a.labels if label in b.labels and label in needed]
    summed = [label for label in a.labels if label not in needed]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    labels = batch + rows + columns

    def matrices(term: _Term, *groups: list[str]) -> Array:
        shape = term.extents(batch) + [sizes.product(term.extents(group)) for group in groups]
        return primitives.reshape(term.arranged(sum(groups, batch)), shape)

    if not summed:
        return _Term(a.spread(labels) * b.spread(labels), labels)
    product = _batched_product(matrices(a, rows, summed), matrices(b, summed, columns))
    return _Term(primitives.reshape(product, a.extents(batch + rows) + b.extents(columns)), labels)


def _skip_zeros(constant: _Term, others: list[_Term], output: Sequence[str]) -> list[_Term] | None:
    """Contracts a sparse constant with two factors or more, which each have one of its labels.

    One factor alone is a matrix product, which is fast as it is.
    """
    data = sparse_data(constant.array)
    factors = [x for x in others if set(x.labels) & set(constant.labels)]
    summed = [label for x in factors for label in x.labels if label in constant.labels]
    if data is None or not 2 <= len(factors) == len(summed) == len(set(summed) - set(output)):
        return None
    kept = [label for label in constant.labels if label not in summed]
    rest = list(dict.fromkeys(label for x in factors for label in x.labels if label not in summed))
    # Another order of contractions could avoid a large outer product.
    if not set(rest) <= set(output) and all(len(x.labels) <= len(rest) for x in factors):
        return None
    arranged = data.transpose([constant.labels.index(label) for label in kept + summed])
    sums = sparse_product(
        arranged.reshape(-1, *arranged.shape[len(kept) :]),
        [x.spread([label, *rest]) for x, label in zip(factors, summed, strict=True)],
    )
    result = primitives.reshape(sums, (*constant.extents(kept), *sums._sizes[1:]))
    return [_Term(result, kept + rest), *(x for x in others if all(x is not y for y in factors))]


def _parse_einsum(subscripts: str, arrays: Sequence[Array]) -> tuple[list[list[str]], list[str]]:
    """The axes under an ellipsis are labelled -1, -2 and so on, from its end."""

    def mistake(reason: str) -> ShapeError:
        return ShapeError(f"einsum {subscripts!r} of shapes {_shapes(*arrays)}: {reason}")

    def expand(text: str, count: int) -> list[str]:
        if not re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", text):
            raise mistake(f"{text!r} is not letters with at most one ellipsis")
        before, dots, after = text.partition("...")
        return [*before, *map(str, range(-count if dots else 0, 0)), *after]

    left, arrow, right = subscripts.replace(" ", "").partition("->")
    texts = left.split(",")
    if len(texts) != len(arrays):
        raise mistake(f"it names {len(texts)} operands")
    hidden = [a.ndim - len(text.replace("...", "")) for text, a in zip(texts, arrays, strict=True)]
    inputs = list(map(expand, texts, hidden))
    for text, labels, a in zip(texts, inputs, arrays, strict=True):
        if len(labels) != a.ndim:
            raise mistake(f"{text!r} does not fit an array with {a.ndim} axes")
    uses = Counter(itertools.chain(*inputs))
    if not arrow:
        right = "..." + "".join(sorted(x for x, n in uses.items() if n == 1 and x.isalpha()))
    output = expand(right, max(hidden))
    if len(set(output)) < len(output) or not set(output) <= uses.keys():
        raise mistake("each label of the result must be distinct, and label an operand")
    return inputs, output


def _label_extents(
    subscripts: str, arrays: Sequence[Array], inputs: Sequence[list[str]]
) -> dict[str, Size]:
    extents: dict[str, Size] = {}
    for a, labels in zip(arrays, inputs, strict=True):
        for label, size in zip(labels, a._sizes, strict=True):
            known = extents.get(label, 1)
            message = f"einsum {subscripts!r} of shapes {_shapes(*arrays)}: label {label} "
            if 1 not in (size, known):
                sizes.require_equal(known, size, message + "has extents {0} and {1}")
            is_better = known == 1 or (size != 1 and isinstance(size, int))
            extents[label] = size if is_better else known
    return extents


def _as_term(a: Array, labels: list[str], extents: dict[str, Size]) -> _Term:
    """Drops the axes that only stretch, and takes the diagonal of those that share a label."""
    kept = [x for x, size in zip(labels, a._sizes, strict=True) if size != 1 or extents[x] == 1]
    a = squeeze(a, [n for n, x in enumerate(labels) if a._sizes[n] == 1 and extents[x] != 1])
    a = primitives.conform(a, tuple(extents[label] for label in kept))
    distinct = list(dict.fromkeys(kept))
    if distinct == kept:
        return _Term(a, kept)
    shape = [a.shape[kept.index(label)] for label in distinct]
    return _Term(fromfunction(lambda *i: a[*(i[distinct.index(x)] for x in kept)], shape), distinct)


@operation
def einsum(subscripts: str, /, *operands: ArrayLike, optimize: object = True) -> Array:
    """Contracts two operands at a time, the smallest result first, whatever `optimize` is.

    Under `jit`, a product of several arrays with a constant that is mostly zeros skips those.
    """
    if not isinstance(subscripts, str):
        raise TraceError("einsum takes its subscripts first, as a string such as 'ij,j->i'")
    arrays = promote(*operands)
    inputs, output = _parse_einsum(subscripts, arrays)
    extents = _label_extents(subscripts, arrays, inputs)
    terms = [_as_term(a, labels, extents) for a, labels in zip(arrays, inputs, strict=True)]

    for constant in list(terms):
        others = [x for x in terms if x is not constant]
        if len(others) < len(terms):
            terms = _skip_zeros(constant, others, output) or terms

    def needed_after(pair: tuple[int, int]) -> set[str]:
        return set(output).union(*(x.labels for n, x in enumerate(terms) if n not in pair))

    def cost(pair: tuple[int, int]) -> int:
        kept = needed_after(pair) & {*terms[pair[0]].labels, *terms[pair[1]].labels}
        # A dynamic extent is taken to be a typical batch.
        return math.prod(x if isinstance(x, int) else 64 for x in map(extents.get, kept))

    while len(terms) > 1:
        first, second = pair = min(itertools.combinations(range(len(terms)), 2), key=cost)
        terms[first] = _contract(terms[first], terms[second], needed_after(pair))
        del terms[second]
    return terms[0].keeping(output).arranged(output)


@operation
def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[int | Sequence[int]] = 2) -> Array:
    a, b = promote(a, b)
    ours, theirs = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    left = _Term(a, [f"a{axis}" for axis in range(a.ndim)])
    right = _Term(b, [f"b{axis}" for axis in range(b.ndim)])
    ours, theirs = as_axes(ours, a._sizes), as_axes(theirs, b._sizes)
    message = f"axes {ours} and {theirs} of shapes {_shapes(a, b)} cannot be contracted"
    if len(ours) != len(theirs):
        raise ShapeError(message)
    for m, n in zip(ours, theirs, strict=True):
        sizes.require_equal(a._sizes[m], b._sizes[n], message)
        right.labels[n] = left.labels[m]
    return _contract(left, right, set(left.labels) ^ set(right.labels)).array


@operation
def dot(a: ArrayLike, b: ArrayLike) -> Array:
    a, b = promote(a, b)
    return tensordot(a, b, (-1, -min(b.ndim, 2))) if a.ndim and b.ndim else a * b


@operation
def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    a, b = promote(a, b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@operation
def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    return inner(ravel(conjugate(a)), ravel(b))


@operation
def vecdot(a: ArrayLike, b: ArrayLike, /, *, axis: int = -1) -> Array:
    return einsum("...i,...i", moveaxis(conjugate(a), axis, -1), moveaxis(b, axis, -1))


@operation
def outer(a: ArrayLike, b: ArrayLike) -> Array:
    return expand_dims(ravel(a), 1) * ravel(b)


@operation
def kron(a: ArrayLike, b: ArrayLike) -> Array:
    a, b = promote(a, b)
    rank = max(a.ndim, b.ndim)
    a, b = with_rank(a, rank), with_rank(b, rank)
    blocks = expand_dims(a, range(1, 2 * rank, 2)) * expand_dims(b, range(0, 2 * rank, 2))
    return primitives.reshape(blocks, [m * n for m, n in zip(a._sizes, b._sizes, strict=True)])


@operation
def cross(a: ArrayLike, b: ArrayLike, *, axis: int = -1) -> Array:
    a, b = promote(a, b)
    if any(x._sizes[as_axis(axis, x._sizes)] != 3 for x in (a, b)):
        raise ShapeError(f"cross needs extent 3 on axis {axis} of shapes {_shapes(a, b)}")
    (x, y, z), (u, v, w) = moveaxis(a, axis, 0), moveaxis(b, axis, 0)
    return stack([y * w - z * v, z * u - x * w, x * v - y * u], axis)


@operation
def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array:
    """Of two vectors, as in NumPy. The layer is `conv`."""
    a, v = (with_rank(x, 1) for x in promote(a, v))
    if a.ndim + v.ndim > 2 or not sizes.is_static(v._sizes) or 0 in (*a._sizes, *v._sizes):
        raise ShapeError(f"convolve needs vectors, the second static, but got {_shapes(a, v)}")
    if sizes.is_static(a._sizes) and len(a) < len(v):
        a, v = v, a
    taps = len(v)
    widths = {"full": (taps - 1, taps - 1), "same": (taps // 2, (taps - 1) // 2), "valid": (0, 0)}
    if mode not in widths:
        raise ShapeError(f"convolve has no mode {mode!r}")
    sizes.require_non_negative(
        a._sizes[0] - taps, "convolve needs a dynamic vector to be the longer"
    )
    padded, kernel = pad(a, widths[mode]), flip(v)
    count = padded.shape[0] - taps + 1
    return fromfunction(lambda i: sum_over(lambda k: padded[i + k] * kernel[k], taps), count)


@operation
def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    matrices = moveaxis(a, (axis1, axis2), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    count = as_extent(sizes.smallest(*matrices._sizes[-2:]))
    return fromfunction(lambda *i: matrices[*i, i[-1]], (*matrices.shape[:-2], count))


@operation
def trace(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    return diagonal(a, offset, axis1, axis2).sum(-1)


@operation
def diag(v: ArrayLike, k: int = 0) -> Array:
    v = lift(v)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ShapeError(f"diag takes a vector or a matrix, but got {v._describe()}")
    square = where(eye(v.shape[0], dtype=bool), v, False)
    return pad(square, ((max(-k, 0), max(k, 0)), (max(k, 0), max(-k, 0))))
