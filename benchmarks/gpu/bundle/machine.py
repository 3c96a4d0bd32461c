"""Finds the card, cuDNN and cuBLAS on the machine that runs a bundle."""

import ctypes
import os
import sys
from pathlib import Path


def offer_wheel_libraries() -> None:
    """Lets child processes load the cuDNN and cuBLAS that came with PyTorch."""
    folders = [
        str(library.parent)
        for entry in filter(None, sys.path)
        for place in ("nvidia/*/lib", "torch/lib")
        for name in ("libcudnn.so.9", "libcublas.so.*", "libnvrtc.so.*")
        for library in Path(entry).glob(f"{place}/{name}")
    ]
    searched = filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders])
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(dict.fromkeys(searched))


def describe_card() -> str:
    driver = ctypes.CDLL("libcuda.so.1")
    device, version, name = ctypes.c_int(), ctypes.c_int(), ctypes.create_string_buffer(256)
    status = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDriverGetVersion(ctypes.byref(version))
    )
    if status:
        raise OSError(f"the CUDA driver has no device to offer (error {status})")
    major, minor = divmod(version.value // 10, 100)
    return f"{name.value.decode()}, with a driver for CUDA {major}.{minor}"


def describe_cudnn() -> str:
    version = ctypes.CDLL(os.environ.get("NN_CUDNN_LIBRARY") or "libcudnn.so.9").cudnnGetVersion()
    return f"cuDNN {version // 10000}.{version // 100 % 100}.{version % 100}"
