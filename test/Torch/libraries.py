"""Calls an exported library through its C interface, knowing only what it says of itself."""

import ctypes
import sys
import weakref
from ctypes import POINTER, byref, c_char_p, c_int64, c_void_p
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).resolve().parents[2]))

from benchmarks.gpu.bundle.library import Description, Tensor

DTYPES = {
    1: torch.bool, 2: torch.int8, 3: torch.int16, 4: torch.int32, 5: torch.int64, 6: torch.uint8,
    10: torch.float16, 11: torch.bfloat16, 12: torch.float32, 13: torch.float64,
}  # fmt: skip


class CallError(Exception):
    pass


class Library:
    def __init__(self, path):
        self._library, self._prefix = ctypes.CDLL(str(path)), path.stem.removeprefix("lib")
        self._find("describe").restype = POINTER(Description)
        self._find("get_error").restype = c_char_p
        function = self._find("describe")().contents.functions[0]
        self.name = function.name.decode()
        self.arguments = [x.name.decode() for x in function.arguments[: function.argument_count]]
        self.results = [x.name.decode() for x in function.results[: function.result_count]]
        self._context = c_void_p()
        assert self._find("create_context")(None, byref(self._context)) == 0
        weakref.finalize(self, self._find("destroy_context"), self._context)

    def _find(self, name):
        return getattr(self._library, f"{self._prefix}_{name}")

    def _run(self, name, *arguments):
        if self._find(name)(self._context, *arguments):
            raise CallError(self._find("get_error")(self._context).decode())

    def _upload(self, x):
        x, data = x.contiguous(), c_void_p()
        self._run("allocate", c_int64(x.nbytes), byref(data))
        self._run("upload", data, c_void_p(x.data_ptr()), c_int64(x.nbytes))
        element = next(n for n, dtype in DTYPES.items() if dtype == x.dtype)
        return Tensor(data, x.nbytes, element, x.ndim, tuple(x.shape))

    def _download(self, result):
        x = torch.empty(result.extents[: result.rank], dtype=DTYPES[result.element])
        self._run("download", c_void_p(x.data_ptr()), c_void_p(result.data), c_int64(x.nbytes))
        return x

    def __call__(self, *tensors):
        results = [Tensor() for _ in self.results]
        self._run(f"call_{self.name}", *map(byref, [*map(self._upload, tensors), *results]))
        return list(map(self._download, results))
