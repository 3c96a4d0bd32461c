"""The limits of this machine, as measured."""

import shutil
import tempfile
from pathlib import Path

from .programs import run_tool
from .timing import median_seconds

_C_TYPES = {"f32": "float", "f64": "double"}


def build_fma_peak(element: str, folder: Path, cpu: str = "native") -> Path:
    """A program that prints one core's GFLOP/s."""
    flags = ["-O2", f"-march={cpu}", "-ffp-contract=fast", f"-DELEMENT={_C_TYPES[element]}"]
    source = Path(__file__).with_name("fma_peak.c")
    run_tool(shutil.which("clang-22") or "cc", *flags, source, "-o", folder / element)
    return folder / element


def flops_of_one_core(element: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return 1e9 * float(run_tool(build_fma_peak(element, Path(folder))).stdout)


def bandwidth() -> float:
    """The bytes a second that all threads read and write in a copy too large for the caches."""
    import torch

    source, copy = torch.ones(2, 1 << 26, dtype=torch.int32)
    copy.copy_(source)
    return 2 * int(source.nbytes) / median_seconds(lambda: copy.copy_(source), 0.2)
