"""Trains a force field for copper and gold, exports it, and runs molecular dynamics from C."""

import argparse
import subprocess
from pathlib import Path

import numpy as np
import torch
from ase import Atoms, units
from matplotlib.figure import Figure
from numpy.typing import NDArray
from tqdm import tqdm

from .calculator import CompiledPotential
from .model import Potential
from .neighbours import CUTOFF, arrays_of
from .training import alloy, label, random_structure, train

Floats = NDArray[np.float64]

FEMTOSECONDS = 2.0
# Half of it goes into the potential energy.
KELVIN_AT_START = 1000.0


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m force_field",
        description=__doc__,
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    parser.add_argument("--structures", type=int, default=400, help="a fifth are held out")
    parser.add_argument("--steps", type=int, default=4000, help="of training")
    parser.add_argument("--md-steps", type=int, default=10000, help="of molecular dynamics")
    parser.add_argument("--seed", type=int, default=0, help="of the weights and the structures")
    parser.add_argument("--output", type=Path, default=Path("potential"), help="a directory")
    parser.add_argument("--cc", default="cc", help="the C compiler")
    options = parser.parse_args()
    if min(options.structures, options.steps, options.md_steps) < 10 or options.seed < 0:
        parser.error("each count must be at least 10, and --seed must not be negative")
    return options


def simulate(program: Path, atoms: Atoms, steps: int, rng: np.random.Generator) -> Floats:
    """Returns the potential and the kinetic energy of each step, for each atom."""
    masses = atoms.get_masses()
    speeds = np.sqrt(units.kB * KELVIN_AT_START / masses)[:, None]
    velocities = rng.normal(size=(len(atoms), 3)) * speeds
    velocities -= np.average(velocities, axis=0, weights=masses)
    start = program.with_name("start.txt")
    np.savetxt(
        start,
        np.column_stack([arrays_of(atoms)[1], masses, atoms.positions, velocities]),
        "%.12g",
        header=f"{steps} {len(atoms)} {FEMTOSECONDS * units.fs} {CUTOFF} {atoms.cell[0, 0]}",
        comments="",
    )
    with start.open() as file, subprocess.Popen(program, stdin=file, stdout=subprocess.PIPE) as md:
        lines = list(tqdm(md.stdout, "dynamics", steps))
    if md.returncode:
        raise SystemExit(md.returncode)
    return np.loadtxt(lines) / len(atoms)


def draw(wanted: Floats, found: Floats, energies: Floats) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplot_mosaic("ab;ac", width_ratios=(2, 3))
    axes["a"].plot(wanted, 1e3 * (found - wanted), ".", markersize=1.5, alpha=0.4)
    axes["a"].set(xlabel="EMT's force (eV/Å)", ylabel="error (meV/Å)", title="Held-out forces")
    time, total = np.arange(len(energies)) * FEMTOSECONDS / 1e3, energies.sum(1)
    for name, values in (*zip(("potential", "kinetic"), energies.T, strict=True), ("total", total)):
        axes["b"].plot(time, 1e3 * values, linewidth=0.7, label=name)
    axes["b"].set(ylabel="meV/atom", title="Dynamics at constant energy")
    axes["b"].legend(ncols=3, fontsize="small", loc=(0.3, 0.6))
    axes["c"].plot(time, 1e6 * (total - total.mean()), linewidth=0.5, color="C2")
    axes["c"].set(xlabel="time (ps)", ylabel="total, less its mean\n(µeV/atom)")
    return figure


def main() -> None:
    options = parse_options()
    output, rng = options.output.resolve(), np.random.default_rng(options.seed)
    output.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(options.seed)

    structures = [random_structure(rng) for _ in range(options.structures)]
    examples, held_out = label(structures), options.structures // 5
    model = Potential()
    train(model, examples[held_out:], options.steps, rng)
    model.export(output / "libpotential.so", structures[0], mlir=output / "potential.mlir")

    # From here on, only the library runs.
    calculator = CompiledPotential(output / "libpotential.so")
    wanted = np.concatenate([x.get_forces().ravel() for x in structures[:held_out]])
    found = np.concatenate([calculator.get_forces(x).ravel() for x in structures[:held_out]])
    error, of_zero = np.abs(found - wanted).mean(), np.abs(wanted).mean()
    print(
        f"held-out forces: mean error {error:.4f} eV/Å, {error / of_zero:.2%} of predicting zero's"
    )

    source = Path(__file__).with_name("md.c")
    flags = ["-O2", "-I.", "-L.", "-lpotential", "-lm", "-Wl,-rpath,$ORIGIN"]
    subprocess.run([options.cc, source.resolve(), "-o", "md", *flags], cwd=output, check=True)
    energies = simulate(output / "md", alloy(rng, (3, 3, 3), gold=0.25), options.md_steps, rng)
    total, progress = 1e6 * energies.sum(1), np.linspace(0, 1, len(energies))
    drift, start = np.polyfit(progress, total, 1)
    fluctuation = np.std(total - start - drift * progress)
    print(f"total energy: drift {drift:.3f}, fluctuation {fluctuation:.3f} µeV/atom")
    draw(wanted, found, energies).savefig(output / "force_field.png")
    print(f"the library and the picture are in {output}")


if __name__ == "__main__":
    main()
