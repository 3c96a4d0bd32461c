"""Asks NVIDIA's assembler what a program's kernels need."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ..harness.programs import run_tool


@dataclass(frozen=True)
class Resources:
    kernel: str
    registers: int
    spilled_bytes: int


def find_ptxas() -> str:
    """Looks where the compiler does."""
    for variable in ("CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"):
        if root := os.environ.get(variable):
            return f"{root}/bin/ptxas"
    return shutil.which("ptxas") or "/usr/local/cuda/bin/ptxas"


def compile_to_ptx(source: Path, chip: str, cudnn: str) -> str:
    lowered = run_tool("nn-opt", source, f"--nn-lower-to-nvvm=chip={chip} cudnn={cudnn} format=ptx")
    image = re.search(r'@nn_device_image\("([^"]*)"', lowered.stdout)
    if not image:
        raise SystemExit(f"error: {source} has no kernels")
    # MLIR escapes a backslash by another, and other bytes by two hexadecimal digits.
    text = re.sub(r"\\(\\|..)", lambda m: m[1] if m[1] == "\\" else chr(int(m[1], 16)), image[1])
    return text.rstrip("\0")


def assemble(ptx: Path, chip: str, *flags: str) -> list[Resources]:
    cubin = ptx.with_suffix(".cubin")
    log = run_tool(find_ptxas(), "-v", f"-arch={chip}", *flags, ptx, "-o", cubin).stderr
    kernels = []
    for part in log.split("Compiling entry function '")[1:]:
        registers = re.findall(r"Used (\d+) registers", part)
        spills = re.findall(r"(\d+) bytes spill stores", part)
        if not (registers and spills):
            raise SystemExit(f"error: cannot read this report from ptxas:\n{part}")
        kernels.append(Resources(part.split("'")[0], int(registers[0]), sum(map(int, spills))))
    if len(kernels) != ptx.read_text().count(".entry "):
        raise SystemExit(f"error: ptxas did not report on every kernel of {ptx}:\n{log}")
    return kernels
