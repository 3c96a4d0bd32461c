"""Single kernels, each written as its users would in nn-mlir and in PyTorch."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

import nn_mlir as nn

Function = Callable[..., Any]


@dataclasses.dataclass(frozen=True)
class Kernel:
    arguments: Sequence[NDArray[Any]]
    ours: Function
    in_torch: Function
    # Takes the `jax` module.
    in_jax: Callable[[Any], Function] | None = None


def _normal(*shapes: tuple[int, ...]) -> list[NDArray[Any]]:
    random = np.random.default_rng(0)
    return [random.standard_normal(shape, np.float32) for shape in shapes]


def _torch_grad(loss: Function, count: int) -> Function:
    """The value, and the gradients of the first `count` arguments."""

    def step(*tensors: torch.Tensor) -> Any:
        leaves = [x.detach().requires_grad_() for x in tensors[:count]]
        value = loss(*leaves, *tensors[count:])
        return value.detach(), torch.autograd.grad(value, leaves)

    return step


def message_passing(nodes: int, edges: int, features: int) -> Kernel:
    """The gradient for the nodes of a gather, a product with each edge's filter, and a scatter."""
    ends = np.random.default_rng(1).integers(nodes, size=(2, edges))

    def ours(h: Any, filters: Any, sources: Any, targets: Any) -> Any:
        return (nn.zeros_like(h).at[targets].add(h[sources] * filters) ** 2).mean()

    def in_torch(h: Any, filters: Any, sources: Any, targets: Any) -> Any:
        messages = h.index_select(0, sources) * filters
        return torch.zeros_like(h).index_add(0, targets, messages).square().mean()

    arguments = [*_normal((nodes, features), (edges, features)), *ends]
    return Kernel(arguments, nn.value_and_grad(ours, (0,)), _torch_grad(in_torch, 1))


def tensor_product(rows: int, size: int) -> Kernel:
    """The gradient of a product of two vectors with a constant that is nine tenths zeros."""
    noise, chances = _normal(*[(size, size, size)] * 2)
    constant = noise * (chances > np.quantile(chances, 0.9))

    def loss(xp: Any, coefficients: Any) -> Function:
        return lambda x, y: (xp.einsum("ijk,zi,zj->zk", coefficients, x, y) ** 2).mean()

    return Kernel(
        _normal(*[(rows, size)] * 2),
        nn.value_and_grad(loss(nn, constant), (0, 1)),
        _torch_grad(loss(torch, torch.from_numpy(constant)), 2),
        lambda jax: jax.value_and_grad(loss(jax.numpy, constant), (0, 1)),
    )


def _attention_loss(q: Any, k: Any, v: Any) -> Any:
    return (nn.attention(q, k, v, causal=True) ** 2).mean()


def causal_attention(heads: int, tokens: int, width: int) -> Kernel:
    def in_torch(q: Any, k: Any, v: Any) -> Any:
        attend = torch.nn.functional.scaled_dot_product_attention
        return attend(q, k, v, is_causal=True).square().mean()

    arguments = _normal(*[(1, heads, tokens, width)] * 3)
    return Kernel(
        arguments, nn.value_and_grad(_attention_loss, (0, 1, 2)), _torch_grad(in_torch, 3)
    )


def attention_penalty(q: Any, k: Any, v: Any) -> Any:
    """The gradient of a penalty on a gradient, which PyTorch's fused kernel does not have."""
    return nn.grad(lambda *x: (nn.grad(_attention_loss)(*x) ** 2).sum(), (0, 1, 2))(q, k, v)


def log_determinants(count: int, size: int) -> Kernel:
    def loss(xp: Any) -> Function:
        return lambda a: xp.linalg.slogdet(a)[1].sum()

    (noise,) = _normal((count, size, size))
    # Well conditioned, and yet in need of pivoting.
    shuffled = np.random.default_rng(1).permuted(np.tile(np.arange(size), (count, 1)), axis=1)
    return Kernel(
        [noise + size * np.eye(size, dtype=np.float32)[shuffled]],
        nn.value_and_grad(loss(nn), (0,)),
        _torch_grad(loss(torch), 1),
        lambda jax: jax.value_and_grad(loss(jax.numpy), (0,)),
    )


def real_fft(images: int, size: int) -> Kernel:
    return Kernel(_normal((images, size, size)), lambda x: nn.fft.rfft2(x), torch.fft.rfft2)


def cumsum(*shape: int) -> Kernel:
    return Kernel(_normal(shape), lambda x: nn.cumsum(x, -1), lambda x: x.cumsum(-1))


def sort(*shape: int) -> Kernel:
    """The values and their positions."""

    def ours(x: Any) -> Any:
        return nn.sort(x), nn.argsort(x)

    distinct = np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape)
    values = ((distinct - distinct.mean()) / 1000).astype(np.float32)
    return Kernel([values], ours, lambda x: tuple(x.sort()))


def top_k(rows: int, columns: int, k: int) -> Kernel:
    arguments = sort(rows, columns).arguments
    return Kernel(arguments, lambda x: nn.top_k(x, k), lambda x: tuple(x.topk(k)))
