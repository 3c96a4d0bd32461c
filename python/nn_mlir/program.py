"""Programs in the nn dialect: parsing, deriving, compiling and exporting them."""

import functools
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nn_mlir import _native
from nn_mlir._arrays import TARGETS, Array, Parameter, as_numpy
from nn_mlir._native import DeviceArray, Function
from nn_mlir._profiling import observed

__all__ = [
    "DeviceArray",
    "Function",
    "Module",
    "Parameter",
    "Program",
    "Split",
    "available_targets",
    "infer_types",
    "load",
    "release_memory",
    "set_threads",
    "to_device",
]

_T = TypeVar("_T")
_Path = str | os.PathLike[str]

_CUDNN_MODES = {
    "auto": _native.CudnnMode.AUTO,
    "always": _native.CudnnMode.ALWAYS,
    "never": _native.CudnnMode.NEVER,
}
_TF32_MODES = {
    "none": _native.Tf32Mode.NONE,
    "conv": _native.Tf32Mode.CONV,
    "matmul": _native.Tf32Mode.MATMUL,
    "all": _native.Tf32Mode.ALL,
}
_MAX_THREADS = 1024


def _choose(option: str, value: str, choices: Mapping[str, _T]) -> _T:
    if value not in choices:
        raise ValueError(f"{option} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def _read_target(
    target: str, cudnn: str | None, tf32: bool | str = False, tune: bool = False
) -> tuple[_native.Target, _native.CudnnMode, _native.Tf32Mode, bool]:
    for option, is_given in (("cudnn", cudnn is not None), ("tf32", tf32), ("tune", tune)):
        if target == "cpu" and is_given:
            raise ValueError(f"{option} needs the target 'cuda' or 'cuda-sim'")
    if not isinstance(tf32, str):
        tf32 = "all" if tf32 else "none"
    return (
        _choose("target", target, TARGETS),
        _choose("cudnn", "auto" if cudnn is None else cudnn, _CUDNN_MODES),
        _choose("tf32", tf32, _TF32_MODES),
        bool(tune),
    )


def _read_threads(count: int | None) -> int:
    if count is None:
        return 0
    if not 1 <= operator.index(count) <= _MAX_THREADS:
        raise ValueError(f"a count of threads must be from 1 to {_MAX_THREADS}, not {count}")
    return int(count)


def _read_positions(option: str, positions: Iterable[int]) -> list[int]:
    numbers = [operator.index(position) for position in positions]
    if not all(0 <= number < 2**31 for number in numbers):
        raise ValueError(f"{option} must be positions, but is {numbers}")
    return numbers


def _as_dense(array: object) -> Array:
    view = as_numpy(array)
    return np.require(
        view, view.dtype if view.dtype.isnative else view.dtype.newbyteorder(), ["C", "A"]
    )


class Split(NamedTuple):
    """A function in two parts."""

    program: "Program"
    early: str
    """The name of the part that maps the early arguments to the early results and the residuals."""
    late: str
    """The name of the part that takes the residuals, the kept arguments and the late arguments."""
    residual_count: int
    kept_arguments: tuple[int, ...]
    """The positions, in the whole function, of the early arguments that the late part needs."""


