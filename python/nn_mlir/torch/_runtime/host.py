"""Calls on the CPU. They run on PyTorch's threads: a second pool would spin against them."""

import contextlib
import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import torch

from ... import _native
from ..._profiling import Cost, Kernel, observing
from .._errors import as_check_error
from .._internals import LIBRARY_PATH, empty_on_cpu, is_profiling, profiler_range
from .calls import Call, Entry, Spent, Tensors
from .tensors import TensorType, numpy_dtype

_OPENMP = _native.find_openmp(LIBRARY_PATH)
_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "bfloat": 4, "c": 5, "b": 6}
_UNOBSERVED = contextlib.nullcontext()


class _ProfilerRanges:
    """Shows each kernel of this thread's call in `torch.profiler`."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def begin(self, kernel: Kernel) -> None:
        if threading.get_ident() == self._thread:
            place = kernel.location
            line = f" {Path(place.file).name}:{place.line}" if place else ""
            self._range = profiler_range(f"nn_mlir::{kernel.op or kernel.name}{line}")
            self._range.__enter__()

    def end(self, kernel: Kernel, cost: Cost) -> None:
        if threading.get_ident() == self._thread:
            self._range.__exit__(None, None, None)


def _form(type: TensorType, is_adopted: bool) -> Any:
    dtype = type.dtype
    kind = "bfloat" if dtype == torch.bfloat16 else numpy_dtype(dtype).kind
    allocation = None if is_adopted else (type.shape, type.strides, dtype)
    return type.order or range(len(type.shape)), _DLPACK_CODES[kind], 8 * dtype.itemsize, allocation


def _on_pytorchs_threads(make: Callable[[], _native.Function]) -> _native.Function:
    function = make()
    function._set_parallel_for(_OPENMP)
    return function


@dataclass(frozen=True)
class Host:
    name: ClassVar[str] = "cpu"
    winograd: bool = False
    device: torch.device = torch.device("cpu")  # noqa: RUF009

    def compile(self, entry: Entry) -> Call:
        """Without OpenMP, the function has as many threads of its own as PyTorch has now."""
        function = entry.program.compile(
            entry.name,
            threads=torch.get_num_threads(),
            results=entry.results,
            recycle=True,
            frugal=True,
            winograd=self.winograd,
        )
        function._set_parallel_for(_OPENMP)
        if twin := function._profiled_twin:
            function._profiled_twin = functools.cache(lambda: _on_pytorchs_threads(twin))
        outputs, device = entry.outputs_of(function), self.device
        taken = function.arguments[: len(function.arguments) - len(entry.arguments)]
        arguments = [*map(TensorType.declared, taken), *entry.arguments]
        made = map(TensorType.declared, function.results[len(outputs) :])
        # The caller's results of known size get PyTorch's own memory, which it can resize.
        results = [_form(x, x.is_dynamic or n >= len(entry.outputs)) for n, x in enumerate(outputs)]
        run = _native.TensorCall(
            function,
            [_form(x, True) for x in arguments],
            [*results, *(_form(x, True) for x in made)],
            torch.Tensor.__dlpack_c_exchange_api__,
            empty_on_cpu,
            lambda n, x: arguments[n].lay_out(x, device, arguments[n].dtype.itemsize),
        )

        def call(inputs: Tensors, stored: Tensors) -> tuple[Tensors, Tensors]:
            # A thread's first question makes PyTorch pass its count on to OpenMP.
            torch.get_num_threads()
            given = [*stored, *inputs]
            if isinstance(stored, Spent):
                stored.clear()
            with observing(_ProfilerRanges()) if is_profiling() else _UNOBSERVED:
                tensors = as_check_error(run, given)
            return tensors[: len(outputs)], tensors[len(outputs) :]

        return call

    def await_checks(self) -> None:
        """A call on the CPU has made them all when it returns."""
