"""Calls on other libraries' device arrays, which cross both ways without a copy."""

import functools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from nn_mlir import _native
from nn_mlir._arrays import TARGETS, count_write, is_on_gpu, lacks_memory, materialize
from nn_mlir._native import DeviceArray, Function

_LEGACY_DEFAULT_STREAM = 1


@functools.cache
def _default_stream(target: str) -> _native.Stream:
    return _native.Stream(TARGETS[target], 0, 0, None)


def _export(value: Any) -> Any:
    """Has the default stream wait for whatever is still making `value`."""
    if getattr(value, "requires_grad", False):
        raise TypeError("a tensor that requires a gradient would lose it; pass tensor.detach()")
    if lacks_memory(value):
        value = materialize(value)
    return value.__dlpack__(stream=_LEGACY_DEFAULT_STREAM, max_version=(1, 0))


def _dense_copy(value: Any) -> Any:
    return value.contiguous().clone() if hasattr(value, "clone") else value.copy()


def borrow(value: Any, is_donated: bool = False) -> tuple[DeviceArray, Any]:
    """A view of `value`, or else of a copy that compiled code can use, and which of the two."""
    if (device := value.__dlpack_device__()[1]) != 0:
        raise TypeError(f"an array is on GPU {device}, but compiled functions run on GPU 0")
    capsule = _export(value)
    # Only DLPack 1.0 says whether an array may change.
    may_write = "versioned" in repr(capsule) and not lacks_memory(value)
    view = _native.view_dlpack(capsule, is_donated) if may_write or not is_donated else None
    if view is None:
        value = _dense_copy(value)
        view = _native.view_dlpack(_export(value), False)
    if view is None:
        raise TypeError(f"a copy of this {type(value).__name__} is still not dense and aligned")
    if is_donated:
        count_write(value)
    return view, value


def _importer(example: Any) -> Any:
    if hasattr(example, "__array_namespace__"):
        return example.__array_namespace__().from_dlpack
    libraries = (
        sys.modules.get(base.__module__.partition(".")[0]) for base in type(example).__mro__
    )
    return next((x.from_dlpack for x in libraries if x and hasattr(x, "from_dlpack")), lambda x: x)


def call(
    function: Function, values: Sequence[Any], result_dtypes: Sequence[np.dtype[Any]]
) -> list[Any]:
    """Gives the results as arrays of the library that the first foreign value is from."""
    arguments, sources, donations = list(values), {}, function.donations
    for position, value in enumerate(values):
        if is_on_gpu(value):
            is_alone = sum(other is value for other in values) == 1
            given = value if is_alone or position not in donations else _dense_copy(value)
            view, source = borrow(given, position in donations)
            arguments[position] = view._as(function.arguments[position].dtype)
            sources[id(arguments[position])] = source
    _default_stream(function.target).synchronize()
    adopt = _importer(next(iter(sources.values())))

    def finish(result: Any, dtype: np.dtype[Any]) -> Any:
        if id(result) in sources:
            return sources[id(result)]
        return adopt(result._as(dtype)) if isinstance(result, DeviceArray) else result

    return list(map(finish, function._call_on_device(*arguments), result_dtypes))