class Program:
    """A verified MLIR module, from text or bytecode. Errors in `source` are placed in `name`.

    `resources` gives the elements of each constant that is written `dense_resource<key>`.
    """

    def __init__(
        self,
        source: str | bytes,
        name: str = "<string>",
        resources: Mapping[str, Array] | None = None,
    ) -> None:
        if isinstance(source, str):
            source = source.encode(errors="surrogateescape")
        elif not isinstance(source, bytes):
            raise TypeError(f"a program is a str or bytes, not {type(source).__name__}")
        self.name = name
        blobs = {
            key: _as_dense(x).reshape(-1).view(np.uint8) for key, x in (resources or {}).items()
        }
        self._handle = _native.Program.parse(source, os.fsencode(name), blobs)

    @property
    def functions(self) -> tuple[str, ...]:
        """The names of the public functions."""
        return tuple(self._handle.functions())

    def text(self, *, locations: bool = False) -> str:
        return self._handle.print(bool(locations))

    def __str__(self) -> str:
        return self.text()

    def __reduce__(self) -> tuple[type["Program"], tuple[str, str]]:
        return Program, (self.text(locations=True), self.name)

    def derive(self) -> "Program":
        """Returns the program with its differentiation ops replaced by plain ones."""
        return self._with_handle(self._handle.derive())

    def split(
        self,
        function: str = "main",
        *,
        late_arguments: Iterable[int],
        late_results: Iterable[int],
        volatile_arguments: Iterable[int] = (),
        transient_arguments: Iterable[int] = (),
    ) -> Split:
        """Splits a function into the parts before and after its late arguments are known.

        With cotangents as the late arguments, those are a forward and a backward pass.

        `volatile_arguments` may change in between, so nothing is recomputed from them.
        `transient_arguments` are gone by then, so the residuals hold what is needed of them.
        """
        handle, residual_count, kept = self._handle.split(
            function,
            _read_positions("late_arguments", late_arguments),
            _read_positions("late_results", late_results),
            _read_positions("volatile_arguments", volatile_arguments),
            _read_positions("transient_arguments", transient_arguments),
        )
        names = f"{function}_early", f"{function}_late"
        return Split(self._with_handle(handle), *names, residual_count, tuple(kept))

    def _with_handle(self, handle: _native.Program) -> "Program":
        program = Program.__new__(Program)
        program.name, program._handle = self.name, handle
        return program

    def compile(
        self,
        function: str = "main",
        *,
        target: str = "cpu",
        cudnn: str | None = None,
        threads: int | None = None,
        donate: Mapping[int, int] | None = None,
        check_nan: bool = False,
        results: Iterable[int] | None = None,
        recycle: bool = False,
        frugal: bool = False,
        winograd: bool = False,
        tf32: bool | str = False,
        tune: bool = False,
        remarks: bool = False,
        device: int = 0,
    ) -> Function:
        """Compiles one function into this process.

        `donate` maps the positions of arguments to those of results with the same static type. A
        call overwrites such an argument, and returns that same object as the result.

        With `check_nan`, a NaN in a result is a `RunError` at the op that made it.

        `results` lists the positions of the results to compute, if not all. `donate` counts those.

        With `recycle`, the memory of a large result that is no longer referred to serves a later
        one, which spares the system's work of providing new pages. With `frugal`, the CPU holds a
        large temporary only while it is in use, so that results can take its memory.

        With `winograd`, the CPU runs convolutions with fewer products, which round differently.

        `tf32` lets a GPU round the factors of f32 products to TF32: True, "conv" or "matmul". With
        `tune`, it times the plans of cuDNN and cuBLAS once. With `remarks`, the function's
        `diagnostics` explain the compiler's choices. `device` is the GPU's number.
        """
        pairs = [(operator.index(a), operator.index(r)) for a, r in (donate or {}).items()]
        if not all(0 <= position < 2**31 for pair in pairs for position in pair):
            raise ValueError(f"donate must map positions to positions, but is {donate}")
        wanted = [] if results is None else _read_positions("results", results)
        if results is not None and not wanted:
            raise ValueError("results is empty, so there is nothing to compute")
        compile = functools.partial(
            self._handle.compile,
            function,
            *_read_target(target, cudnn, tf32, tune),
            bool(remarks),
            operator.index(device),
            _read_threads(threads),
            pairs,
            bool(check_nan),
            wanted,
            bool(recycle),
            bool(frugal),
            bool(winograd),
        )
        compiled = compile(False)
        if target == "cpu":
            compiled._profiled_twin = functools.cache(lambda: observed(compile(True)))
        return compiled

    def export(
        self,
        path: _Path,
        functions: Sequence[str] | None = None,
        *,
        target: str = "cpu",
        cudnn: str | None = None,
        cpu: str | None = None,
        chip: str | None = None,
        linker: _Path | None = None,
        tf32: bool | str = False,
        tune: bool = False,
        mlir: _Path | None = None,
    ) -> None:
        """Writes libNAME.so or libNAME.a and the files beside it, as `nn-compile` does.

        `mlir` names a file for the program too: bytecode if it ends in .mlirbc, and else text.
        """
        names = [functions] if isinstance(functions, str) else list(functions or ())
        if functions is not None and not names:
            raise ValueError("functions is empty, so there is nothing to export")
        self._handle.export(
            os.fsencode(path),
            os.fsencode(Path(_native.__file__).with_name("lib")),
            names,
            *_read_target(target, cudnn, tf32, tune),
            cpu or "",
            chip or "",
            os.fsencode(linker or ""),
            os.fsencode(mlir or ""),
        )


