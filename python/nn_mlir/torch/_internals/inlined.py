"""Functions that Dynamo traces in the place of some that it cannot look into."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

_Tensors: TypeAlias = torch.Tensor | tuple[torch.Tensor, ...]


def with_grad_mode(enabled: bool, body: Callable[..., Any], *args: Any) -> Any:
    with torch.set_grad_enabled(enabled):
        return body(*args)


def with_autocast(
    device: str, dtype: Any, enabled: bool, caches: bool, body: Callable[..., Any], *args: Any
) -> Any:
    with torch.autocast(device, dtype, enabled, caches):
        return body(*args)


def _as_tuple(value: _Tensors) -> tuple[torch.Tensor, ...]:
    return value if isinstance(value, tuple) else (value,)


def _like(example: _Tensors, items: Sequence[Any]) -> Any:
    return tuple(items) if isinstance(example, tuple) else items[0]


def _leaves(inputs: _Tensors, create_graph: bool) -> tuple[torch.Tensor, ...]:
    return tuple(
        x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
        for x in _as_tuple(inputs)
    )


def _rows(y: torch.Tensor, leaves: Sequence[torch.Tensor], create_graph: bool) -> list[Any]:
    rows = [None] * len(leaves)
    if y.requires_grad:
        basis = torch.eye(y.numel(), dtype=y.dtype, device=y.device).view(y.numel(), *y.shape)
        rows = torch.autograd.grad(
            y,
            leaves,
            basis,
            retain_graph=True,
            create_graph=create_graph,
            allow_unused=True,
            is_grads_batched=True,
        )
    return [
        x.new_zeros(y.shape + x.shape) if block is None else block.reshape(y.shape + x.shape)
        for x, block in zip(leaves, rows, strict=True)
    ]


def _jacobian(
    func: Callable[..., _Tensors],
    inputs: _Tensors,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """PyTorch's own loops over the rows, which would fix their count."""
    with torch.enable_grad():
        leaves = _leaves(inputs, create_graph)
        outputs = func(*leaves)
        blocks = [_like(inputs, _rows(y, leaves, create_graph)) for y in _as_tuple(outputs)]
    return _like(outputs, blocks)


def _hessian(
    func: Callable[..., torch.Tensor],
    inputs: _Tensors,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    def gradient(*leaves: torch.Tensor) -> Any:
        value = func(*leaves)
        slopes = torch.autograd.grad(value, leaves, create_graph=True, materialize_grads=True)
        return _like(inputs, slopes)

    return _jacobian(gradient, inputs, create_graph)


# Only for an export. They take all rows at once, and so more memory than the originals may.
DERIVATIVES: dict[Any, Callable[..., Any]] = {
    torch.autograd.functional.jacobian: _jacobian,
    torch.autograd.functional.hessian: _hessian,
}
