"""Training steps of published libraries, whose code is not changed."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

Wrap = Callable[[Callable[..., Any]], Callable[..., Any]]
# Structures in a batch, and the least and most atoms in each.
STRUCTURES, ATOMS = 4, (8, 17)


@dataclass
class Training:
    """`step` takes what `batch` makes of a seed, and leaves the gradients in `model`."""

    model: torch.nn.Module
    batch: Callable[[int], Any]
    step: Callable[[Any], object]


def _descend(model: torch.nn.Module, loss: Callable[..., Any], batch: Any) -> Training:
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)

    def step(inputs: Any) -> None:
        optimizer.zero_grad()
        loss(inputs).backward()
        optimizer.step()

    return Training(model, batch, step)


def deepxde_burgers(wrap: Wrap) -> Training:
    """The problem and the sizes are those of DeepXDE's example."""
    os.environ["DDE_BACKEND"] = "pytorch"
    import deepxde as dde

    def residual(points: torch.Tensor, u: torch.Tensor) -> Any:
        u_x, u_t = (dde.grad.jacobian(u, points, j=axis) for axis in range(2))
        return u_t + u * u_x - 0.01 / np.pi * dde.grad.hessian(u, points)

    dde.config.set_random_seed(0)
    domain = dde.geometry.GeometryXTime(
        dde.geometry.Interval(-1, 1), dde.geometry.TimeDomain(0, 0.99)
    )
    conditions = [
        dde.icbc.DirichletBC(domain, lambda _: 0, lambda _, is_on: is_on),
        dde.icbc.IC(domain, lambda points: -np.sin(np.pi * points[:, :1]), lambda _, is_on: is_on),
    ]
    data = dde.data.TimePDE(
        domain, residual, conditions, num_domain=2540, num_boundary=80, num_initial=160
    )
    solver = dde.Model(data, dde.nn.FNN([2, 20, 20, 20, 1], "tanh", "Glorot normal"))
    solver.compile("adam", lr=1e-3, verbose=0)
    train_step = wrap(solver.train_step)
    return Training(solver.net, lambda _: data.train_next_batch(), lambda batch: train_step(*batch))


def _import_e3nn() -> Any:
    import e3nn.o3

    # Dynamo cannot look into TorchScript.
    e3nn.set_optimization_defaults(jit_mode="eager")
    return e3nn


def e3nn_simple_network(wrap: Wrap) -> Training:
    _import_e3nn()
    from e3nn.nn.models.v2106.gate_points_networks import SimpleNetwork

    model = SimpleNetwork(
        "3x0e", "1x0e", max_radius=2.0, num_neighbors=8, num_nodes=12, mul=16, layers=2, lmax=2
    )

    def batch(seed: int) -> dict[str, torch.Tensor]:
        generator = torch.Generator().manual_seed(seed)
        owners = torch.repeat_interleave(torch.randint(*ATOMS, (STRUCTURES,), generator=generator))
        positions, features, forces = torch.rand(3, len(owners), 3, generator=generator).unbind()
        return {"pos": 3 * positions, "x": features - 0.5, "batch": owners, "forces": forces - 0.5}

    def loss(graph: dict[str, torch.Tensor]) -> torch.Tensor:
        positions = graph["pos"].detach().requires_grad_()
        energy = model({**graph, "pos": positions}).sum()
        (slope,) = torch.autograd.grad(energy, positions, create_graph=True)
        return (slope + graph["forces"]).square().mean()

    return _descend(model, wrap(loss), batch)


def mace(wrap: Wrap) -> Training:
    irreps = _import_e3nn().o3.Irreps
    from mace import data, modules, tools

    elements, cutoff = [1, 6, 8], 3.0
    interaction = modules.interaction_classes["RealAgnosticResidualInteractionBlock"]
    model = modules.MACE(
        r_max=cutoff,
        num_bessel=8,
        num_polynomial_cutoff=5,
        max_ell=2,
        interaction_cls=interaction,
        interaction_cls_first=interaction,
        num_interactions=2,
        num_elements=len(elements),
        hidden_irreps=irreps("16x0e+16x1o"),
        MLP_irreps=irreps("16x0e"),
        gate=torch.nn.functional.silu,
        atomic_energies=np.zeros(len(elements)),
        avg_num_neighbors=8,
        atomic_numbers=elements,
        correlation=3,
    )

    def structure(random: np.random.Generator) -> Any:
        count = random.integers(*ATOMS)
        labels = {"energy": random.normal(), "forces": random.normal(size=(count, 3))}
        configuration = data.Configuration(
            atomic_numbers=random.choice(elements, count),
            positions=4.5 * random.random((count, 3)),
            properties=labels,
            property_weights=dict.fromkeys(labels, 1.0),
        )
        table = tools.AtomicNumberTable(elements)
        return data.AtomicData.from_config(configuration, z_table=table, cutoff=cutoff)

    def batch(seed: int) -> Any:
        random = np.random.default_rng(seed)
        structures = [structure(random) for _ in range(STRUCTURES)]
        return tools.torch_geometric.Batch.from_data_list(structures).to_dict()

    def loss(graph: dict[str, torch.Tensor]) -> Any:
        found = model(graph, training=True)
        return sum((found[key] - graph[key]).square().mean() for key in ("energy", "forces"))

    return _descend(model, wrap(loss), batch)


WORKLOADS = {f.__name__: f for f in (deepxde_burgers, e3nn_simple_network, mace)}
