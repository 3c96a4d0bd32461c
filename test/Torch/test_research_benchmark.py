"""The race of the research steps, at tiny sizes."""

import importlib
import sys
from pathlib import Path

import pytest
import torch


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    flags = ["--reduced", "--seconds=0.01", "--workloads=eikonal", "--dtypes=f32", "--spellings"]
    monkeypatch.setattr(sys, "argv", ["time_research", *flags])
    return importlib.import_module("benchmarks.cpu.time_research")


@pytest.mark.parametrize("name", ["allen_cahn", "plate", "oscillators"])
def test_both_ways_to_write_a_loss_agree(benchmark, name):
    made = benchmark.problem(name, reduced=True)
    losses = [loss(made.model, *made.batches[0]) for loss in (made.loss, made.functional_loss)]
    torch.testing.assert_close(*losses, rtol=1e-4, atol=0)


def test_gives_the_speedup_over_the_fastest_peer(benchmark, monkeypatch, capsys):
    monkeypatch.setattr(
        benchmark, "seconds_in_turns", lambda *_: {"nn_mlir": 0.002, "eager": 0.005}
    )
    benchmark.main()
    row = [cell.strip() for cell in capsys.readouterr().out.splitlines()[2].split("|")]
    assert row[1:6] == ["`eikonal`", "f32", "2.0", "5.0", "**2.50**"]


def test_refuses_to_time_a_wrong_step(benchmark, monkeypatch):
    monkeypatch.setattr("nn_mlir.torch.compile", lambda loss, **_: lambda *x: 2 * loss(*x))
    with pytest.raises(SystemExit, match="nn_mlir: it disagrees with eager"):
        benchmark.main()
