"""Training steps whose losses take derivatives, in plain PyTorch.

`scale` sizes a whole problem, and `more` multiplies only its points, images or molecules.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import grad, jacrev, vmap
from torch.nn import functional

from .torch_steps import critic_loss, dcgan_critic


@dataclass(frozen=True)
class Problem:
    model: nn.Module
    # Steps go round these.
    batches: Sequence[Sequence[Tensor]]
    # Takes the model, and then a batch.
    loss: Callable[..., Tensor]
    # The same in `torch.func`, where people also write it so.
    functional_loss: Callable[..., Tensor] | None = None
    # The tensor of a batch from which the loss makes the variable of its derivatives.
    variable: int | None = 0


def perceptron(sizes: Sequence[int], activation: Callable[[], nn.Module] = nn.Tanh) -> nn.Module:
    layers = [
        part for pair in itertools.pairwise(sizes) for part in (nn.Linear(*pair), activation())
    ]
    return nn.Sequential(*layers[:-1])


def slope(values: Tensor, points: Tensor) -> Tensor:
    return torch.autograd.grad(values.sum(), points, create_graph=True)[0]


def laplacian(values: Tensor, points: Tensor) -> Tensor:
    columns = slope(values, points).unbind(1)
    return torch.stack([slope(x, points)[:, axis] for axis, x in enumerate(columns)]).sum(0)


def scalar(net: nn.Module) -> Callable[[Tensor], Tensor]:
    return lambda point: net(point).sum()


def laplace(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    # Dynamo cannot trace the forward mode in `hessian`.
    return lambda point: jacrev(grad(function))(point).diagonal().sum()


def allen_cahn(scale: int, more: int = 1) -> Problem:
    """A physics-informed network for u_t = u_xx / 10,000 + 5 (u - u^3)."""

    def total(net: nn.Module, start: Tensor, u: Tensor, u_t: Tensor, u_xx: Tensor) -> Tensor:
        residual, x = u_t - 1e-4 * u_xx - 5 * (u - u**3), start[:, :1]
        misfit: Tensor = net(start) - x * x * torch.cos(math.pi * x)
        return (residual**2).mean() + (misfit**2).mean()

    def loss(net: nn.Module, inside: Tensor, start: Tensor) -> Tensor:
        points = inside.clone().requires_grad_()
        u = net(points).squeeze(1)
        first = slope(u, points)
        return total(net, start, u, first[:, 1], slope(first[:, 0], points)[:, 0])

    def functional_loss(net: nn.Module, inside: Tensor, start: Tensor) -> Tensor:
        first = grad(scalar(net))
        u_xx = vmap(grad(lambda point: first(point)[0]))(inside)[:, 0]
        return total(net, start, net(inside).squeeze(1), vmap(first)(inside)[:, 1], u_xx)

    edge = torch.rand(16 * scale * more, 2) * torch.tensor([1.0, 0.0])
    batch = torch.rand(128 * scale * more, 2), edge
    return Problem(perceptron([2, 64, 64, 64, 64, 1]), [batch], loss, functional_loss)


def plate(scale: int, more: int = 1) -> Problem:
    """The biharmonic equation, whose loss needs a fifth derivative."""

    def loss(net: nn.Module, inside: Tensor) -> Tensor:
        points = inside.clone().requires_grad_()
        return ((laplacian(laplacian(net(points), points), points) - 1) ** 2).mean()

    def functional_loss(net: nn.Module, inside: Tensor) -> Tensor:
        residual: Tensor = vmap(laplace(laplace(scalar(net))))(inside) - 1
        return (residual**2).mean()

    batch = [torch.rand(32 * scale * more, 2)]
    return Problem(perceptron([2, 48, 48, 48, 1]), [batch], loss, functional_loss)


def oscillators(scale: int, more: int = 1) -> Problem:
    """The variance of a neural wavefunction's local energy, by a loop over the coordinates."""
    coordinates = max(scale * 3 // 4, 2)

    def loss(net: nn.Module, walkers: Tensor) -> Tensor:
        points = walkers.clone().requires_grad_()
        log_psi = net(points).squeeze(1) - (points**2).sum(1) / 2
        kinetic = laplacian(log_psi, points) + (slope(log_psi, points) ** 2).sum(1)
        return ((walkers**2).sum(1) - kinetic).var() / 4

    def functional_loss(net: nn.Module, walkers: Tensor) -> Tensor:
        def log_psi(point: Tensor) -> Tensor:
            return scalar(net)(point) - (point**2).sum() / 2

        kinetic: Tensor = vmap(laplace(log_psi))(walkers)
        kinetic = kinetic + (vmap(grad(log_psi))(walkers) ** 2).sum(1)
        return ((walkers**2).sum(1) - kinetic).var() / 4

    walkers = torch.randn(16 * scale * more, coordinates)
    return Problem(perceptron([coordinates, 64, 64, 1]), [[walkers]], loss, functional_loss)


def eikonal(scale: int, more: int = 1) -> Problem:
    """A signed distance field, with features sampled from a volume."""
    model = nn.ModuleDict({"decoder": perceptron([11, 64, 64, 1], nn.Softplus)})
    model.volume = nn.Parameter(torch.randn(1, 8, scale, scale, scale) / 10)

    def loss(field: Any, samples: Tensor) -> Tensor:
        points = samples.clone().requires_grad_()
        # Eager's grid_sample has no second derivative on a GPU, so its users write it out.
        cells = (points + 1) / 2 * (scale - 1)
        low = cells.detach().floor().clamp(0, scale - 2).long()
        weights = 1 - (cells - low), cells - low
        features: Tensor | float = 0
        for i, j, k in itertools.product((0, 1), repeat=3):
            corner = field.volume[0, :, low[:, 0] + i, low[:, 1] + j, low[:, 2] + k]
            features = features + corner * weights[i][:, 0] * weights[j][:, 1] * weights[k][:, 2]
        distance = field["decoder"](torch.cat([points, torch.as_tensor(features).T], 1)).squeeze(1)
        steepness = slope(distance, points).norm(dim=1)
        return ((distance - samples.norm(dim=1) + 0.5) ** 2 + (steepness - 1) ** 2 / 10).mean()

    return Problem(model, [[torch.rand(128 * scale * more, 3) * 2 - 1]], loss)


def gradient_penalty(scale: int, more: int = 1) -> Problem:
    real, fake = torch.rand(2, 2 * scale * more, 3, 32, 32) * 2 - 1
    batch = real, fake, torch.rand(2 * scale * more, 1, 1, 1)
    return Problem(dcgan_critic(32, has_norm=False), [batch], critic_loss, variable=2)


def meta_learning(scale: int, more: int = 1) -> Problem:
    """Second-order MAML on sine waves: the loss after three steps of descent."""

    def predict(weights: Sequence[Tensor], x: Tensor) -> Tensor:
        for weight, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            x = torch.tanh(functional.linear(x, weight, bias))
        return functional.linear(x, weights[-2], weights[-1])

    def loss(net: nn.Module, inputs: Tensor, targets: Tensor) -> Tensor:
        misfits = []
        for (known, held), (seen, wanted) in zip(inputs, targets, strict=True):
            weights: Sequence[Tensor] = list(net.parameters())
            for _ in range(3):
                misfit = functional.mse_loss(predict(weights, known), seen)
                slopes = torch.autograd.grad(misfit, weights, create_graph=True)
                weights = [w - g / 100 for w, g in zip(weights, slopes, strict=True)]
            misfits.append(functional.mse_loss(predict(weights, held), wanted))
        return torch.stack(misfits).mean()

    tasks = max(scale // 8, 1)
    inputs = torch.rand(tasks, 2, 20 * more, 1) * 10 - 5
    targets = torch.sin(inputs + torch.rand(tasks, 1, 1, 1) * math.pi)
    return Problem(perceptron([1, 40, 40, 1]), [[inputs, targets]], loss, variable=None)


class MessagePassing(nn.Module):
    """The energy of a set of atoms, from filters on the lengths of their bonds."""

    def __init__(self, width: int = 64, rounds: int = 3, waves: int = 16) -> None:
        super().__init__()
        self.kinds = nn.Embedding(8, width)
        self.filters = nn.ModuleList(
            perceptron([waves, width, width], nn.SiLU) for _ in range(rounds)
        )
        self.updates = nn.ModuleList(perceptron([width] * 3, nn.SiLU) for _ in range(rounds))
        self.energy = perceptron([width, width, 1], nn.SiLU)
        self.frequencies = nn.Parameter(torch.arange(1.0, waves + 1))

    def forward(self, kinds: Tensor, positions: Tensor, bonds: Tensor) -> Tensor:
        senders, receivers = bonds
        lengths = (positions[senders] - positions[receivers]).norm(dim=1, keepdim=True)
        waves = torch.sin(lengths * self.frequencies) / (1 + lengths)
        state = self.kinds(kinds)
        for weigh, update in zip(self.filters, self.updates, strict=True):
            messages = state[senders] * weigh(waves)
            state = state + update(torch.zeros_like(state).index_add(0, receivers, messages))
        total: Tensor = self.energy(state).sum()
        return total


def force_field(scale: int, more: int = 1, sizes: int = 1) -> Problem:
    def loss(net: nn.Module, kinds: Tensor, where: Tensor, bonds: Tensor, forces: Tensor) -> Tensor:
        positions = where.clone().requires_grad_()
        energy = net(kinds, positions, bonds)
        return (energy / len(kinds)) ** 2 + ((slope(energy, positions) + forces) ** 2).mean()

    def molecule(atoms: int) -> tuple[Tensor, ...]:
        positions = torch.rand(atoms, 3) * atoms ** (1 / 3)
        bonds = (torch.cdist(positions, positions) < 1.7).fill_diagonal_(False).nonzero()
        bonds = torch.cat([bonds + atoms * copy for copy in range(more)]).T.contiguous()
        kinds, forces = torch.randint(8, (atoms * more,)), torch.randn(atoms * more, 3)
        return kinds, positions.repeat(more, 1), bonds, forces

    batches = [molecule(8 * scale + 5 * n) for n in range(sizes)]
    return Problem(MessagePassing(), batches, loss, variable=1)


PROBLEMS: dict[str, Callable[[int, int], Problem]] = {
    "allen_cahn": allen_cahn,
    "plate": plate,
    "oscillators": oscillators,
    "eikonal": eikonal,
    "gradient_penalty": gradient_penalty,
    "meta_learning": meta_learning,
    "force_field": force_field,
    "force_field_changing": lambda scale, more: force_field(scale, more, sizes=3),
}


def problem(name: str, reduced: bool, more: int = 1) -> Problem:
    """In the default dtype."""
    torch.manual_seed(0)
    return PROBLEMS[name](2 if reduced else 32, more)
