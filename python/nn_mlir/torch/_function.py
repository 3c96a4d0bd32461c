"""Functions written with `nn_mlir`, as differentiable PyTorch ops."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch

from .._tracing import ir, trees
from .._tracing.array import Array
from .._tracing.conversion import cast
from .._tracing.errors import TraceError
from ._internals import TreeSpec, tree_flatten, tree_unflatten
from ._layer_op import Kernel
from ._nodes import tensors_in
from ._runtime.targets import spans_devices
from ._runtime.tensors import TORCH_DTYPES, why_foreign

_TENSOR = object()
_latest = threading.local()


class _WithoutOuterTensors(torch.overrides.TorchFunctionMode):
    """Refuses a tensor that the user's function closes over: later calls would keep its value."""

    _METADATA = frozenset(("__len__", "device", "dim", "dtype", "ndim", "numel", "shape", "size"))

    def __init__(self) -> None:
        super().__init__()
        # By their ids, the tensors that the function has made itself.
        self._own: dict[int, torch.Tensor] = {}

    def __torch_function__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = op.__self__.__name__ if op.__name__ == "__get__" else op.__name__
        for tensor in () if name in self._METADATA else tensors_in((args, kwargs)):
            if id(tensor) not in self._own:
                raise TraceError(
                    f"an nn_mlir function closes over a tensor of shape {tuple(tensor.shape)}, "
                    "whose changes it would miss; pass it as an argument"
                )
        result = op(*args, **(kwargs or {}))
        self._own.update((id(x), x) for x in tensors_in(result))
        return result


class _Forward(Kernel):
    """The user's function, with all its arguments fixed but the tensors."""

    def __init__(
        self, function: Callable[..., Any], pytree: TreeSpec, leaves: Sequence[Any]
    ) -> None:
        super().__init__()
        self._function, self._pytree, self._leaves = function, pytree, leaves

    def apply(self, arrays: Sequence[Array]) -> list[Array]:
        remaining = iter(arrays)
        leaves = [next(remaining) if leaf is _TENSOR else leaf for leaf in self._leaves]
        args, kwargs = tree_unflatten(leaves, self._pytree)
        with ir.located(None), _WithoutOuterTensors():
            results, self.structure = trees.lift_leaves(self._function(*args, **kwargs))
        for result in results:
            if result.dtype not in TORCH_DTYPES:
                raise TraceError(f"a result for PyTorch cannot hold {result.dtype}")
        return [cast(result, result.dtype) for result in results]


def _fixed(leaf: Any) -> Hashable:
    if isinstance(leaf, torch.Tensor):
        if reason := why_foreign(leaf):
            raise TraceError(f"nn_mlir cannot take this argument: {reason}")
        return _TENSOR
    if isinstance(leaf, torch.SymInt | torch.SymFloat):
        return int(leaf) if isinstance(leaf, torch.SymInt) else float(leaf)
    if not isinstance(leaf, Hashable):
        raise TraceError(f"an argument must be a tensor or hashable, not a {type(leaf).__name__}")
    return leaf


def _outline(pytree: Any) -> Any:
    """A pytree of positions as tuples, which are the containers that Dynamo takes for constants."""
    if pytree is None or isinstance(pytree, int):
        return pytree
    if type(pytree) not in (tuple, list, dict):
        raise TraceError(f"under torch.compile, results cannot come in a {type(pytree).__name__}")
    children = pytree.values() if isinstance(pytree, dict) else pytree
    keys = tuple(pytree) if isinstance(pytree, dict) else ()
    return type(pytree).__name__, keys, tuple(map(_outline, children))


def _fill(outline: Any, results: Sequence[torch.Tensor]) -> Any:
    if not isinstance(outline, tuple):
        return None if outline is None else results[outline]
    kind, keys, children = outline
    filled = [_fill(child, results) for child in children]
    if kind == "dict":
        return dict(zip(keys, filled, strict=True))
    return filled if kind == "list" else tuple(filled)


@torch.compiler.assume_constant_result
def _latest_outline() -> Any:
    """A node of Dynamo's cannot return a dict, so the pytree of a call's results comes this way."""
    return _outline(_latest.structure.unflatten(range(_latest.structure.num_leaves)))


def function(f: Callable[..., Any], /) -> Callable[..., Any]:
    """Returns `f`, a function on `nn_mlir` arrays, as a function on tensors.

    It is differentiable to any order, and `torch.compile` with this backend fuses it with its
    neighbours. Arguments and results may be pytrees of lists, tuples and dicts. Whatever is not a
    tensor stays a Python value, and each new one is compiled again.
    """
    if not callable(f):
        raise TraceError(f"function takes a function, but got {f!r:.60}")
    kernels: dict[Hashable, _Forward] = {}

    @torch.compiler.allow_in_graph
    def flat(*args: Any, **kwargs: Any) -> tuple[torch.Tensor, ...]:
        leaves, pytree = tree_flatten((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        fixed = tuple(map(_fixed, leaves))
        if spans_devices(tensors):
            raise TraceError("the tensors of an nn_mlir function must be on one device")
        key = (pytree, fixed, trees.static_cache_key(fixed))
        kernel = kernels.get(key) or kernels.setdefault(key, _Forward(f, pytree, fixed))
        results = kernel(tensors)
        _latest.structure = kernel.structure
        return tuple(results)

    @torch.compiler.disable
    def untraced(*args: Any, **kwargs: Any) -> Any:
        results = flat(*args, **kwargs)
        return _latest.structure.unflatten(results)

    def op(*args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_dynamo_compiling():
            return untraced(*args, **kwargs)
        results = flat(*args, **kwargs)
        return _fill(_latest_outline(), results)

    op.__name__ = flat.__name__ = getattr(f, "__name__", "function")
    op.__doc__ = f.__doc__
    return op
