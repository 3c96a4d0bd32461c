"""Compiles a Python function once for each signature of its arguments."""

from __future__ import annotations

import functools
import os
import threading
import types
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypedDict, TypeVar, Unpack, overload

import optree

from .. import _dlpack
from .._arrays import is_on_gpu
from .._native import type_key
from .._tracing import dtypes, ir, trees
from .._tracing.constants import to_numpy
from .._tracing.entry import Entry, restore_dtypes
from .._tracing.errors import TraceError
from .._tracing.trees import Tree
from ..program import Program
from .donation import pair_donations
from .signatures import (
    ArgumentSet,
    DynamicAxes,
    Input,
    declare_inputs,
    describe_input,
    identifiers,
    name_of,
    read_dynamic_axes,
    signature_of,
)

R = TypeVar("R")
_Runner: TypeAlias = Callable[[list[Any]], Any]

_NUMBERS = (bool, int, float, complex)


class _Options(TypedDict, total=False):
    static_argnums: int | Iterable[int] | None
    static_argnames: str | Iterable[str] | None
    donate_argnums: int | Iterable[int] | None
    donate_argnames: str | Iterable[str] | None
    dynamic_axes: Mapping[Any, DynamicAxes] | None
    target: str
    cudnn: str | None
    threads: int | None
    check_nan: bool
    winograd: bool
    tf32: bool | str
    tune: bool


@dataclass
class _Call:
    """The arguments by position or keyword, with the static ones set apart."""

    static: dict[int | str, Hashable]
    traced: dict[int | str, Tree]

    def apply(self, function: Callable[..., R], traced: Iterable[Tree]) -> R:
        merged = {**self.static, **dict(zip(self.traced, traced, strict=True))}
        count = sum(isinstance(key, int) for key in merged)
        keywords = {key: value for key, value in merged.items() if isinstance(key, str)}
        return function(*(merged[position] for position in range(count)), **keywords)


@dataclass
class _Traced:
    entry: Entry
    structure: optree.PyTreeSpec
    names: dict[int, str]
    # From the position of an argument to that of the result which takes its place.
    donations: dict[int, int]


def _general_type_key(tree: Tree) -> object:
    """As `type_key`, but slower, for any container and the arrays of any library."""
    leaves, structure, dict_keys = trees.flatten_exactly(tree)
    try:
        kinds = [type(x) if type(x) in _NUMBERS else (type(x), x.shape, x.dtype) for x in leaves]
        key = (structure, dict_keys, *kinds)
        hash(key)
    except (AttributeError, TypeError):
        return None
    return key


