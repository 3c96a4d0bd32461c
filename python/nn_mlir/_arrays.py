"""Turns what users pass into arrays that compiled code can use.

The extension module takes a contiguous NumPy array of the right type by itself, and calls these
functions for every other value.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nn_mlir import _native
from nn_mlir._native import DeviceArray, Function

MAX_RANK = _native.MAX_RANK

Array = NDArray[Any]

TARGETS = {
    "cpu": _native.Target.CPU,
    "cuda": _native.Target.CUDA,
    "cuda-sim": _native.Target.CUDA_SIM,
}
# DLPack's kDLCUDA, and its kDLExtDev for the simulated device.
_GPU_DEVICE_TYPES = (2, 12)


class Parameter(NamedTuple):
    """An argument or a result of a compiled function."""

    name: str
    """Its `nn.name`, or ""."""
    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    """None is an extent that each call chooses."""
    description: str


def dtype_named(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def is_on_gpu(value: Any) -> bool:
    """Whether `value` is another library's array in a GPU's memory."""
    if isinstance(value, np.ndarray | DeviceArray) or not hasattr(value, "__dlpack_device__"):
        return False
    return value.__dlpack_device__()[0] in _GPU_DEVICE_TYPES


def lacks_memory(value: Any) -> bool:
    """PyTorch may only note that a tensor is negated, conjugated or zero, which DLPack drops."""
    return hasattr(value, "is_neg") and (
        value.is_neg() or value.is_conj() or (not value.data_ptr() and value.numel() > 0)
    )


def materialize(tensor: Any) -> Any:
    return tensor.new_empty(tensor.shape).copy_(tensor)


def count_write(value: Any) -> None:
    """Lets PyTorch's autograd see that a tensor which it may have saved is overwritten."""
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        torch.autograd.graph.increment_version(value)


def as_numpy(value: Any) -> Array:
    """Returns a view of an array of any library, or else what `numpy.asarray` makes of `value`."""
    if isinstance(value, np.ndarray | DeviceArray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    if is_on_gpu(value) and not hasattr(value, "__array__"):
        raise TypeError("it is on a GPU, which only `jit` with that target takes it from")
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        if value.requires_grad:
            raise TypeError("a tensor that requires a gradient would lose it; pass tensor.detach()")
        if lacks_memory(value):
            # No write can reach the tensor through this copy.
            copy = as_numpy(materialize(value))
            copy.flags.writeable = False
            return copy
        if value.dtype == torch.bfloat16:
            # NumPy's DLPack has no such type.
            return as_numpy(value.view(torch.int16)).view(dtype_named("bfloat16"))
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError) as error:
        if not hasattr(value, "__array__"):
            raise TypeError(f"a {type(value).__name__} cannot be read: {error}") from error
    return np.asarray(value)


def _is_literal(value: object) -> bool:
    return isinstance(value, int | float | list | tuple)


def _from_literal(value: object, parameter: Parameter) -> Array:
    """Python's numbers have no width, so they take the parameter's."""
    given = np.asarray(value)
    kinds = {"b": "b", "i": "biu", "u": "biu"}.get(parameter.dtype.kind, "biuf")
    if given.dtype.kind not in kinds and given.size:
        return given
    return np.array(value, parameter.dtype)


def _view(value: object, parameter: Parameter) -> Array:
    """Returns `value` with the parameter's rank and type, in any layout and byte order."""
    subject = f"the array for {parameter.description}"
    try:
        array = _from_literal(value, parameter) if _is_literal(value) else as_numpy(value)
    except (OverflowError, TypeError, ValueError) as error:
        raise TypeError(f"{subject}: {error}") from error
    if array.dtype != parameter.dtype:
        if array.dtype == np.uint8 and parameter.dtype == np.int8:
            array = array.view(np.int8)
        elif array.dtype.kind in "OSU":
            raise TypeError(f"{subject} is a {type(value).__name__}, not an array of numbers")
        elif array.dtype.kind not in "iuf" or array.dtype.newbyteorder() != parameter.dtype:
            raise TypeError(f"{subject} holds {array.dtype}, but must hold {parameter.dtype}")
    if array.ndim != len(parameter.shape):
        raise TypeError(f"{subject} has shape {array.shape}, but must have {parameter.shape}")
    return array


def to_argument(value: object, parameter: Parameter) -> Array:
    array = _view(value, parameter)
    if array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative:
        return array
    return np.array(array, parameter.dtype, order="C")


def _has_identity(value: object) -> bool:
    """Whether writing to the view of `value` changes it."""
    return hasattr(value, "__dlpack__") and not isinstance(value, DeviceArray)


def to_donated(value: object, parameter: Parameter) -> Array | None:
    if not _has_identity(value):
        return None
    view = _view(value, parameter)
    if view.flags.writeable:
        count_write(value)
    return view


def call_on_copies(function: Function, values: Sequence[object]) -> tuple[object, ...]:
    """Calls `function` when a donated value cannot be overwritten where it is.

    A strided one is updated afterwards. One that is read-only, or that shares memory with an
    earlier donated one, is left alone, and its result is a new array.
    """
    arguments = list(values)
    targets: dict[int, Array] = {}
    for position in function.donations:
        value, parameter = values[position], function.arguments[position]
        if isinstance(value, DeviceArray):
            for other, alias in enumerate(arguments):
                if other != position and alias is value and arguments[position] is value:
                    arguments[other] = _native.copy_to(np.asarray(value), TARGETS[value.target])
            continue
        view = _view(value, parameter)
        arguments[position] = np.array(view, parameter.dtype, order="C")
        is_free = not any(np.shares_memory(view, target) for target in targets.values())
        if _has_identity(value) and view.flags.writeable and is_free:
            targets[position] = view

    results: list[object] = list(function(*arguments))
    for position, target in targets.items():
        target[...] = arguments[position]
        count_write(values[position])
        results[function.donations[position]] = values[position]
    return tuple(results)
