"""Forces and Hessians from a library, at counts of atoms that the export has not seen."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from ase import Atoms
from ase.calculators.fd import calculate_numerical_stress
from torch.testing import assert_close

import nn_mlir

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT), str(ROOT / "examples")]

from force_field import __main__ as example  # noqa: E402
from force_field.calculator import CompiledPotential  # noqa: E402
from force_field.model import Graph, Potential  # noqa: E402
from force_field.training import alloy  # noqa: E402

from benchmarks.cpu import time_forces  # noqa: E402

pytestmark = pytest.mark.on("cpu")


def crystal(*cells):
    atoms = alloy(np.random.default_rng(0), cells, gold=0.4)
    atoms.rattle(0.1)
    return atoms


def with_hessian(energy):
    def derivatives(positions, *rest):
        def forces(x):
            return -torch.func.grad(energy)(x, *rest)

        return forces(positions), -torch.func.jacfwd(forces)(positions)

    return derivatives


def test_the_examples_potential(export):
    model = Potential().double()

    def graph(atoms):
        return [x.double() if x.is_floating_point() else x for x in Graph.of(atoms)]

    f = with_hessian(lambda *x: model(Graph(*x), Graph(*x).vectors()).sum())
    library = export(f, *graph(crystal(2, 1, 1)), dynamic_axes=dict.fromkeys(range(5), 0))
    for atoms in (crystal(1, 1, 1), crystal(5, 1, 1)[1:], Atoms("Au")):
        assert_close(library(*graph(atoms)), [*f(*graph(atoms))])


def test_the_edges_run_in_blocks_both_ways(tmp_path):
    Potential().export(tmp_path / "libp.so", crystal(2, 1, 1), mlir=tmp_path / "p.mlirbc")
    program = nn_mlir.Program((tmp_path / "p.mlirbc").read_bytes())
    remarks = [x.message for x in program.compile("predict", remarks=True).diagnostics]
    chains = [x for x in remarks if "starts a chain" in x]
    assert any(x.startswith("nn.sum") for x in chains)
    assert any(x.startswith("the derivative of") for x in chains)


def test_an_e3nn_network(export):
    import e3nn

    e3nn.set_optimization_defaults(jit_mode="eager")
    from e3nn.nn.models.v2106.gate_points_networks import NetworkForAGraphWithAttributes

    net = NetworkForAGraphWithAttributes(
        "2x0e", "1x0e", "1x0e", "1x0e", 2.0, 4, 6, mul=2, layers=1, lmax=1, pool_nodes=False
    )

    # At first it ignores the edges.
    for weight in net.parameters():
        torch.nn.init.normal_(weight)

    def energy(pos, x, edge_index):
        ones = {"node_attr": x.new_ones(len(x), 1), "edge_attr": x.new_ones(edge_index.shape[1], 1)}
        return net({"pos": pos, "x": x, "edge_index": edge_index, **ones}).sum()

    def graph(count):
        pos = torch.randn(count, 3)
        distances = torch.cdist(pos, pos)
        return pos, torch.randn(count, 2), ((distances > 0.3) & (distances < 2)).nonzero().T

    # Its radial basis is an autograd.Function, which torch.func does not take.
    def f(pos, *rest):
        (slope,) = torch.autograd.grad(energy(pos.requires_grad_(), *rest), pos)
        return -slope, torch.autograd.functional.hessian(lambda x: energy(x, *rest), pos)

    library = export(f, *graph(6), dynamic_axes={0: 0, 1: 0, 2: 1})
    for arguments in (graph(4), graph(11)):
        for found, wanted in zip(library(*arguments), f(*arguments), strict=True):
            assert found.dist(wanted) < 1e-5 * wanted.norm()


def test_the_example_learns_and_conserves_energy(tmp_path, monkeypatch, capsys):
    flags = ["--structures=40", "--steps=400", "--md-steps=1000", "--cc=clang-22"]
    monkeypatch.setattr(sys, "argv", ["force_field", *flags, f"--output={tmp_path}"])
    example.main()
    output = capsys.readouterr().out
    assert float(re.search(r"([\d.]+)% of", output)[1]) < 25
    drift, fluctuation = map(float, re.search(r"drift (\S+), fluctuation (\S+)", output).groups())
    assert abs(drift) < 3 * fluctuation < 100
    assert (tmp_path / "force_field.png").read_bytes().startswith(b"\x89PNG")
    loaded = subprocess.run(["ldd", tmp_path / "md"], capture_output=True, text=True).stdout
    assert "libpotential" in loaded
    assert not re.search("lib(torch|python|LLVM|MLIR)", loaded)

    atoms = crystal(2, 1, 1)
    atoms.calc = CompiledPotential(tmp_path / "libpotential.so")
    atoms.set_cell(atoms.cell @ [[1.03, 0.04, 0], [0, 1, 0], [0.02, 0, 0.98]], scale_atoms=True)
    assert_close(atoms.get_stress(), calculate_numerical_stress(atoms, 2e-3), atol=2e-4, rtol=0)
    assert not atoms.calc.get_forces(Atoms("Cu")).any()
    with pytest.raises(ValueError, match="not Fe"):
        atoms.calc.get_forces(Atoms("Fe"))


def test_the_benchmark_runs(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["time_forces", "--atoms", "7", "--seconds=0.01"])
    monkeypatch.setattr(time_forces, "keep_freed_memory", lambda: None)
    monkeypatch.setattr(time_forces, "peak_bytes", lambda _: 0)
    time_forces.main()
    assert re.search(r"\| 7 +\| +\d+ \|", capsys.readouterr().out)