class Module:
    """The public functions of a program, as attributes or items. Each compiles on first use.

    A function takes its arguments in order or by their `nn.name`. It returns an array, or a tuple
    of them unless it has exactly one result.
    """

    def __init__(self, program: Program, compile: Callable[[str], Function]) -> None:
        self.program = program
        self._functions = {name: _bind(name, compile) for name in program.functions}

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return self._functions[name]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        functions: dict[str, Callable[..., Any]] = vars(self).get("_functions", {})
        if name not in functions:
            raise AttributeError(f"no function {name!r}; the program has {sorted(functions)}")
        return functions[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._functions]


def _put_in_order(function: Function, given: int, named: dict[str, object]) -> list[object]:
    """Returns the arguments that follow `given` positional ones."""
    rest = function.arguments[given:]
    if unknown := named.keys() - {parameter.name for parameter in rest}:
        raise TypeError(f"@{function.name} has no argument {min(unknown)!r} left to set")
    for parameter in rest:
        if parameter.name not in named:
            raise TypeError(f"{parameter.description} is missing")
    return [named[parameter.name] for parameter in rest]


def _bind(name: str, compile: Callable[[str], Function]) -> Callable[..., Any]:
    get_function = functools.cache(lambda: compile(name))

    def call(*values: object, **named: object) -> Any:
        function = get_function()
        if named:
            values = (*values, *_put_in_order(function, len(values), named))
        results = function(*values)
        return results[0] if len(results) == 1 else results

    call.__name__ = call.__qualname__ = name
    return call


def load(
    path: _Path, *, target: str = "cpu", cudnn: str | None = None, threads: int | None = None
) -> Module:
    """Reads a .mlir file: `load("model.mlir").main(x, w)`."""
    _read_target(target, cudnn)
    _read_threads(threads)
    program = Program(Path(path).read_bytes(), os.fspath(path))
    return Module(
        program, functools.partial(program.compile, target=target, cudnn=cudnn, threads=threads)
    )


def infer_types(
    op: str, operands: Sequence[str], results: Sequence[str] = ("tensor<f32>",)
) -> tuple[str, ...]:
    """Returns the result types of `op : (operands) -> results`, whose operands are %0, %1, ...

    `results` are placeholders, except where the op reads its extents or type from them.
    """
    return _infer_types(op, tuple(operands), tuple(results))


@functools.lru_cache(maxsize=4096)
def _infer_types(op: str, operands: tuple[str, ...], results: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(_native.infer_types(op, operands, results))


def to_device(array: object, target: str) -> DeviceArray | Array:
    """Copies `array` to where `target` computes, so that calls need not move it.

    For "cpu" the copy is a NumPy array that starts on a cache line.
    """
    place = _choose("target", target, TARGETS)
    return _native.copy_to(_as_dense(array), place)


def available_targets() -> tuple[str, ...]:
    """The targets that this build can run on this machine."""
    return tuple(name for name, target in TARGETS.items() if _native.is_available(target))


def release_memory() -> None:
    """Frees the CPU memory that waits to serve later calls."""
    _native.release_memory()


def set_threads(count: int | None) -> None:
    """Sets how many threads run a kernel on the CPU. None means one for each usable processor."""
    _native.set_thread_count(_read_threads(count))
