"""Sends the backend's parts to the simulated device, through the code that serves a GPU.

PyTorch cannot allocate there, so the tensors stay on the CPU, and the stream copies them.
"""

import ctypes
import math

import numpy as np
import torch

from nn_mlir.torch._runtime.cuda import Cuda


def _view(address, shape, dtype):
    count = math.prod(shape) * np.dtype(dtype).itemsize
    memory = (ctypes.c_char * count).from_address(address) if count else bytearray()
    return np.frombuffer(memory, dtype).reshape(shape)


class CopyingStream:
    calls = 0
    lent = ()

    def queue(self, function, arguments, extents, results):
        assert all(address % 16 == 0 for address in (*arguments, *results))
        CopyingStream.calls += 1
        extents = iter(extents)
        shapes = [
            [next(extents) for _ in x.shape] if None in x.shape else x.shape
            for x in function.arguments
        ]
        computed = function(*map(_view, arguments, shapes, (x.dtype for x in function.arguments)))
        CopyingStream.lent = []
        for address, parameter, array in zip(results, function.results, computed, strict=True):
            if None in parameter.shape:
                assert not address
                CopyingStream.lent.append(array)
            else:
                _view(address, parameter.shape, parameter.dtype)[...] = array
        return [(x.ctypes.data, x.shape) for x in CopyingStream.lent]

    def await_checks(self):
        pass


class Simulated(Cuda):
    def load(self, entry):
        return entry.program.compile(entry.name, target="cuda-sim", results=entry.results)

    def current_stream(self):
        return CopyingStream()

    def view_bytes(self, address, count):
        return torch.from_numpy(_view(address, [count], np.uint8))
