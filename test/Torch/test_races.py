"""The races for a GPU, as far as they run without one: the research steps, at tiny sizes."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.on("cpu")
def test_the_research_steps_compile_whole_and_agree_with_eager():
    flags = ["--heats=research", "--device=cpu", "--reduced", "--seconds=0.01", "--peers"]
    names = ["allen_cahn", "meta_learning", "force_field_changing"]
    command = [sys.executable, "-m", "benchmarks.gpu.races.run", *flags, "--only", *names]
    printed = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    rows = [line.strip("| ").split("|") for line in printed.splitlines() if line.startswith("|")]
    speedups = {row[0].strip(): float(row[-1]) for row in rows[2:]}
    assert list(speedups) == [*names, "Geometric mean"]
    assert min(speedups.values()) > 0
