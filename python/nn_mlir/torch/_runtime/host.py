"""Calls on the CPU. They run on PyTorch's threads: a second pool would spin against them."""

from dataclasses import dataclass

import torch

from ... import _native
from .._errors import as_check_error
from .._internals import LIBRARY_PATH
from .calls import Call, Entry, Tensors
from .tensors import view_as_tensor

_OPENMP = _native.find_openmp(LIBRARY_PATH)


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
        outputs, device = entry.outputs_of(function), self.device

        def call(inputs: Tensors, stored: Tensors) -> tuple[Tensors, Tensors]:
            arguments = [x.contiguous() for x in stored]
            arguments += (
                type.lay_out(x, device, type.dtype.itemsize)
                for type, x in zip(entry.arguments, inputs, strict=True)
            )
            results = [type.empty(device) for type in outputs]
            # A thread's first question makes PyTorch pass its count on to OpenMP.
            torch.get_num_threads()
            others = as_check_error(
                function._call_at,
                [x.data_ptr() for x in arguments],
                [extent for n in dynamic for extent in arguments[n].shape],
                [x.data_ptr() for x in results],
            )
            return results, list(map(view_as_tensor, others))

        # What a loop stores may have any size.
        dynamic = [n for n, x in enumerate(function.arguments) if None in x.shape]
        return call

    def await_checks(self) -> None:
        """A call on the CPU has made them all when it returns."""