class JitFunction(Generic[R]):
    """What `jit` returns. Its methods take example arguments, which may be `ArraySpec`s."""

    __module__ = "nn_mlir"

    def __init__(self, function: Callable[..., R], **options: Unpack[_Options]) -> None:
        if not callable(function):
            raise TraceError(f"jit takes a function, but got {function!r:.60}")
        if unknown := options.keys() - _Options.__optional_keys__:
            raise TraceError(f"jit has no option {min(unknown)!r}")
        functools.update_wrapper(self, function, updated=())
        self._function = function
        self._options = options
        self._signature = signature_of(function)
        self._static = ArgumentSet(
            self._signature, options.get("static_argnums", ()), options.get("static_argnames", ())
        )
        self._donated = ArgumentSet(
            self._signature, options.get("donate_argnums", ()), options.get("donate_argnames", ())
        )
        self._dynamic = read_dynamic_axes(self._signature, options.get("dynamic_axes"))
        # Calls whose dynamic extents differ have their own entries in the first, but share a
        # runner through the second.
        self._by_call: dict[object, tuple[optree.PyTreeSpec, _Runner]] = {}
        self._by_inputs: dict[object, _Runner] = {}
        self._lock = threading.RLock()

    def __get__(self, instance: object, owner: type | None = None) -> Callable[..., R]:
        return self if instance is None else types.MethodType(self, instance)

    def __deepcopy__(self, memo: object) -> JitFunction[R]:
        """Like a function, it is shared by the copies of an object that holds it."""
        return self

    def __call__(self, /, *args: object, **kwargs: object) -> R:
        if ir.thread.trace:
            return self._inline(self._split(args, kwargs))
        form: object = None
        pytree: Tree = args
        if kwargs or self._static:
            call = self._split(args, kwargs)
            pytree = tuple(call.traced.values())
            static = tuple(call.static.values())
            form = (tuple(call.traced), tuple(call.static), static, trees.static_cache_key(static))
        kinds = type_key(pytree) or _general_type_key(pytree)
        known = self._by_call.get((form, kinds))
        if known is None:
            _, structure, dict_keys = trees.flatten_exactly(pytree)
            known = structure, self._runner(self._split(args, kwargs), (form, structure, dict_keys))
            if kinds is not None:
                self._by_call[form, kinds] = known
        # Far quicker than discovering the structure again.
        structure, runner = known
        result: R = runner(structure.flatten_up_to(pytree))
        return result

    def trace(self, /, *args: object, **kwargs: object) -> Program:
        """The program for these arguments.

        Its function `main` takes and returns the leaves of the arguments and results, in order. A
        result that takes the place of a donated argument has that argument's `nn.name`.
        """
        return self._program("main", self._split(args, kwargs))

    def mlir(self, /, *args: object, **kwargs: object) -> str:
        """The text of `trace(...)`, which the command-line tools and `load` can read."""
        return self.trace(*args, **kwargs).text()

    def export(self, path: str | os.PathLike[str], /, *args: object, **kwargs: object) -> None:
        """Writes the C library `path`, named libNAME.so or libNAME.a, and NAME.h beside it.

        Its one function is that of `trace(...)`, under the name of the Python function.
        """
        name = identifiers([getattr(self._function, "__name__", "main")])[0]
        self._program(name, self._split(args, kwargs)).export(path, **self._target_options())

    def _target_options(self) -> dict[str, Any]:
        names = ("target", "cudnn", "tf32", "tune")
        return {name: value for name, value in self._options.items() if name in names}

    def _program(self, name: str, call: _Call) -> Program:
        traced = self._trace(call, self._inputs(call))
        updated = {result: traced.names[source] for source, result in traced.donations.items()}
        return traced.entry.program(name, traced.names, updated)

    def _split(self, args: Sequence[object], kwargs: Mapping[str, object]) -> _Call:
        call = _Call({}, {})
        given: list[tuple[int | str, object]] = [*enumerate(args), *kwargs.items()]
        for key, value in given:
            if key not in self._static:
                call.traced[key] = value
                continue
            try:
                hash(value)
            except TypeError:
                name = name_of(self._signature, key)
                raise TraceError(
                    f"static argument {name} must be hashable: {value!r:.60}"
                ) from None
            call.static[key] = value
        return call

    def _inline(self, call: _Call) -> R:
        output = call.apply(self._function, trees.lift_tree(list(call.traced.values())))
        result: R = trees.lift_tree(output)
        return result

    def _inputs(self, call: _Call) -> tuple[Input, ...]:
        inputs = []
        for key, argument in call.traced.items():
            axes = self._dynamic.get(key, ())
            leaves, structure = trees.flatten(argument)
            names = trees.leaf_names(structure, name_of(self._signature, key))
            inputs += [describe_input(*each, axes) for each in zip(leaves, names, strict=True)]
        return tuple(inputs)

    def _trace(self, call: _Call, inputs: Sequence[Input]) -> _Traced:
        with ir.tracing(ir.Trace()):
            parameters = declare_inputs(inputs)
            _, structure = trees.flatten(tuple(call.traced.values()))
            output = call.apply(self._function, trees.unflatten(structure, parameters))
            results, result_structure = trees.lift_leaves(output)
            entry = Entry.close([x._value() for x in parameters], results)
        is_donated = [key in self._donated for key in call.traced]
        donations = pair_donations(structure, parameters, is_donated, result_structure, results)
        return _Traced(entry, result_structure, identifiers(x.name for x in inputs), donations)

    def _runner(self, call: _Call, form: object) -> _Runner:
        inputs = self._inputs(call)
        with self._lock:
            if (form, inputs) not in self._by_inputs:
                self._by_inputs[form, inputs] = self._compile(self._trace(call, inputs), inputs)
            return self._by_inputs[form, inputs]

    def _compile(self, traced: _Traced, inputs: Sequence[Input]) -> _Runner:
        text, constants = traced.entry.text(parameter_names=traced.names)
        function = Program(text, "<traced>").compile(
            **self._target_options(),
            threads=self._options.get("threads"),
            donate=traced.donations,
            check_nan=self._options.get("check_nan", False),
            winograd=self._options.get("winograd", False),
        )
        unflatten, result_dtypes = traced.structure.unflatten, traced.entry.result_dtypes
        if function.target == "cpu" and all(
            dtype.kind not in "uc" for dtype in (*result_dtypes, *(x.dtype for x in inputs))
        ):
            return lambda leaves: unflatten(function(*leaves, *constants))

        def run(leaves: list[Any]) -> Tree:
            # The runtime binds uint8 by itself.
            stored = [
                dtypes.stored(to_numpy(leaf))
                if x.dtype.kind in "uc" and x.dtype.itemsize > 1 and not is_on_gpu(leaf)
                else leaf
                for leaf, x in zip(leaves, inputs, strict=True)
            ]
            results: Sequence[Any]
            if function.target != "cpu" and any(map(is_on_gpu, leaves)):
                if any(map(dtypes.is_complex, result_dtypes)):
                    raise TraceError(
                        "a complex result cannot be another library's GPU array; "
                        "return its real and imag"
                    )
                results = _dlpack.call(function, [*stored, *constants], result_dtypes)
            else:
                results = function(*stored, *constants)
            return unflatten(restore_dtypes(results, result_dtypes))

        return run


