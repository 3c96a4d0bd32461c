"""The PyTorch op `nn_mlir::call`, which stands for a function on `nn_mlir` arrays."""

from __future__ import annotations

import functools
import hashlib
import json
import sys
import uuid
import weakref
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch

from .._arrays import dtype_named
from .._tracing import dtypes, ir, sizes, syntax
from .._tracing.array import Array, tensor_type
from .._tracing.entry import Entry
from .._tracing.errors import TraceError
from .._transforms.derivatives import conjugate_vjp
from .._transforms.signatures import Input, declare_inputs
from ..errors import Error
from ._internals import below_autograd, is_in_torch_dispatch_mode
from ._internals.dynamo import is_tracing_for_backend
from ._internals.transforms import is_under_transform
from ._lowerings.registry import Result, lowering
from ._runtime.autograd import Differentiable
from ._runtime.calls import Target, Tensors
from ._runtime.computation import Computation, Dependencies, Lifetimes, Positions, Source
from ._runtime.targets import device_of, target_for
from ._runtime.tensors import TORCH_DTYPES, TensorType, numpy_dtype
from ._runtime.transformed import call_transformed

# A shape, in which equal strings stand for equal extents, and the name of a dtype.
_Type: TypeAlias = tuple[Sequence[int | str], str]

# The dispatcher cannot carry a Python object, so the op takes a name.
_by_name: weakref.WeakValueDictionary[str, Kernel] = weakref.WeakValueDictionary()
_STORED_FORMAT = 1


def _label(extent: Any) -> int | str:
    text = str(extent)
    return int(text) if text.isdigit() else text


def _extents_by_label(types: Sequence[_Type], shapes: Sequence[Sequence[Any]]) -> dict[Any, Any]:
    pairs = (
        zip(labels, shape, strict=True) for (labels, _), shape in zip(types, shapes, strict=True)
    )
    return {label: x for each in pairs for label, x in each if isinstance(label, str)}


class Kernel:
    """A function on tensors of any shapes, which PyTorch's tracers see as one op."""

    def __init__(self, name: str | None = None) -> None:
        # Another backend may keep a graph on disk, where a name must not gain a new meaning.
        self.name = name or uuid.uuid4().hex
        _by_name[self.name] = self
        self.specialized = functools.cache(self._specialize)
        self.pullback = functools.cache(functools.partial(_Pullback, self))

    def apply(self, arrays: Sequence[Array]) -> list[Array]:
        raise NotImplementedError

    def __call__(self, tensors: Tensors) -> Tensors:
        """In an exported program, the op's name is all that another process needs to run it."""
        if torch.compiler.is_exporting():
            return _call(self._stored(tensors), tensors)  # type: ignore[no-any-return]
        return _dispatch(self.name, tensors)  # type: ignore[no-any-return]

    def _specialize(self, types: tuple[TensorType, ...], target: Target) -> Differentiable:
        _, results, _ = self._trace([(x.shape, numpy_dtype(x.dtype).name) for x in types])
        floats = frozenset(n for n, type in enumerate(types) if type.is_differentiable)
        source = Source.trace(
            self.apply,
            types,
            [TensorType(x.shape, TORCH_DTYPES[x.dtype]) for x in results],
            Dependencies([floats if dtypes.is_float(x.dtype) else frozenset() for x in results]),
            Lifetimes(volatile=tuple(range(len(types)))),
        )
        return Differentiable(Computation.of(source, target))

    def _trace(self, inputs: Sequence[tuple[Any, str]]) -> tuple[list[Array], list[Array], Entry]:
        with ir.tracing(ir.Trace()):
            arrays = declare_inputs(
                Input(tuple(shape), dtype_named(dtype), False, f"tensor {n}")
                for n, (shape, dtype) in enumerate(inputs)
            )
            results = self.apply(arrays)
            return arrays, results, Entry.close([x._value() for x in arrays], results)

    def _signature(self, tensors: Tensors) -> tuple[list[_Type], list[_Type], Entry]:
        """Keeps a symbolic extent that only passes through, as a batch does, and fixes others."""

        def trace(convert: Any) -> tuple[list[_Type], list[_Type], Entry]:
            inputs: list[_Type] = [
                ([*map(convert, x.shape)], numpy_dtype(x.dtype).name) for x in tensors
            ]
            arrays, results, entry = self._trace(inputs)
            labels = {
                y: x for x, y in _extents_by_label(inputs, [x._sizes for x in arrays]).items()
            }
            shapes = [[n if isinstance(n, int) else labels[n] for n in x._sizes] for x in results]
            return inputs, [(s, x.dtype.name) for s, x in zip(shapes, results, strict=True)], entry

        try:
            return trace(_label)
        except (Error, KeyError):
            return trace(int)

    def empty_results(self, tensors: Tensors) -> list[torch.Tensor]:
        inputs, results, _ = self._signature(tensors)
        extents = _extents_by_label(inputs, [x.shape for x in tensors])
        return [
            torch.empty(
                [extents.get(x, x) for x in shape],
                dtype=getattr(torch, dtype),
                device=device_of(tensors),
            )
            for shape, dtype in results
        ]

    def _stored(self, tensors: Tensors) -> str:
        inputs, results, entry = self._signature(tensors)
        text, _ = entry.text(largest_embedded=sys.maxsize)
        return json.dumps(
            {"format": _STORED_FORMAT, "arguments": inputs, "results": results, "mlir": text}
        )


