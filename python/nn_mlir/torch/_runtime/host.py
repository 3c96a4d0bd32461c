"""Calls on the CPU. They run on PyTorch's threads: a second pool would spin against them."""

import contextlib
import functools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from ... import _native
from ..._profiling import Cost, Kernel, observing
from .._errors import as_check_error
from .._internals import LIBRARY_PATH, is_profiling, profiler_range
from .calls import Call, Entry, Tensors
from .tensors import view_as_tensor

_OPENMP = _native.find_openmp(LIBRARY_PATH)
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


def _on_pytorchs_threads(make: Callable[[], _native.Function]) -> _native.Function:
    function = make()
    function._set_parallel_for(_OPENMP)
    return function


@dataclass(frozen=True)
class Host:
    winograd: bool = False
    device: torch.device = torch.device("cpu")  # noqa: RUF009

    def compile(self, entry: Entry) -> Call:
        """Without OpenMP, the function has as many threads of its own as PyTorch has now."""
        function = entry.program.compile(
            entry.name,
            threads=torch.get_num_threads(),
            results=entry.results,
            recycle=True,
            winograd=self.winograd,
        )
        function._set_parallel_for(_OPENMP)
        if twin := function._profiled_twin:
            function._profiled_twin = functools.cache(lambda: _on_pytorchs_threads(twin))
        outputs, device = entry.outputs_of(function), self.device
        taken = function.arguments[: len(function.arguments) - len(entry.arguments)]
        dynamic_stored = [n for n, x in enumerate(taken) if None in x.shape]
        dynamic_outputs = [n for n, type in enumerate(outputs) if type.is_dynamic]
        has_extents = any(type.is_dynamic for type in entry.arguments)

        def call(inputs: Tensors, stored: Tensors) -> tuple[Tensors, Tensors]:
            arguments = [x.contiguous() for x in stored]
            arguments += (
                type.lay_out(x, device, type.dtype.itemsize)
                for type, x in zip(entry.arguments, inputs, strict=True)
            )
            extents = [extent for n in dynamic_stored for extent in stored[n].shape]
            if has_extents:
                extents += entry.extents_of(inputs)
            results: list[Any] = [None if x.is_dynamic else x.empty(device) for x in outputs]
            # A thread's first question makes PyTorch pass its count on to OpenMP.
            torch.get_num_threads()
            with observing(_ProfilerRanges()) if is_profiling() else _UNOBSERVED:
                others = as_check_error(
                    function._call_at,
                    [x.data_ptr() for x in arguments],
                    extents,
                    [0 if x is None else x.data_ptr() for x in results],
                )
            for position, buffer in zip(dynamic_outputs, others, strict=False):
                results[position] = outputs[position].adopt(buffer)
            return results, list(map(view_as_tensor, others[len(dynamic_outputs) :]))

        return call

    def await_checks(self) -> None:
        """A call on the CPU has made them all when it returns."""