@overload
def jit(function: Callable[..., R], /, **options: Unpack[_Options]) -> JitFunction[R]: ...
@overload
def jit(**options: Unpack[_Options]) -> Callable[[Callable[..., R]], JitFunction[R]]: ...
def jit(
    function: Callable[..., R] | None = None, /, **options: Unpack[_Options]
) -> JitFunction[R] | Callable[[Callable[..., R]], JitFunction[R]]:
    """Compiles `function` at its first call with each set of shapes, dtypes and static values.

    Arguments and results are arrays and numbers, in any pytree of lists, tuples and dicts. Inside
    another traced function it is inlined, and only its static arguments matter.

    Args:
        static_argnums, static_argnames: Arguments that stay Python values. They are hashable, and
            each new value is compiled again.
        donate_argnums, donate_argnames: Arguments whose arrays are overwritten with the results of
            the same shapes and dtypes, and returned as those.
        dynamic_axes: From an argument's name or position to the axes of its arrays whose extents
            may change without a new compilation: an axis, several, or a dict from axes to names.
            Axes with one name have one extent.
        target: "cpu" (the default), "cuda" or "cuda-sim".
        cudnn: "auto", "always" or "never", on a CUDA target.
        tf32: Lets a GPU round the factors of f32 products to TF32: True, "conv" or "matmul".
        tune: Has a GPU time the plans of cuDNN and cuBLAS once, and keep to the fastest.
        threads: How many CPU threads a call uses.
        check_nan: Makes a NaN in a result a `RunError` at the line that made it.
        winograd: Runs convolutions on the CPU with fewer products, which round differently.
    """
    if function is None:
        return lambda function: JitFunction(function, **options)
    return JitFunction(function, **options)
