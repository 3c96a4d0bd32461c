"""Races a force call from C, into the example's exported potential, against PyTorch eager.

Both give the energy, the forces and the virial from the same neighbour list, and take turns.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import torch
from ase import Atoms
from force_field.model import Graph, Potential
from force_field.training import alloy

from ..harness.agreement import PEER_TOLERANCE, judge
from ..harness.memory import keep_freed_memory, peak_bytes
from ..harness.programs import run_tool
from ..harness.timing import median_seconds, table

ROUNDS = 9


def crystal(count: int) -> Atoms:
    """The most nearly cubic block with few vacancies, so that each size has as many neighbours."""
    rng, cells = np.random.default_rng(0), -(-count // 4)
    blocks = [(a, b, -(-cells // (a * b))) for a in range(1, 30) for b in range(a, 30)]
    atoms = alloy(rng, min(blocks, key=lambda x: np.prod(x) * (1 + max(x) / min(x) / 50)), 0.25)
    del atoms[rng.permutation(len(atoms))[count:]]
    atoms.positions += rng.normal(0, 0.1, atoms.positions.shape)
    return atoms


def build_caller(model: Potential, folder: Path) -> Path:
    model.export(folder / "libpotential.a", crystal(32))
    source, flags = Path(__file__).with_suffix(".c"), ["-lstdc++", "-lm", "-pthread"]
    compiler, caller = shutil.which("clang-22") or "cc", folder / "caller"
    run_tool(compiler, "-O2", source, "-I", folder, folder / "libpotential.a", *flags, "-o", caller)
    return caller


def call_from_c(caller: Path, graph: Graph, seconds: float) -> tuple[float, float, torch.Tensor]:
    """Returns the median time of a call, how far the calls raise the resident set, and forces."""
    given, forces = caller.with_name("graph"), caller.with_name("forces")
    given.write_bytes(b"".join(x.detach().numpy().tobytes() for x in graph))
    counts = len(graph.positions), len(graph.centres)
    output = run_tool(caller, *map(str, (*counts, seconds)), given, forces).stdout
    time, memory = map(float, output.split())
    return time, memory, torch.from_numpy(np.fromfile(forces, np.float32)).view(-1, 3)


def race(model: Potential, caller: Path, graph: Graph, seconds: float) -> tuple[float, ...]:
    """Returns the seconds from C and in eager, and the bytes from C."""
    ours, memory, forces = call_from_c(caller, graph, seconds)
    wanted = model.predict(*graph)["forces"]
    if fault := judge([float(forces.dist(wanted))], [float(wanted.norm())], PEER_TOLERANCE):
        raise SystemExit(f"error: the forces disagree with eager's: {fault}")
    return ours, median_seconds(lambda: model.predict(*graph), seconds), memory


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.cpu.time_forces", description=__doc__)
    parser.add_argument("--atoms", type=int, nargs="+", default=[50, 500, 5000])
    parser.add_argument("--seconds", type=float, default=3, help="to time each contender")
    options = parser.parse_args()

    torch.manual_seed(0)
    # Eager then saves nothing for the weights' gradients.
    model = Potential().requires_grad_(False)
    graphs, rows = [Graph.of(crystal(count)) for count in options.atoms], []
    model.predict(*graphs[0])
    peaks = [peak_bytes(lambda x=x: model.predict(*x)) for x in graphs]  # type: ignore[misc]
    keep_freed_memory()
    with tempfile.TemporaryDirectory() as folder:
        caller = build_caller(model, Path(folder))
        # The sizes take turns too, so that a slow spell of the machine does not look like growth.
        rounds = [
            [race(model, caller, graph, options.seconds / ROUNDS) for graph in graphs]
            for _ in range(ROUNDS)
        ]
    for graph, peak, (ours, eager, memory) in zip(graphs, peaks, np.median(rounds, 0), strict=True):
        counts = f"{len(graph.positions):,}", f"{len(graph.centres):,}"
        times = f"{ours * 1e3:.3g}", f"{eager * 1e3:.3g}", f"**{eager / ours:.1f}**"
        rows.append([*counts, *times, f"{memory / 2**20:.1f}", f"{peak / 2**20:.1f}"])
    print(table(["Atoms", "Edges", "From C (ms)", "Eager", "Speedup", "MiB", "Eager's"], rows))


if __name__ == "__main__":
    main()
