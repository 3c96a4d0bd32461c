"""How much memory a step takes, counted by the system and so alike for every framework."""

import ctypes
import gc
import re
from collections.abc import Callable
from pathlib import Path

import nn_mlir

_LIBC = ctypes.CDLL(None)
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX = -1, -3, -4


def keep_freed_memory() -> None:
    """nn-mlir recycles its buffers. This spares the peers their page faults too."""
    _LIBC.mallopt(_TRIM_THRESHOLD, 2**31 - 1)
    _LIBC.mallopt(_MMAP_MAX, 0)


def _status(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def peak_bytes(step: Callable[[], object]) -> int:
    """How far three calls of a warm `step` raise the resident set, with all that they keep.

    From here on, the C library gives large blocks back when they are freed. Call this before
    `keep_freed_memory`, which leaves it a heap to serve them from.
    """
    _LIBC.mallopt(_MMAP_THRESHOLD, 16384)
    gc.collect()
    nn_mlir.release_memory()
    _LIBC.malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _status("VmRSS")
    for _ in range(3):
        step()
    return _status("VmHWM") - before
