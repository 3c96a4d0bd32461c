"""Calls on the CPU. They run on PyTorch's threads: a second pool would spin against them."""

import os
from dataclasses import dataclass

import torch

from .. import _native
from .._tracing.entry import restore_signs
from ._calls import Call, Entry, Tensors
from ._errors import as_check_error
from ._tensors import TensorType, numpy_dtype, view_as_numpy, view_as_tensor

_OPENMP = _native.find_openmp(os.fsencode(torch._C.__file__))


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
        arguments, outputs = entry.arguments, entry.outputs
        dtypes = [numpy_dtype(type.dtype) for type in outputs]

        def call(inputs: Tensors, residuals: Tensors) -> tuple[Tensors, Tensors]:
            given = iter(inputs)
            buffers = [view_as_numpy(x.contiguous()) for x in residuals]
            buffers += [
                x.to_buffer(next(given)) if isinstance(x, TensorType) else x for x in arguments
            ]
            # A thread's first question makes PyTorch pass its count on to OpenMP.
            torch.get_num_threads()
            results = as_check_error(function, *buffers)
            signed = restore_signs(results[: len(outputs)], dtypes)
            return (
                [type.to_tensor(x) for type, x in zip(outputs, signed, strict=True)],
                [view_as_tensor(x) for x in results[len(outputs) :]],
            )

        return call

    def await_checks(self) -> None:
        """A call on the CPU has made them all when it returns."""
