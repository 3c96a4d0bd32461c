"""Functions written with `nn_mlir`, as differentiable PyTorch ops."""

from __future__ import annotations

import functools
import threading
import uuid
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import torch

from .._tracing import dtypes, ir, trees
from .._tracing.array import Array
from .._tracing.conversion import cast
from .._tracing.errors import TraceError
from .._transforms.derivatives import conjugate_vjp
from .._transforms.signatures import Input, declare_inputs
from ..errors import Error
from ._internals import TreeSpec, is_in_torch_dispatch_mode, tree_flatten, tree_unflatten
from ._internals.dynamo import is_tracing_for_backend
from ._internals.transforms import is_under_transform
from ._lowerings.registry import Result, lowering
from ._nodes import tensors_in
from ._runtime.autograd import Differentiable
from ._runtime.calls import Target
from ._runtime.computation import Computation, Dependencies, Lifetimes, Positions, Source
from ._runtime.targets import device_of, spans_devices, target_for
from ._runtime.tensors import TORCH_DTYPES, TensorType, numpy_dtype, why_foreign
from ._runtime.transformed import call_transformed

# The dispatcher cannot carry a Python object, so its op takes a name.
_by_name: weakref.WeakValueDictionary[str, _Kernel] = weakref.WeakValueDictionary()
_TENSOR = object()
_latest = threading.local()


class _Kernel:
    """A function on tensors of any shapes, which PyTorch's tracers see as one op."""

    def __init__(self) -> None:
        # Another backend may keep a graph on disk, where a name must not gain a new meaning.
        self.name = uuid.uuid4().hex
        _by_name[self.name] = self
        self.specialized = functools.cache(self._specialize)
        self.pullback = functools.cache(functools.partial(_Pullback, self))

    def _specialize(self, types: tuple[TensorType, ...], target: Target) -> Differentiable:
        _, results = self._trace([(type.shape, type.dtype) for type in types])
        floats = frozenset(n for n, type in enumerate(types) if type.is_differentiable)
        source = Source.trace(
            self.apply,
            types,
            [TensorType(x.shape, TORCH_DTYPES[x.dtype]) for x in results],
            Dependencies([floats if dtypes.is_float(x.dtype) else frozenset() for x in results]),
            Lifetimes(volatile=tuple(range(len(types)))),
        )
        return Differentiable(Computation.of(source, target))

    def _trace(self, inputs: Sequence[tuple[Any, torch.dtype]]) -> tuple[list[Array], list[Array]]:
        with ir.tracing(ir.Trace()):
            arrays = declare_inputs(
                Input(tuple(shape), numpy_dtype(dtype), False, "") for shape, dtype in inputs
            )
            return arrays, self.apply(arrays)

    def apply(self, arrays: Sequence[Array]) -> list[Array]:
        raise NotImplementedError

    def empty_results(self, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        raise NotImplementedError


class _Pullback(_Kernel):
    def __init__(self, forward: _Kernel, given: Positions, wanted: Positions) -> None:
        super().__init__()
        self._forward, self._given, self._wanted = forward, given, wanted

    def apply(self, arrays: Sequence[Array]) -> list[Array]:
        """Takes the inputs, and then the cotangents."""
        count = len(arrays) - len(self._given)

        def of_wanted(*chosen: Array) -> list[Array]:
            replaced = dict(zip(self._wanted, chosen, strict=True))
            outputs = self._forward.apply([replaced.get(n, arrays[n]) for n in range(count)])
            return [outputs[position] for position in self._given]

        pullback = conjugate_vjp(of_wanted, *(arrays[n] for n in self._wanted))
        return list(pullback(list(arrays[count:])))

    def empty_results(self, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        return [tensors[n].new_empty(tensors[n].shape) for n in self._wanted]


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


class _Forward(_Kernel):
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

    def empty_results(self, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        """Keeps a symbolic extent that only passes through, as a batch does, and fixes others."""
        try:
            labelled = [([_label(x) for x in tensor.shape], tensor.dtype) for tensor in tensors]
            arrays, results = self._trace(labelled)
            extents = {
                size: extent
                for array, tensor in zip(arrays, tensors, strict=True)
                for size, extent in zip(array._sizes, tensor.shape, strict=True)
            }
            shapes = [[n if isinstance(n, int) else extents[n] for n in x._sizes] for x in results]
        except (Error, KeyError):
            _, results = self._trace([(map(int, x.shape), x.dtype) for x in tensors])
            shapes = [list(x.shape) for x in results]
        return [
            torch.empty(shape, dtype=TORCH_DTYPES[x.dtype], device=device_of(tensors))
            for shape, x in zip(shapes, results, strict=True)
        ]


def _label(extent: Any) -> int | str:
    text = str(extent)
    return int(text) if text.isdigit() else text


@torch.library.custom_op("nn_mlir::call", mutates_args=())
def _call(name: str, tensors: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    types = tuple(TensorType(tuple(x.shape), x.dtype) for x in tensors)
    op = _by_name[name].specialized(types, target_for(device_of(tensors)))
    return list(op(*(x.detach() for x in tensors)))


_call.register_fake(lambda name, tensors: _by_name[name].empty_results(tensors))


@lowering(torch.ops.nn_mlir.call.default)
def _inline(out: Sequence[Result], name: str, arrays: Sequence[Array]) -> Sequence[Array]:
    return _by_name[name].apply(arrays)


class _Traced(torch.autograd.Function):
    """A call while PyTorch traces. This backend inlines it, and others call its pullback."""

    is_inlined_by_nn_mlir = True

    @staticmethod
    def forward(ctx: Any, kernel: _Kernel, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.kernel = kernel
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        return tuple(_call(kernel.name, tensors))

    @staticmethod
    @torch.compiler.disable
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        tensors = ctx.saved_tensors
        given = tuple(n for n, x in enumerate(cotangents) if x is not None)
        wanted = tuple(n for n in range(len(tensors)) if given and ctx.needs_input_grad[n + 1])
        gradients = wanted and _Traced.apply(
            ctx.kernel.pullback(given, wanted), *tensors, *(cotangents[n] for n in given)
        )
        return None, *map(dict(zip(wanted, gradients, strict=True)).get, range(len(tensors)))


def _stand_in_results(kernel: _Kernel, tensors: Sequence[torch.Tensor]) -> Sequence[torch.Tensor]:
    """For Dynamo, which needs only their types, and their batch axes and histories.

    It would take a derivative that has no history for zero, so none may be constant.
    """
    source = torch.as_tensor(sum(x.sum().real for x in tensors)).exp()
    return [x + source.to(x.dtype) for x in kernel.empty_results(tensors)]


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
        are_plain = all(type(x) in (torch.Tensor, torch.nn.Parameter) for x in tensors)
        if is_under_transform() and is_tracing_for_backend():
            results = _stand_in_results(kernel, tensors)
        elif are_plain and not is_in_torch_dispatch_mode():
            op = kernel.specialized(
                tuple(map(TensorType.of, tensors)), target_for(device_of(tensors))
            )
            results = call_transformed(op, tensors)
        elif is_under_transform():
            raise TraceError(
                "only nn_mlir's backend can trace an nn_mlir function under torch.func"
            )
        else:
            results = _Traced.apply(kernel, *tensors)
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
