"""Keeps sizes symbolic while Dynamo runs derivatives and maps on fake tensors.

Many of PyTorch's derivative formulas and batching rules read sizes as numbers, which fixes them.
The backend uses none of those, and finds each op's real needs itself. So such an op runs with its
guards dropped, and its results then get the shapes that they would have outside any transform.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._functorch.eager_transforms import _autograd_grad
from torch._guards import TracingContext
from torch.utils._pytree import tree_flatten, tree_leaves, tree_map_only, tree_unflatten

from .symbols import expression_of
from .transforms import is_under_transform, without_transforms

# Runs the op on other arguments and keywords.
_Run = Callable[[Any, Any], Any]

_SHAPE_KEEPERS = frozenset(
    (
        "_wrap_for_grad",
        "_unwrap_for_grad",
        "_set_tensor_requires_grad",
        "_make_dual",
        "_unpack_dual",
    )
)


def _plain(x: torch.Tensor) -> torch.Tensor:
    return torch.empty(x.shape, dtype=x.dtype, device=x.device)


def _with_shape(x: Any, shape: Sequence[Any] | None) -> Any:
    """The sum keeps the lanes, the tangent and the history."""
    if x is None or shape is None:
        return x
    if list(map(expression_of, x.shape)) == list(map(expression_of, shape)):
        return x
    with torch.enable_grad():
        return x.sum().to(x.dtype) + torch.empty(shape, dtype=x.dtype, device=x.device)


def _unbatch_gradient(args: Any, kwargs: Any) -> tuple[dict[str, Any], list[Any]]:
    """Returns keywords for a gradient without lanes, and the shapes of the real one."""
    names = "outputs", "inputs", "grad_outputs", "retain_graph", "create_graph", "only_inputs"
    given = dict(zip((*names, "allow_unused", "is_grads_batched"), args, strict=False)) | kwargs
    lanes = ()
    if given.pop("is_grads_batched", False):
        seeds = given["grad_outputs"]
        lanes = tree_leaves(seeds)[0].shape[:1]
        given["grad_outputs"] = tree_map_only(torch.Tensor, lambda x: x.sum(0), seeds)
    return given, [(*lanes, *x.shape) for x in tree_leaves(given["inputs"])]


def _find_shapes(name: str, run: _Run, args: Any, kwargs: Any) -> list[Any]:
    """Has None for what is not a tensor. Empty if only the op itself can tell."""
    if name in _SHAPE_KEEPERS:
        return [args[0].shape] * (2 if name == "_unpack_dual" else 1)
    if name == "_add_batch_dim":
        return [[n for axis, n in enumerate(args[0].shape) if axis != args[1] % args[0].ndim]]
    if name == "_remove_batch_dim":
        shape = list(args[0].shape)
        shape.insert(args[3] % (len(shape) + 1), args[2])
        return [shape]
    unknown = TracingContext.get().fake_mode.shape_env.pending_fresh_unbacked_symbols
    count, results = len(unknown), []
    with contextlib.suppress(RuntimeError), without_transforms(), torch.no_grad():
        results = tree_leaves(run(*tree_map_only(torch.Tensor, _plain, (args, kwargs))))
    # A size that depends on data must have one symbol, which the real run gives it.
    if len(unknown) > count or not any(map(torch.is_tensor, results)):
        del unknown[count:]
        return []
    return [x.shape if torch.is_tensor(x) else None for x in results]


def run_with_symbolic_sizes(target: Any, run: _Run, args: Any, kwargs: Any) -> Any:
    environment = TracingContext.get().fake_mode.shape_env
    has_tensors = any(map(torch.is_tensor, tree_leaves((args, kwargs))))
    shapes: list[Any] = []
    if target is torch.autograd.grad or target is _autograd_grad:
        args, (kwargs, shapes) = (), _unbatch_gradient(args, kwargs)
    elif has_tensors and is_under_transform() and environment.var_to_range:
        shapes = _find_shapes(getattr(target, "__name__", ""), run, args, kwargs)
    if not shapes:
        return run(args, kwargs)
    with environment.suppress_guards():
        results, structure = tree_flatten(run(args, kwargs))
        return tree_unflatten(list(map(_with_shape, results, shapes)), structure)
