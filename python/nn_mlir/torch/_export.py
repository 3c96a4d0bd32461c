"""Writes a PyTorch function, with its weights and the derivatives that it takes, as a C library."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np
import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node

from .. import _progress
from .._tracing.errors import ShapeError, TraceError
from .._transforms.signatures import (
    ArraySpec,
    DynamicAxes,
    Input,
    describe_input,
    identifiers,
    name_of,
    read_dynamic_axes,
    signature_of,
)
from ..errors import Location
from ._backend import (
    BOOKKEEPING,
    GraphCall,
    erase_idle_nodes,
    export_backend,
    is_bookkeeping,
    why_eager,
)
from ._capture.higher_order import inline_checkpoints
from ._capture.segments import capturing
from ._capture.standalone import Standalone
from ._errors import UnsupportedError, innermost, refusal
from ._internals import keystr, tree_flatten, tree_flatten_with_path, tree_unflatten
from ._internals.dynamo import DynamoError, mark_dynamic, tracing_once
from ._journal import gist
from ._nodes import is_custom_function, run_node, tensors_in
from ._runtime.tensors import numpy_dtype, why_foreign

_Path = str | os.PathLike[str]


class _Options(TypedDict, total=False):
    target: str
    cudnn: str | None
    cpu: str | None
    chip: str | None
    linker: _Path | None
    tf32: bool | str
    tune: bool
    mlir: _Path | None


def _hides_data(leaf: Any) -> bool:
    """Whether storing it in the library would fix what the caller means to pass."""
    members = [] if callable(leaf) else list(getattr(leaf, "__dict__", {}).values())
    return isinstance(leaf, np.ndarray) or bool(tensors_in(members))


def _describe_argument(leaf: torch.Tensor, name: str, axes: DynamicAxes) -> Input:
    if reason := why_foreign(leaf):
        raise TraceError(f"argument {name}: {reason}")
    described = describe_input(ArraySpec(leaf.shape, numpy_dtype(leaf.dtype)), name, axes)
    for axis, (label, extent) in enumerate(zip(described.shape, leaf.shape, strict=True)):
        if not isinstance(label, int) and extent < 2:
            raise ShapeError(
                f"axis {axis} of {name} is dynamic, so its example needs an extent of at least 2"
            )
    return described


def _describe_arguments(
    f: Callable[..., Any],
    examples: Mapping[int | str, Any],
    dynamic_axes: Mapping[Any, DynamicAxes] | None,
) -> list[Input]:
    signature = signature_of(f.forward if isinstance(f, torch.nn.Module) else f)
    dynamic, inputs = read_dynamic_axes(signature, dynamic_axes), []
    for key, example in examples.items():
        for keys, leaf in tree_flatten_with_path(example)[0]:
            name = name_of(signature, key) + keystr(keys)
            if torch.is_tensor(leaf):
                inputs.append(_describe_argument(leaf, name, dynamic.get(key, ())))
            elif _hides_data(leaf):
                raise TraceError(
                    f"argument {name} is a {type(leaf).__name__}; "
                    "pass tensors, alone or in tuples, lists and dicts"
                )
    return inputs


def _with_axes_of(program: ExportedProgram, inputs: Sequence[Input]) -> list[Input]:
    """The axes that `torch.export` has left dynamic."""
    names = set(program.graph_signature.user_inputs)
    values = [x.meta["val"] for x in program.graph.find_nodes(op="placeholder") if x.name in names]
    return [
        dataclasses.replace(x, shape=tuple(n if isinstance(n, int) else str(n) for n in fake.shape))
        for x, fake in zip(inputs, tensors_in(values), strict=True)
    ]


def _named_tensors(value: Any, name: str) -> list[tuple[str, torch.Tensor]]:
    """Dynamo traces this, on what the function returns."""
    if value is None:
        return []
    if isinstance(value, torch.Tensor):
        return [(name, value)]
    if isinstance(value, bool | int | float):
        dtype = torch.float64 if isinstance(value, float) else torch.int64
        return [(name, torch.scalar_tensor(value, dtype=dtype))]
    if isinstance(value, dict):
        items = list(value.items())
    elif isinstance(value, tuple | list):
        items = list(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    else:
        items = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    return [each for key, x in items for each in _named_tensors(x, f"{name}_{key}")]


@torch.compiler.allow_in_graph
def _leave(names: Sequence[str], tensors: Sequence[torch.Tensor]) -> torch.Tensor:
    """Its node lists the results in order, which the outputs of Dynamo's graph do not."""
    return torch.empty(())


