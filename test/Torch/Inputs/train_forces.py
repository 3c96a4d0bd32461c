"""Trains a force field, under torchrun on a structure for each rank, or alone in eager on both."""

import os
import sys

import torch
from torch import distributed, nn

import nn_mlir.torch


class ForceField(nn.Module):
    def __init__(self):
        super().__init__()
        self.pair = nn.Sequential(nn.Linear(8, 16), nn.SiLU(), nn.Linear(16, 1))

    def forward(self, positions):
        positions = positions.detach().requires_grad_()
        source, target = (torch.cdist(positions, positions) < 2).triu(1).nonzero().T
        lengths = (positions[source] - positions[target]).norm(dim=1, keepdim=True)
        energy = self.pair(torch.exp(-4 * (lengths - torch.linspace(0, 2, 8)) ** 2)).sum()
        return energy, -torch.autograd.grad(energy, positions, create_graph=True)[0]


def loss_of(model, positions):
    energy, forces = model(positions)
    return (energy / len(positions) - 1).square() + (forces - positions.sin()).square().mean()


torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
model = run = ForceField()
steps = [[torch.randn(atoms, 3) for atoms in pair] for pair in [(5, 9), (7, 6), (12, 3), (4, 11)]]

rank = int(os.environ.get("RANK", 0))
if "RANK" in os.environ:
    distributed.init_process_group("gloo")
    run = nn.parallel.DistributedDataParallel(nn_mlir.torch.compile(model, strict=True))
    steps = [[structures[rank]] for structures in steps]

optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
for structures in steps:
    optimizer.zero_grad()
    (sum(loss_of(run, x) for x in structures) / len(structures)).backward()
    optimizer.step()

parts = nn_mlir.torch.report().count("compiled")
torch.save(
    {"weights": list(model.state_dict().values()), "parts": parts}, f"{sys.argv[1]}{rank}.pt"
)
if "RANK" in os.environ:
    distributed.destroy_process_group()
