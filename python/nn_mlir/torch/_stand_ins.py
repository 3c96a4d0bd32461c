"""Gives Dynamo the types of results where PyTorch's own function would fix a dynamic size."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._internals.transforms import is_in_forward_mode, is_under_functorch
from ._lowerings.recurrent import RECURRENT_CALLS


def _layer_norm(
    input: torch.Tensor,
    normalized_shape: Sequence[int],
    weight: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    eps: float = 1e-5,
) -> torch.Tensor:
    """The rules for its derivatives count the rows."""
    axes = tuple(range(-len(normalized_shape), 0))
    shifted = input - input.mean(axes, keepdim=True)
    result = shifted * (shifted.square().mean(axes, keepdim=True) + eps).rsqrt()
    result = result if weight is None else result * weight
    return (result if bias is None else result + bias).to(input.dtype).contiguous()


def stand_in_for(target: Any) -> Callable[..., Any] | None:
    if is_under_functorch():
        is_plain = not (torch.is_autocast_enabled("cuda") or torch.is_autocast_enabled("cpu"))
        return _layer_norm if target is torch.nn.functional.layer_norm and is_plain else None
    # PyTorch's would be unrolled over time.
    return None if is_in_forward_mode() else RECURRENT_CALLS.get(target)