def _trace(
    f: Callable[..., Any], examples: Any, tensors: Sequence[torch.Tensor]
) -> tuple[GraphModule, Sequence[Any]]:
    """Returns the graph of `f(*args, **kwargs)`, with `tensors` in the examples' places."""
    leaves, structure = tree_flatten(examples)
    places = [n for n, leaf in enumerate(leaves) if torch.is_tensor(leaf)]

    def call(*arguments: torch.Tensor) -> torch.Tensor:
        filled = list(leaves)
        for place, x in zip(places, arguments, strict=True):
            # With a node of its own, an argument may come to require a gradient at any point.
            filled[place] = x.detach().requires_grad_() if x.requires_grad else x.detach()
        args, kwargs = tree_unflatten(filled, structure)
        results = _named_tensors(f(*args, **kwargs), "")
        return _leave([name for name, _ in results], [x for _, x in results])

    try:
        with tracing_once(call):
            torch.compile(call, backend=export_backend, fullgraph=True, dynamic=False)(*tensors)
    except GraphCall as stopped:
        return stopped.args
    except DynamoError as error:
        stack = getattr(error, "real_stack", None) or ()
        location = innermost([Location(x.filename, x.lineno or 0, 0) for x in stack])
        raise UnsupportedError(f"cannot trace this: {gist(str(error))}", location) from error
    raise UnsupportedError("an export needs torch.compile, which has been turned off")


def _calls_of(module: GraphModule) -> list[Node]:
    inline_checkpoints(module)
    erase_idle_nodes(module.graph)
    calls = [node for node in module.graph.nodes if node.op.startswith("call")]
    for node in calls:
        if not is_custom_function(node) and (
            reason := BOOKKEEPING if is_bookkeeping(node) else why_eager(node)
        ):
            raise refusal(node, reason)
    return calls


def export(
    f: Callable[..., Any] | ExportedProgram,
    path: _Path,
    /,
    *examples: Any,
    dynamic_axes: Mapping[Any, DynamicAxes] | None = None,
    name: str | None = None,
    **options: Unpack[_Options],
) -> None:
    """Writes the C library `path`, named libNAME.so or libNAME.a, and NAME.h beside it.

    Its one function takes the tensors among `examples`, in order, and gives those that `f` returns.
    All else that `f` reaches is stored in it. Nothing runs, so no module's state changes.

    Args:
        f: A function, a module, or a program from `torch.export`, which brings its own examples
            and dynamic axes. It may call `torch.autograd.grad` and `torch.func`.
        dynamic_axes: As for `nn_mlir.jit`.
        name: Of the C function. The default is that of `f`, or "main" if it has none.
        mlir: A file for the program too: bytecode if it ends in .mlirbc, and else text.
        target, cudnn, cpu, chip, linker, tf32, tune: As the flags of `nn-compile`.
    """
    if unknown := options.keys() - _Options.__optional_keys__:
        raise TraceError(f"export has no option {min(unknown)!r}")
    program, keywords = None, dict[Any, Any]()
    if isinstance(f, ExportedProgram):
        program, f = f, f.module()
        if not examples:
            examples, keywords = program.example_inputs or ((), {})
    if not callable(f):
        raise TraceError(f"export takes a function or a module, but got {f!r:.60}")
    inputs = _describe_arguments(f, {**dict(enumerate(examples)), **keywords}, dynamic_axes)
    if program and dynamic_axes is None:
        inputs = _with_axes_of(program, inputs)

    # Copies, since one tensor may be given twice, or be a weight too.
    tensors = [
        x.detach().clone(memory_format=torch.contiguous_format).requires_grad_(x.requires_grad)
        for x in tensors_in((examples, keywords))
    ]
    for tensor, x in zip(tensors, inputs, strict=True):
        mark_dynamic(tensor, [axis for axis, n in enumerate(x.shape) if not isinstance(n, int)])
    module, values = _trace(f, (examples, keywords), tensors)

    *calls, last = _calls_of(module)
    names, results = last.args
    if not results:
        raise TraceError("the function returns no tensor, so there is nothing to export")
    operands = dict(zip(module.graph.find_nodes(op="placeholder"), values, strict=True))
    operands |= {node: run_node(node, {}) for node in module.graph.find_nodes(op="get_attr")}
    with capturing:
        try:
            arguments = list(zip(tensors, inputs, strict=True))
            entry = Standalone(calls, operands, arguments, results).write()
        finally:
            _progress.pause()
    name = identifiers([name or getattr(f, "__name__", "main")])[0]
    # A position is no name: it could be an argument's.
    named = {n: x for n, x in identifiers(names).items() if names[n] and not x.isdigit()}
    entry.program(name, identifiers(x.name for x in inputs), named).export(path, **options)
