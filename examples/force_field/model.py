"""A small message-passing potential in plain PyTorch, after SchNet."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import torch
from ase import Atoms
from torch import Tensor, nn

import nn_mlir.torch

from .neighbours import CUTOFF, ELEMENTS, arrays_of


class Graph(NamedTuple):
    """An edge leads from `centres` to the image of `neighbours` that is moved by `offsets`."""

    positions: Tensor
    species: Tensor
    centres: Tensor
    neighbours: Tensor
    offsets: Tensor

    @staticmethod
    def of(atoms: Atoms) -> "Graph":
        return Graph(*map(torch.from_numpy, arrays_of(atoms)))

    def vectors(self) -> Tensor:
        return self.positions[self.neighbours] + self.offsets - self.positions[self.centres]


def _perceptron(*widths: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(*widths[:2]), nn.SiLU(), nn.Linear(*widths[1:]))


class Potential(nn.Module):
    def __init__(self, width: int = 32, waves: int = 16, layers: int = 2) -> None:
        super().__init__()
        self.register_buffer("frequencies", torch.arange(1, waves + 1) * math.pi / CUTOFF)
        self.embedding = nn.Embedding(len(ELEMENTS), width)
        self.filters = nn.ModuleList(nn.Linear(waves, width, bias=False) for _ in range(layers))
        self.senders = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))
        self.updates = nn.ModuleList(_perceptron(width, width, width) for _ in range(layers))
        self.readout = _perceptron(width, width, 1)

    def forward(self, graph: Graph, vectors: Tensor) -> Tensor:
        """The energy of each atom."""
        distances = vectors.norm(dim=1, keepdim=True)
        # It meets zero with no slope, so an edge may come and go without a jump in the forces.
        envelope = (1 - (distances / CUTOFF) ** 2).clamp(min=0) ** 2
        basis = torch.sin(distances * self.frequencies) * (envelope / distances)
        h = self.embedding(graph.species)
        for filter, sender, update in zip(self.filters, self.senders, self.updates, strict=True):
            messages = sender(h)[graph.neighbours] * filter(basis)
            h = h + update(torch.zeros_like(h).index_add(0, graph.centres, messages))
        return self.readout(h)[:, 0]

    def predict(
        self,
        positions: Tensor,
        species: Tensor,
        centres: Tensor,
        neighbours: Tensor,
        offsets: Tensor,
    ) -> dict[str, Tensor]:
        """The virial is the stress times the volume: the energy's derivative by a strain."""
        graph = Graph(positions.requires_grad_(), species, centres, neighbours, offsets)
        vectors = graph.vectors()
        energy = self(graph, vectors).sum()
        slope, by_edge = torch.autograd.grad(energy, (positions, vectors))
        return {"energy": energy, "forces": -slope, "virial": vectors.T @ by_edge}

    def export(self, library: Path, example: Atoms, **options: Any) -> None:
        """The library takes any count of atoms and edges."""
        atoms, edges = {0: "atoms"}, {0: "edges"}
        axes = dict(zip(Graph._fields, (atoms, atoms, edges, edges, edges), strict=True))
        nn_mlir.torch.export(
            self.predict, library, *Graph.of(example), dynamic_axes=axes, **options
        )
