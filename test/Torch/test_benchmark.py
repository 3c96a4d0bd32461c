"""The benchmark of the backend, at tiny sizes."""

import importlib
import sys
from pathlib import Path

import pytest
import torch


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    flags = ["--reduced", "--steps=1", "--peers", "eager", "--workloads", "wgan_gp"]
    monkeypatch.setattr(sys, "argv", ["time_torch", *flags])
    return importlib.import_module("benchmarks.cpu.time_torch")


def test_times_each_contender(benchmark, capsys):
    benchmark.main()
    rows = [line.strip("| ").split("|") for line in capsys.readouterr().out.splitlines()[2:]]
    speedups = {row[0].strip(): float(row[-1]) for row in rows}
    assert len(speedups) == 4
    assert speedups["wgan_gp: nn_mlir, contiguous"] > 0
    assert max(speedup for name, speedup in speedups.items() if "eager" in name) == 1


@pytest.mark.parametrize("flags", [[], ["--autocast"]])
def test_refuses_to_time_a_wrong_step(benchmark, monkeypatch, flags):
    sys.argv += flags
    monkeypatch.setattr(torch, "compile", lambda model, **_: lambda x: 2 * model(x))
    with pytest.raises(SystemExit, match="nn_mlir, contiguous disagrees with eager"):
        benchmark.main()
