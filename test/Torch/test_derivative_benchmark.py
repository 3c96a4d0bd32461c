"""The benchmark against JAX and folx, at tiny sizes. It is here since this suite has the peers."""

import dataclasses
import importlib
import sys
from pathlib import Path

import pytest

pytest.importorskip("folx")
pytestmark = pytest.mark.on("cpu")


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    flags = [
        "--reduced",
        "--seconds=0",
        "--workloads",
        "poisson_3d",
        "hessian_50d",
        "per_sample_cnn",
    ]
    monkeypatch.setattr(sys, "argv", ["time_derivatives", *flags])
    # So that the benchmark's own setting is undone.
    monkeypatch.setenv("NN_NO_CACHE", "1")
    return importlib.import_module("benchmarks.cpu.time_derivatives")


def test_agrees_with_the_peers(benchmark, capsys):
    benchmark.main()
    rows = [line.split("|")[1:-1] for line in capsys.readouterr().out.splitlines()[2:]]
    assert [sum(bool(cell.strip()) for cell in row) for row in rows] == [6, 5, 5]


def test_refuses_to_time_a_wrong_step(benchmark, monkeypatch):
    monkeypatch.setattr(
        benchmark, "OURS", dataclasses.replace(benchmark.OURS, laplacian=lambda f: f)
    )
    with pytest.raises(SystemExit, match="poisson_3d: JAX disagrees"):
        benchmark.main()
