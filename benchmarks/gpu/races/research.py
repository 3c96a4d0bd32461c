"""Training steps whose losses take derivatives, in plain PyTorch."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...workloads.torch_steps import critic_loss, dcgan_critic
from .heats import WARM_STEPS, Step


@dataclass(frozen=True)
class Problem:
    model: nn.Module
    # Steps go round these.
    batches: Sequence[Sequence[Tensor]]
    # Takes the model, and then a batch.
    loss: Callable[..., Tensor]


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


def allen_cahn(scale: int) -> Problem:
    """A physics-informed network for u_t = u_xx / 10,000 + 5 (u - u^3)."""

    def loss(net: nn.Module, inside: Tensor, start: Tensor) -> Tensor:
        points = inside.clone().requires_grad_()
        u = net(points).squeeze(1)
        first = slope(u, points)
        residual = first[:, 1] - 1e-4 * slope(first[:, 0], points)[:, 0] - 5 * (u - u**3)
        x = start[:, :1]
        misfit = net(start) - x * x * torch.cos(math.pi * x)
        return (residual**2).mean() + (misfit**2).mean()

    batch = torch.rand(128 * scale, 2), torch.rand(16 * scale, 2) * torch.tensor([1.0, 0.0])
    return Problem(perceptron([2, 64, 64, 64, 64, 1]), [batch], loss)


def plate(scale: int) -> Problem:
    """The biharmonic equation, whose loss needs a fifth derivative."""

    def loss(net: nn.Module, inside: Tensor) -> Tensor:
        points = inside.clone().requires_grad_()
        return ((laplacian(laplacian(net(points), points), points) - 1) ** 2).mean()

    return Problem(perceptron([2, 48, 48, 48, 1]), [[torch.rand(32 * scale, 2)]], loss)


def oscillators(scale: int) -> Problem:
    """The variance of a neural wavefunction's local energy, by a loop over the coordinates."""
    coordinates = max(scale * 3 // 4, 2)

    def loss(net: nn.Module, walkers: Tensor) -> Tensor:
        points = walkers.clone().requires_grad_()
        log_psi = net(points).squeeze(1) - (points**2).sum(1) / 2
        kinetic = laplacian(log_psi, points) + (slope(log_psi, points) ** 2).sum(1)
        return ((walkers**2).sum(1) - kinetic).var() / 4

    walkers = torch.randn(16 * scale, coordinates)
    return Problem(perceptron([coordinates, 64, 64, 1]), [[walkers]], loss)


def eikonal(scale: int) -> Problem:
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

    return Problem(model, [[torch.rand(128 * scale, 3) * 2 - 1]], loss)


def gradient_penalty(scale: int) -> Problem:
    real, fake = torch.rand(2, 2 * scale, 3, 32, 32) * 2 - 1
    batch = real, fake, torch.rand(2 * scale, 1, 1, 1)
    return Problem(dcgan_critic(32, has_norm=False), [batch], critic_loss)


def meta_learning(scale: int) -> Problem:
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
    inputs = torch.rand(tasks, 2, 20, 1) * 10 - 5
    targets = torch.sin(inputs + torch.rand(tasks, 1, 1, 1) * math.pi)
    return Problem(perceptron([1, 40, 40, 1]), [[inputs, targets]], loss)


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


def force_field(scale: int, sizes: int = 1) -> Problem:
    def loss(net: nn.Module, kinds: Tensor, where: Tensor, bonds: Tensor, forces: Tensor) -> Tensor:
        positions = where.clone().requires_grad_()
        energy = net(kinds, positions, bonds)
        return (energy / len(kinds)) ** 2 + ((slope(energy, positions) + forces) ** 2).mean()

    def molecule(atoms: int) -> tuple[Tensor, ...]:
        positions = torch.rand(atoms, 3) * atoms ** (1 / 3)
        bonds = (torch.cdist(positions, positions) < 1.7).fill_diagonal_(False).nonzero()
        return torch.randint(8, (atoms,)), positions, bonds.T.contiguous(), torch.randn(atoms, 3)

    return Problem(MessagePassing(), [molecule(8 * scale + 5 * n) for n in range(sizes)], loss)


PROBLEMS: dict[str, Callable[[int], Problem]] = {
    "allen_cahn": allen_cahn,
    "plate": plate,
    "oscillators": oscillators,
    "eikonal": eikonal,
    "gradient_penalty": gradient_penalty,
    "meta_learning": meta_learning,
    "force_field": force_field,
    "force_field_changing": lambda scale: force_field(scale, sizes=3),
}


def _flatten(problem: Problem, batch: Sequence[Tensor]) -> Callable[..., Sequence[Tensor]]:
    """Inductor has no double backward, so its users trace the whole step into one graph first."""
    from torch._decomp import core_aten_decompositions
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.nn.utils.stateless import _reparametrize_module

    names = [name for name, _ in problem.model.named_parameters()]

    def whole(weights: Sequence[Tensor], *inputs: Tensor) -> list[Tensor]:
        leaves = [weight.detach().requires_grad_() for weight in weights]
        with _reparametrize_module(problem.model, dict(zip(names, leaves, strict=True))):
            loss = problem.loss(problem.model, *inputs)
        return [loss.detach(), *torch.autograd.grad(loss, leaves, materialize_grads=True)]

    weights = [weight.detach() for weight in problem.model.parameters()]
    for tensor in (*weights, *batch):
        torch._dynamo.mark_static_address(tensor)
    graph = make_fx(whole, core_aten_decompositions())(weights, *batch)
    compiled = torch.compile(graph, mode="reduce-overhead", dynamic=False)

    def run() -> Sequence[Tensor]:
        torch.compiler.cudagraph_mark_step_begin()
        results: Sequence[Tensor] = compiled(weights, *batch)
        return results

    return run


def prepare(name: str, contender: str, reduced: bool, device: str) -> Step:
    """All run with PyTorch's default precision."""
    torch.manual_seed(0)
    problem = PROBLEMS[name](2 if reduced else 32)
    model, loss = problem.model.to(device), problem.loss
    batches = [[x.to(device) for x in batch] for batch in problem.batches]
    weights = list(model.parameters())
    if contender == "inductor":
        steps: Iterator[Step] = itertools.cycle([_flatten(problem, batch) for batch in batches])
    else:
        if contender == "nn_mlir":
            import nn_mlir.torch

            loss = nn_mlir.torch.compile(loss, strict=True)

        def train(batch: Sequence[Tensor]) -> list[Tensor]:
            for weight in weights:
                weight.grad = None
            value = loss(model, *batch)
            value.backward()
            return [value, *(torch.zeros_like(w) if w.grad is None else w.grad for w in weights)]

        steps = itertools.cycle([functools.partial(train, batch) for batch in batches])
    for _ in range(WARM_STEPS * (len(batches) - 1)):
        next(steps)()
    return lambda: next(steps)()
