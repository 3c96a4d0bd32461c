"""Fits the potential to the energies and forces of effective-medium theory, as ASE has it."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from ase import Atoms
from ase.build import bulk
from ase.calculators.emt import EMT
from torch import Tensor
from tqdm import tqdm, trange

import nn_mlir.torch

from .model import Graph, Potential
from .neighbours import ELEMENTS

BATCH = 4
# EMT's lattice constants of copper and gold.
LATTICE_CONSTANTS = 3.59, 4.06


def alloy(rng: np.random.Generator, cells: tuple[int, ...], gold: float) -> Atoms:
    """A cubic crystal with four atoms to a cell, of which the share `gold` is gold."""
    spacing = float(np.interp(gold, (0, 1), LATTICE_CONSTANTS))
    atoms: Atoms = bulk("Cu", "fcc", a=spacing, cubic=True).repeat(cells)
    atoms.symbols = rng.choice(ELEMENTS, len(atoms), p=(1 - gold, gold))
    return atoms


def random_structure(rng: np.random.Generator) -> Atoms:
    """A strained and shaken alloy of 7 to 72 atoms, perhaps with a vacancy."""
    atoms = alloy(rng, tuple(rng.integers((2, 1, 1), (4, 4, 3))), rng.uniform())
    atoms.set_cell(atoms.cell @ (np.eye(3) + rng.normal(0, 0.015, (3, 3))), scale_atoms=True)
    atoms.positions += rng.normal(0, rng.uniform(0.03, 0.18), atoms.positions.shape)
    if rng.uniform() < 0.3:
        del atoms[0]
    return atoms


class Batch(NamedTuple):
    graph: Graph
    # The structure of each atom.
    owners: Tensor
    energies_per_atom: Tensor
    forces: Tensor


def label(structures: list[Atoms]) -> list[Batch]:
    batches = []
    for atoms in tqdm(structures, "labelling"):
        atoms.calc = EMT()
        energy = torch.tensor([atoms.get_potential_energy() / len(atoms)], dtype=torch.float32)
        forces = torch.tensor(atoms.get_forces(), dtype=torch.float32)
        batches.append(Batch(Graph.of(atoms), torch.zeros(len(atoms)).long(), energy, forces))
    return batches


def join(batches: list[Batch]) -> Batch:
    graphs, start = [], 0
    for graph, *_ in batches:
        graphs.append(
            graph._replace(centres=graph.centres + start, neighbours=graph.neighbours + start)
        )
        start += len(graph.positions)
    return Batch(
        Graph(*map(torch.cat, zip(*graphs, strict=True))),
        torch.cat([x.owners + number for number, x in enumerate(batches)]),
        torch.cat([x.energies_per_atom for x in batches]),
        torch.cat([x.forces for x in batches]),
    )


# The forces inside the loss are part of the one program, at any count of atoms and edges.
@nn_mlir.torch.compile
def loss(model: Potential, batch: Batch) -> Tensor:
    graph, zeros = batch.graph, torch.zeros_like(batch.energies_per_atom)
    graph.positions.requires_grad_()
    energies = model(graph, graph.vectors())
    (slope,) = torch.autograd.grad(energies.sum(), graph.positions, create_graph=True)
    counts = zeros.index_add(0, batch.owners, torch.ones_like(energies))
    means = zeros.index_add(0, batch.owners, energies) / counts
    return F.mse_loss(-slope, batch.forces) + F.mse_loss(means, batch.energies_per_atom)


def train(model: Potential, examples: list[Batch], steps: int, rng: np.random.Generator) -> None:
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-2, total_steps=steps)
    for _ in (bar := trange(steps, desc="training")):
        error = loss(model, join([examples[n] for n in rng.integers(len(examples), size=BATCH)]))
        optimizer.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        bar.set_postfix(loss=f"{error.item():.2e}", refresh=False)