class _Pullback(Kernel):
    def __init__(self, forward: Kernel, given: Positions, wanted: Positions) -> None:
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

    def empty_results(self, tensors: Tensors) -> list[torch.Tensor]:
        return [tensors[n].new_empty(tensors[n].shape) for n in self._wanted]


class _Stored(Kernel):
    """A kernel from an exported program."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        stored = json.loads(name)
        if stored["format"] != _STORED_FORMAT:
            raise TraceError("this layer was exported by a newer nn_mlir")
        self._arguments, self._results = stored["arguments"], stored["results"]
        self._symbol = f"layer_{hashlib.sha256(name.encode()).hexdigest()[:16]}"
        private = f'sym_name = "{self._symbol}", sym_visibility = "private"'
        self._text = stored["mlir"].replace('sym_name = "main"', private)

    def apply(self, arrays: Sequence[Array]) -> list[Array]:
        operands = []
        for x, (shape, dtype) in zip(arrays, self._arguments, strict=True):
            fixed = [n if isinstance(n, int) else m for n, m in zip(shape, x._sizes, strict=False)]
            if (x.dtype.name, x.ndim) != (dtype, len(shape)) or not sizes.may_equal_shapes(
                x._sizes, tuple(fixed)
            ):
                raise TraceError(
                    f"the layer was exported for {dtype}{shape}, but is given {x._describe()}"
                )
            value, type = x._value(), tensor_type(shape, x.dtype)
            operands.append(
                value if value.type == type else ir.emit_one("tensor.cast", [value], type)
            )
        ir.current_trace().functions[self._symbol] = self._text
        types = [tensor_type(shape, dtype_named(dtype)) for shape, dtype in self._results]
        callee = {"callee": syntax.symbol(self._symbol)}
        values = ir.emit("func.call", operands, types, attributes=callee)
        extents = _extents_by_label(self._arguments, [x._sizes for x in arrays])
        results = []
        for value, (shape, dtype) in zip(values, self._results, strict=True):
            wanted = tuple(extents.get(x, x) for x in shape)
            if value.type != (type := tensor_type(wanted, dtype_named(dtype))):
                value = ir.emit_one("tensor.cast", [value], type)
            results.append(Array(value, wanted, dtype_named(dtype), False))
        return results


_load = functools.lru_cache(maxsize=256)(_Stored)


def _named(name: str) -> Kernel:
    if kernel := _by_name.get(name):
        return kernel
    if not name.startswith("{"):
        raise TraceError("this graph names an nn_mlir function that is gone; trace it again")
    return _load(name)


def _compiled(name: str, tensors: Tensors) -> Differentiable:
    types = tuple(map(TensorType.of, tensors))
    return _named(name).specialized(types, target_for(device_of(tensors)))


@torch.compiler.disable
def _run(name: str, tensors: Tensors) -> list[torch.Tensor]:
    dense = [x.detach().contiguous() for x in tensors]
    return list(_compiled(name, dense)(*dense))


@torch.compiler.disable
def _dispatch(name: str, tensors: Tensors) -> list[torch.Tensor]:
    """The op, with all its derivatives and maps."""
    if is_under_transform() and is_tracing_for_backend():
        return _stand_in_results(_named(name), tensors)
    are_plain = all(type(x) in (torch.Tensor, torch.nn.Parameter) for x in tensors)
    if are_plain and not is_in_torch_dispatch_mode():
        return list(call_transformed(_compiled(name, tensors), tensors))
    if is_under_transform():
        raise TraceError("only nn_mlir's backend can trace an nn_mlir function under torch.func")
    return list(_Traced.apply(_named(name), *tensors))


_library = torch.library.Library("nn_mlir", "DEF")
_library.define("call(str name, Tensor[] tensors) -> Tensor[]", tags=[torch.Tag.pt2_compliant_tag])
_library.impl("call", _run, "CompositeExplicitAutograd")
_library.impl("call", _dispatch, "Autograd")
_library.impl("call", _dispatch, "FuncTorchDynamicLayerFrontMode")
_call = torch.ops.nn_mlir.call.default
torch.library.register_fake(_call, lambda name, tensors: _named(name).empty_results(tensors))


@lowering(_call)
def _inline(out: Sequence[Result], name: str, arrays: Sequence[Array]) -> Sequence[Array]:
    return _named(name).apply(arrays)


class _Traced(torch.autograd.Function):
    """A call while PyTorch traces. This backend inlines it, and others call its pullback."""

    is_inlined_by_nn_mlir = True

    @staticmethod
    def forward(ctx: Any, kernel: Kernel, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.kernel = kernel
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        with below_autograd():
            return tuple(_call(kernel.name, tensors))

    @staticmethod
    @torch.compiler.disable
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        tensors = ctx.saved_tensors
        given = tuple(n for n, x in enumerate(cotangents) if x is not None)
        wanted = tuple(n for n in range(len(tensors)) if given and ctx.needs_input_grad[n + 1])
        gradients = wanted and ctx.kernel.pullback(given, wanted)(
            [*tensors, *(cotangents[n] for n in given)]
        )
        return None, *map(dict(zip(wanted, gradients, strict=True)).get, range(len(tensors)))


def _stand_in_results(kernel: Kernel, tensors: Tensors) -> list[torch.Tensor]:
    """For Dynamo, which needs only their types, and their batch axes and histories.

    It would take a derivative that has no history for zero, so none may be constant.
    """
    source = torch.as_tensor(sum(x.sum().real for x in tensors)).exp()
    return [x + source.to(x.dtype) for x in kernel.empty_results(tensors)]
