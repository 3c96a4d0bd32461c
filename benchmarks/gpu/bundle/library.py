"""Calls a library that nn-compile wrote, for any target, with only Python's standard library."""

import ctypes
import math
import struct
from collections.abc import Callable, Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_void_p
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

ABI_VERSION = 1
CHECK_FAILED = 1
# The header's element types, by their letters in the struct module.
ELEMENTS = {"?": 1, "b": 2, "i": 4, "q": 5, "f": 12, "d": 13}
Extents = c_int64 * 16


@dataclass(frozen=True)
class HostTensor:
    format: str
    shape: tuple[int, ...]
    data: bytes

    def values(self) -> list[float]:
        return [value for (value,) in struct.iter_unpack(self.format, self.data)]


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("capacity", c_int64),
        ("element", c_int32),
        ("rank", c_int32),
        ("extents", Extents),
    )


class Parameter(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("element", c_int32),
        ("rank", c_int32),
        ("extents", Extents),
        ("updates", c_int64),
    )


class Function(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("arguments", POINTER(Parameter)),
        ("argument_count", c_int64),
        ("results", POINTER(Parameter)),
        ("result_count", c_int64),
    )


class Description(ctypes.Structure):
    _fields_ = (
        ("abi_version", c_int64),
        ("functions", POINTER(Function)),
        ("function_count", c_int64),
    )


class LibraryError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Call:
    """A function bound to tensors on the target. Each `run` updates any state in place."""

    run: Callable[[], None]
    results: Sequence[Tensor]
    has_state: bool


class Library:
    """A library and one context, whose memory lasts until `close`."""

    def __init__(self, path: Path) -> None:
        self._handle = ctypes.CDLL(str(path.resolve()))
        self._prefix = path.stem.removeprefix("lib") + "_"
        self._symbol("get_error").restype = c_char_p
        describe = self._symbol("describe")
        describe.restype = POINTER(Description)
        description = describe().contents
        if description.abi_version != ABI_VERSION:
            raise OSError(f"{path} has ABI version {description.abi_version}, not {ABI_VERSION}")
        functions = description.functions[: description.function_count]
        self._functions = {function.name.decode(): function for function in functions}
        self._context = c_void_p()
        self._check(self._symbol("create_context")(None, byref(self._context)))

    def _symbol(self, name: str) -> Any:
        return getattr(self._handle, self._prefix + name)

    def _check(self, status: int) -> None:
        if status != 0:
            raise LibraryError(status, self._symbol("get_error")(self._context).decode())

    def _invoke(self, name: str, *arguments: object) -> None:
        self._check(self._symbol(name)(self._context, *arguments))

    def close(self) -> None:
        self._symbol("destroy_context")(self._context)

    def overwrite(self, tensor: Tensor, data: bytes) -> None:
        self._invoke("upload", c_void_p(tensor.data), data, c_int64(len(data)))

    def upload(self, host: HostTensor) -> Tensor:
        data, size = c_void_p(), len(host.data)
        self._invoke("allocate", c_int64(size), byref(data))
        tensor = Tensor(data, size, ELEMENTS[host.format], len(host.shape), Extents(*host.shape))
        self.overwrite(tensor, host.data)
        return tensor

    def download(self, tensor: Tensor) -> HostTensor:
        letter = next(letter for letter, code in ELEMENTS.items() if code == tensor.element)
        shape = tuple(tensor.extents[: tensor.rank])
        buffer = ctypes.create_string_buffer(math.prod(shape) * struct.calcsize(letter))
        self._invoke("download", buffer, c_void_p(tensor.data), c_int64(len(buffer)))
        return HostTensor(letter, shape, buffer.raw)

    def bind(self, name: str, inputs: Sequence[HostTensor]) -> Call:
        function = self._functions[name]
        arguments = [self.upload(host) for host in inputs]
        updates = [result.updates for result in function.results[: function.result_count]]
        # The first call allocates each result that has no data, and later ones reuse it.
        results = [Tensor.from_buffer_copy(arguments[i]) if i >= 0 else Tensor() for i in updates]
        words: list[object] = [name.encode()]
        for tensors in (arguments, results):
            pointers = (POINTER(Tensor) * len(tensors))(*map(ctypes.pointer, tensors))
            words += [pointers, c_int64(len(tensors))]
        return Call(partial(self._invoke, "call", *words), results, max(updates) >= 0)
