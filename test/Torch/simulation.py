"""Sends the backend's parts to the simulated device, through the code that serves a GPU.

PyTorch cannot allocate there, so the tensors stay on the CPU, and the stream copies them.
"""

import ctypes
import math

import numpy as np

from nn_mlir.torch._runtime.cuda import Cuda


def _view(address, parameter):
    count = math.prod(parameter.shape) * parameter.dtype.itemsize
    memory = (ctypes.c_char * count).from_address(address) if count else bytearray()
    return np.frombuffer(memory, parameter.dtype).reshape(parameter.shape)


class CopyingStream:
    calls = 0

    def queue(self, function, arguments, results):
        assert all(address % 16 == 0 for address in (*arguments, *results))
        CopyingStream.calls += 1
        computed = function(*map(_view, arguments, function.arguments))
        for address, parameter, array in zip(results, function.results, computed, strict=True):
            _view(address, parameter)[...] = array

    def await_checks(self):
        pass


class Simulated(Cuda):
    def load(self, entry):
        return entry.program.compile(entry.name, target="cuda-sim", results=entry.results)

    def current_stream(self):
        return CopyingStream()
