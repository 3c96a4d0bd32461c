"""The backward ops in graphs that `make_fx` has flattened, as pullbacks of the forward rules.

Most others have decompositions that serve.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import nn_mlir as nn

from ..._tracing import primitives
from ..._tracing.array import Array
from .images import along
from .operands import convert, finish, spread, widen, with_derivatives_of
from .registry import RULES, Result, aten, lowering


def _like(x: Array) -> Result:
    return Result(x._sizes, x.dtype)


def _forward(op: Any, result: Any, *args: Any) -> Any:
    return RULES[op].apply(result, args)


def _pull_back(
    out: Sequence[Result | None], function: Callable[..., Array], cotangent: Array, *primals: Any
) -> list[Array | None]:
    """Gives the gradients that are used, for the primals that are there."""
    wanted = [n for n, x in enumerate(out) if x and x.used and primals[n] is not None]

    def of_wanted(*chosen: Array) -> Array:
        given = dict(zip(wanted, chosen, strict=True))
        y = function(*(given.get(n, x) for n, x in enumerate(primals)))
        return primitives.conform(convert(y, cotangent.dtype), cotangent._sizes)

    gradients = nn.vjp(of_wanted, *(primals[n] for n in wanted))[1](cotangent) if wanted else ()
    found = dict(zip(wanted, gradients, strict=True))
    return [finish(found[n], x) if x and n in found else None for n, x in enumerate(out)]


def _zeros(out: Result | None) -> Array | None:
    """The point at which a linear op is differentiated does not matter."""
    return spread(0, out) if out else None


def _linear(backward: Any, forward: Any, arrange: Callable[..., Sequence[Any]]) -> None:
    """`arrange` gives the forward op's options from the backward op's arguments after the first."""

    @lowering(backward)
    def rule(out: Result, cotangent: Array, *args: Any) -> Array | None:
        def function(x: Array) -> Any:
            return _forward(forward, _like(cotangent), x, *arrange(*args))

        return _pull_back([out], function, cotangent, _zeros(out))[0]


_WINDOWS = """avg_pool2d avg_pool3d reflection_pad1d reflection_pad2d reflection_pad3d
replication_pad1d replication_pad2d replication_pad3d"""
for _name in _WINDOWS.split():
    _linear(
        getattr(aten, f"{_name}_backward").default,
        getattr(aten, _name).default,
        lambda x, *rest: rest,
    )
_RESIZINGS = """upsample_nearest1d upsample_nearest2d upsample_nearest3d _upsample_nearest_exact1d
_upsample_nearest_exact2d _upsample_nearest_exact3d upsample_linear1d upsample_bilinear2d
upsample_trilinear3d upsample_bicubic2d _upsample_bilinear2d_aa _upsample_bicubic2d_aa"""
for _name in _RESIZINGS.split():
    _linear(
        getattr(aten, f"{_name}_backward").default,
        getattr(aten, _name).default,
        lambda size, input_size, *rest: (size, *rest),
    )


def _adaptive_avg_pool(rank: int, out: Result, cotangent: Array) -> Array | None:
    forward = getattr(aten, f"_adaptive_avg_pool{rank}d").default
    return _pull_back(
        [out],
        lambda x: _forward(forward, _like(cotangent), x, cotangent.shape[-rank:]),
        cotangent,
        _zeros(out),
    )[0]


def _max_pool(rank: int, out: Result, cotangent: Array, *args: Any) -> Array:
    batch, indices = cotangent.ndim - rank, args[-1]
    area = math.prod(out.sizes[batch:])
    within = primitives.check_range(indices, area, "index {0} is out of range for {1} pixels")
    shape = (*out.sizes[:batch], area)
    return finish(primitives.scatter_add(widen(cotangent), within, shape, batch, batch), out)


for _rank in (2, 3):
    lowering(getattr(aten, f"_adaptive_avg_pool{_rank}d_backward").default)(
        functools.partial(_adaptive_avg_pool, _rank)
    )
    lowering(
        getattr(aten, f"max_pool{_rank}d_with_indices_backward").default,
        getattr(aten, f"adaptive_max_pool{_rank}d_backward").default,
    )(functools.partial(_max_pool, _rank))


@lowering(aten.convolution_backward.default)
def convolution(
    out: Sequence[Result | None], cotangent: Array, x: Array, weight: Array, _: Any, *options: Any
) -> list[Array | None]:
    def function(*tensors: Array) -> Any:
        return _forward(aten.convolution.default, _like(cotangent), *tensors, *options[:-1])

    return _pull_back(out, function, cotangent, x, weight, _zeros(out[2]))


@lowering(aten.grid_sampler_2d_backward.default, aten.grid_sampler_3d_backward.default)
def grid_sample(
    out: Sequence[Result | None], cotangent: Array, x: Array, grid: Array, *options: Any
) -> list[Array | None]:
    def function(*tensors: Array) -> Any:
        return _forward(aten.grid_sampler_2d.default, _like(cotangent), *tensors, *options[:-1])

    return _pull_back(out, function, cotangent, x, grid)


@lowering(aten._scaled_dot_product_flash_attention_for_cpu_backward.default)
def attention(out: Sequence[Result], cotangent: Array, *args: Any) -> list[Array | None]:
    query, key, value, _, logarithm, *options = args

    def function(*tensors: Array) -> Any:
        forward = aten._scaled_dot_product_flash_attention_for_cpu.default
        return _forward(forward, [_like(cotangent), _like(logarithm)], *tensors, *options)[0]

    return _pull_back(out, function, cotangent, query, key, value)


def _standardized(x: Array, axes: Sequence[int], mean: Array, gain: Array) -> Array:
    """Eager takes the saved statistics for functions of `x`, though they require no gradient."""
    shape = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
    mean, gain = (nn.stop_gradient(convert(each, x.dtype)).reshape(shape) for each in (mean, gain))
    centred = x - with_derivatives_of(x.mean(axes, keepdims=True), mean)
    variance = (centred * centred).mean(axes, keepdims=True)
    return centred * gain * nn.rsqrt(1 + (variance - nn.stop_gradient(variance)) * gain * gain)


def _norm_pullback(
    out: Sequence[Result | None],
    cotangent: Array,
    x: Array,
    weight: Array | None,
    standardize: Callable[[Array], Array],
    place: Callable[[Array], Array],
) -> list[Array | None]:
    """`place` lines a parameter up with `x`."""

    def function(x: Array, weight: Array | None, bias: Array | None) -> Array:
        y = standardize(widen(x))
        y = y if weight is None else y * place(widen(weight))
        return y if bias is None else y + place(widen(bias))

    if weight is None and out[1]:
        weight = spread(1, out[1])
    return _pull_back(out, function, widen(cotangent), x, weight, _zeros(out[2]))


@lowering(aten.native_layer_norm_backward.default)
def layer_norm(out: Sequence[Result | None], cotangent: Array, *args: Any) -> list[Array | None]:
    x, shape, mean, gain, weight, *_ = args
    axes = range(x.ndim - len(shape), x.ndim)
    return _norm_pullback(
        out, cotangent, x, weight, lambda x: _standardized(x, axes, mean, gain), nn.asarray
    )


@lowering(aten.native_batch_norm_backward.default)
def batch_norm(out: Sequence[Result | None], cotangent: Array, *args: Any) -> list[Array | None]:
    x, weight, running_mean, running_variance, mean, gain, train, eps, _ = args
    place = functools.partial(along, axis=1, rank=x.ndim)

    def standardize(x: Array) -> Array:
        if train:
            return _standardized(x, [0, *range(2, x.ndim)], mean, gain)
        centre, variance = (
            place(nn.stop_gradient(widen(y))) for y in (running_mean, running_variance)
        )
        return (x - centre) * nn.rsqrt(variance + eps)

    return _norm_pullback(out, cotangent, x, weight, standardize, place)


@lowering(aten.native_group_norm_backward.default)
def group_norm(out: Sequence[Result | None], cotangent: Array, *args: Any) -> list[Array | None]:
    x, mean, gain, weight, batch, channels, area, groups, _ = args

    def standardize(x: Array) -> Array:
        grouped = x.reshape(batch, groups, channels // groups * area)
        return _standardized(grouped, [2], mean, gain).reshape(x.shape)

    return _norm_pullback(
        out, cotangent, x, weight, standardize, functools.partial(along, axis=1, rank=x.ndim)
    )
