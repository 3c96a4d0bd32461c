"""The benchmark of single kernels, at tiny sizes."""

import dataclasses
import importlib
import os
import sys
from pathlib import Path

import pytest

import nn_mlir as nn

pytest.importorskip("jax")
pytestmark = pytest.mark.on("cpu")


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    monkeypatch.setenv("PATH", str(Path(nn._native.__file__).with_name("bin")), prepend=os.pathsep)
    monkeypatch.setattr(sys, "argv", ["time_kernels", "--reduced", "--seconds=0"])
    return importlib.import_module("benchmarks.cpu.time_kernels")


def test_agrees_with_the_peers(benchmark, capsys):
    benchmark.main()
    names = [line.split("|")[1].strip() for line in capsys.readouterr().out.splitlines() if line]
    assert {*benchmark.list_kernels(reduced=True), "first", "second"} <= set(names)


def test_refuses_to_time_a_wrong_kernel(benchmark):
    wrong = dataclasses.replace(benchmark.kernels.cumsum(5), ours=nn.cumprod)
    with pytest.raises(SystemExit, match="PyTorch disagrees"):
        benchmark.measure("cumsum", wrong, 0)
