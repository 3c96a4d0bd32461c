"""What is traced in the place of a call or an op that would be traced wrongly, or too slowly."""

from typing import Any

import torch

from .._internals import assert_in_graph, tree_leaves
from .._nodes import tensors_in
from .matrices import failure_of
from .recurrent import RECURRENT_CALLS
from .registry import aten

_CDIST_DEFAULT = "use_mm_for_euclid_dist_if_necessary"
# Up to this width, differences are as quick as a matrix product, and they round less.
_NARROW_POINTS = 8


def _honest_batch_norm(
    x: Any, weight: Any, bias: Any, mean: Any, variance: Any, training: bool, *numbers: float
) -> Any:
    """`native_batch_norm` changes the running statistics, which its schema does not say."""
    if mean is None and variance is None:
        return aten._native_batch_norm_legit.no_stats(x, weight, bias, training, *numbers)
    if training:
        return aten._native_batch_norm_legit.default(
            x, weight, bias, mean, variance, True, *numbers
        )
    return aten._native_batch_norm_legit_no_training(x, weight, bias, mean, variance, *numbers)


def _batch_norm_with_reserve(x: Any, *args: Any) -> Any:
    return *_honest_batch_norm(x, *args), x.new_empty(0, dtype=torch.uint8)


def _affine_grid(theta: Any, *size: int) -> Any:
    return aten.affine_grid_generator(theta, size, True)


def _check_factorization(info: Any, name: str, *, is_matrix: bool) -> None:
    """Functionalization does not take eager's op for this."""
    assert_in_graph((info == 0).all(), failure_of(name))


# For ATen ops, below autograd.
SUBSTITUTES: dict[Any, Any] = {
    aten._linalg_check_errors.default: _check_factorization,
    aten.native_batch_norm.default: _honest_batch_norm,
    # Eager chooses cuDNN's ops before autograd sees them.
    aten.cudnn_batch_norm.default: _batch_norm_with_reserve,
    aten.cudnn_affine_grid_generator.default: _affine_grid,
    aten.cudnn_grid_sampler.default: lambda x, grid: aten.grid_sampler_2d(x, grid, 0, 0, True),
}


def _checked_one_hot(*args: Any, **kwargs: Any) -> Any:
    """`one_hot` skips this check on the tensors that are traced."""
    (labels,) = tensors_in((args, kwargs))
    count = next((x for x in tree_leaves((args, kwargs)) if x is not labels), -1)
    is_valid = ((labels >= 0) & (labels < count)).all()
    limit = count - 1 if isinstance(count, int) else "the last class"
    assert_in_graph(is_valid, f"one_hot's class values must be from 0 to {limit}")
    return aten.one_hot(labels, count)


def _cosine_similarity(x1: Any, x2: Any, dim: int = 1, eps: float = 1e-8) -> Any:
    """Eager bounds the norms with gradients off."""
    dtype = torch.result_type(x1, x2)
    if not dtype.is_floating_point or eps < 0:
        return torch.cosine_similarity(x1, x2, dim, eps)

    def unit(x: torch.Tensor) -> torch.Tensor:
        norm = torch.linalg.vector_norm(x, 2, dim, keepdim=True)
        return x / (norm + (norm.clamp_min(eps) - norm).detach())

    first, second = map(unit, torch.broadcast_tensors(x1.to(dtype), x2.to(dtype)))
    return (first * second).sum(dim)


def _cdist(x1: Any, x2: Any, p: float = 2.0, compute_mode: str = _CDIST_DEFAULT) -> Any:
    """Eager's choice by the count of points would fix that. It can go by their width instead."""
    width = x1.shape[-1] if x1.ndim else 0
    if compute_mode == _CDIST_DEFAULT and isinstance(width, int) and width <= _NARROW_POINTS:
        compute_mode = "donot_use_mm_for_euclid_dist"
    return torch.cdist(x1, x2, p, compute_mode)


# For functions, above autograd.
CALL_SUBSTITUTES: dict[Any, Any] = {
    **RECURRENT_CALLS,
    torch.cdist: _cdist,
    torch.cosine_similarity: _cosine_similarity,
    **dict.fromkeys(
        (torch.nn.functional.one_hot, aten.one_hot, aten.one_hot.default), _checked_one_hot
    ),
}
