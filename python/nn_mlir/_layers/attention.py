"""Scaled dot-product attention."""

from .._tracing import dtypes, ir, primitives, sizes
from .._tracing.array import Array, ArrayLike, tensor_type
from .._tracing.constants import lift
from .._tracing.conversion import as_int64, floats
from .._tracing.dtypes import DType
from .._tracing.entry import operation
from .._tracing.errors import ShapeError, TraceError
from .._tracing.pairs import refuse_complex
from .._tracing.primitives import values
from .._tracing.sizes import Shape, Size


def attend(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    bias: Array | None,
    causal: bool,
    scale: float | None,
    rate: float = 0,
    seed: Array | None = None,
) -> list[Array]:
    """Writes `nn.attention`. Returns the output, and each query's maximum score and total."""
    wide = dtypes.FLOAT64 if query.dtype == dtypes.FLOAT64 else dtypes.FLOAT32
    rows = query._sizes[:3]
    models = [((*rows, value._sizes[3]), query.dtype), (rows, wide), (rows, wide)]
    if rate == 1:
        value, rate = value * 0, 0
    dropout = [seed, primitives.number(0, dtypes.INT64)] if rate and seed is not None else []
    operands = [[] if x is None else [x] for x in (query, key, value, mask, bias)]
    results = ir.emit(
        "nn.attention",
        list(map(values, (*operands, dropout))),
        [tensor_type(*model) for model in models],
        attributes={
            "causal": bool(causal),
            "scale": None if scale is None else float(scale),
            "rate": float(rate) if rate else None,
        },
    )
    return [Array(x, *model, query._weak) for x, model in zip(results, models, strict=True)]


def _with_rank(x: Array, rank: int) -> Array:
    return primitives.reshape(x, (1,) * (rank - x.ndim) + x._sizes)


def _merge_batch(x: Array, batch: Shape, *rest: Size) -> Array:
    whole = primitives.broadcast(x, (*batch, *rest))
    return primitives.reshape(whole, (sizes.product(batch), *rest))


def as_scores(name: str, x: Array, scores: Shape) -> Array:
    """Gives a mask or a bias four axes, and repeats it as little as that allows."""
    message = f"attention's {name} is {x._describe()}, but the scores are {sizes.describe(scores)}"
    if x.ndim > len(scores):
        raise ShapeError(message)
    x = _with_rank(x, len(scores))
    for own, wanted in zip(x._sizes, scores, strict=True):
        if own != 1:
            sizes.require_equal(own, wanted, message)
    kept = [1 if own == 1 else wanted for own, wanted in zip(x._sizes, scores, strict=True)]
    is_shared = all(size == 1 for size in kept[:-3])
    return _merge_batch(x, tuple(kept[:-3]) if is_shared else scores[:-3], *kept[-3:])


def _mask_and_bias(
    mask: ArrayLike | None, bias: ArrayLike | None, dtype: DType
) -> tuple[Array | None, Array | None]:
    seen, added = (None if x is None else lift(x) for x in (mask, bias))
    if seen is not None and dtypes.is_float(seen.dtype):
        return _mask_and_bias(None, seen if added is None else added + seen, dtype)
    if seen is not None and seen.dtype != dtypes.BOOL:
        raise TraceError(f"attention's mask must hold bools or floats, but is {seen._describe()}")
    if added is None:
        return seen, None
    refuse_complex("attention", [added])
    return seen, added.astype(dtype) if added._weak or not dtypes.is_float(added.dtype) else added


@operation
def attention(
    q: ArrayLike,
    k: ArrayLike,
    v: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    causal: bool = False,
    scale: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    dropout: float = 0,
    key: ArrayLike | None = None,
) -> Array:
    """`softmax(scale * q @ k.mT + bias) @ v` on `[..., heads, tokens, width]`.

    Its memory and that of its derivatives grow linearly with the tokens. Leading axes broadcast. If
    `k` and `v` have fewer heads than `q`, neighbouring heads share them.

    Args:
        mask: True where a query sees a key. One that sees none gives zeros. A mask of floats is
            added, like `bias`. Both broadcast to `[..., heads, queries, keys]`.
        causal: Also hides the keys after a query's own position.
        scale: By default `1 / sqrt(width)`.
        dropout: The rate at which weights are dropped, with the random `key`.
    """
    q, k, v = floats(q, k, v)
    refuse_complex("attention", [q])
    message = f"attention cannot take q {q._describe()}, k {k._describe()} and v {v._describe()}"
    if min(q.ndim, k.ndim, v.ndim) < 2:
        raise ShapeError(f"{message}: each needs axes for its tokens and its width")
    if not 0 <= dropout <= 1 or (dropout and key is None):
        raise ShapeError(f"attention's dropout is {dropout}, but must lie in [0, 1] and have a key")
    sizes.require_equal(q._sizes[-1], k._sizes[-1], f"{message}: q and k differ in width")
    sizes.require_equal(k._sizes[-2], v._sizes[-2], f"{message}: k and v differ in tokens")
    factor: float | None
    if scale is not None and not isinstance(scale, int | float):
        q = q * lift(scale).astype(q.dtype)
        factor = 1.0
    else:
        factor = scale

    rank = max(q.ndim, k.ndim, v.ndim)
    q, k, v = (_with_rank(x, max(rank, 3)) for x in (q, k, v))
    batch = primitives.broadcast_shapes(*(x._sizes[:-3] for x in (q, k, v)))
    (groups,) = primitives.broadcast_shapes(k._sizes[-3:-2], v._sizes[-3:-2])
    heads = groups if q._sizes[-3] == 1 else q._sizes[-3]
    if not (isinstance(heads, int) and isinstance(groups, int) and heads and groups):
        (heads,) = (groups,) = primitives.broadcast_shapes((heads,), (groups,))
    elif heads % groups:
        raise ShapeError(f"{message}: {groups} heads of keys cannot serve {heads} of queries")
    scores = (*batch, heads, q._sizes[-2], k._sizes[-2])

    mask, bias = _mask_and_bias(mask, bias, q.dtype)
    output, _, _ = attend(
        _merge_batch(q, batch, heads, *q._sizes[-2:]),
        _merge_batch(k, batch, groups, scores[-1], q._sizes[-1]),
        _merge_batch(v, batch, groups, scores[-1], v._sizes[-1]),
        None if mask is None else as_scores("mask", mask, scores),
        None if bias is None else as_scores("bias", bias, scores),
        causal,
        factor,
        dropout,
        None if key is None else as_int64(key, "a key"),
    )
    return primitives.reshape(output, (*scores[:-1], v._sizes[-1])[-rank:])
