"""Training steps as a PyTorch user writes them. Only the model is given to `torch.compile`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from torchvision.models import resnet18


@dataclass(frozen=True)
class Workload:
    model: nn.Module
    batch: tuple[Tensor, ...]
    loss: Callable[..., Tensor]
    """Takes the model, and then the batch."""
    optimizer: Callable[[Iterable[nn.Parameter]], torch.optim.Optimizer]
    variable: int | None = None
    """The tensor of the batch from which a gradient penalty makes its variable."""


def classification(batch: int, side: int) -> Workload:
    return Workload(
        resnet18(),
        (torch.randn(batch, 3, side, side), torch.randint(1000, (batch,))),
        lambda model, images, labels: nn.functional.cross_entropy(model(images), labels),
        lambda parameters: torch.optim.SGD(parameters, lr=0.01, momentum=0.9),
    )


def dcgan_critic(side: int, has_norm: bool) -> nn.Module:
    """Halves the image down to 4x4. A gradient penalty rules out batch norm."""
    layers: list[nn.Module] = []
    channels, width = 3, 64
    while side > 4:
        layers.append(nn.Conv2d(channels, width, 4, stride=2, padding=1))
        if has_norm and channels > 3:
            layers.append(nn.InstanceNorm2d(width, affine=True))
        layers.append(nn.LeakyReLU(0.2))
        channels, width, side = width, 2 * width, side // 2
    return nn.Sequential(*layers, nn.Conv2d(channels, 1, 4), nn.Flatten(0))


def critic_loss(critic: nn.Module, real: Tensor, fake: Tensor, share: Tensor) -> Tensor:
    mixed = torch.lerp(real, fake, share).requires_grad_()
    (slope,) = torch.autograd.grad(critic(mixed).sum(), mixed, create_graph=True)
    penalty = (slope.flatten(1).norm(dim=1) - 1).square().mean()
    loss: Tensor = critic(fake).mean() - critic(real).mean() + 10 * penalty
    return loss


def wgan_gp(batch: int, side: int, has_norm: bool) -> Workload:
    real, fake = torch.rand(2, batch, 3, side, side) * 2 - 1
    return Workload(
        dcgan_critic(side, has_norm),
        (real, fake, torch.rand(batch, 1, 1, 1)),
        critic_loss,
        lambda parameters: torch.optim.Adam(parameters, lr=1e-4, betas=(0.0, 0.9)),
        variable=2,
    )


class LanguageModel(nn.Module):
    """A causal transformer whose embedding is also its last layer."""

    def __init__(self, width: int, layers: int, words: int, is_checkpointed: bool) -> None:
        super().__init__()
        self.embedding, self.is_checkpointed = nn.Embedding(words, width), is_checkpointed
        self.blocks = nn.ModuleList(Block(width) for _ in range(layers))
        nn.init.normal_(self.embedding.weight, std=0.02)

    def forward(self, tokens: Tensor) -> Tensor:
        x: Tensor = self.embedding(tokens)
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=False) if self.is_checkpointed else block(x)
        return x @ self.embedding.weight.T


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        wide = nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        self.mlp = nn.Sequential(nn.LayerNorm(width), *wide)

    def forward(self, x: Tensor) -> Tensor:
        heads = (y.unflatten(2, (-1, 64)).transpose(1, 2) for y in self.project(x).chunk(3, 2))
        query, key, value = heads
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.merge(mixed.transpose(1, 2).flatten(2))
        result: Tensor = x + self.mlp(x)
        return result


def next_word(tiny: bool, is_checkpointed: bool) -> Workload:
    width, layers, words, length = (64, 2, 50, 16) if tiny else (384, 6, 2048, 1024)
    tokens = torch.randint(words, (2, length + 1))
    return Workload(
        LanguageModel(width, layers, words, is_checkpointed),
        (tokens[:, :-1].contiguous(), tokens[:, 1:].flatten()),
        lambda model, given, wanted: nn.functional.cross_entropy(
            model(given).flatten(0, 1), wanted
        ),
        lambda parameters: torch.optim.SGD(parameters, lr=0.01),
    )


# Each takes whether to be tiny, for tests.
WORKLOADS: dict[str, Callable[[bool], Workload]] = {
    "resnet18": lambda tiny: classification(4, 64) if tiny else classification(32, 224),
    "wgan_gp": lambda tiny: wgan_gp(*((4, 16) if tiny else (64, 64)), has_norm=True),
    "wgan_gp_no_norm": lambda tiny: wgan_gp(*((4, 16) if tiny else (64, 64)), has_norm=False),
    "transformer": lambda tiny: next_word(tiny, is_checkpointed=False),
    "transformer_checkpointed": lambda tiny: next_word(tiny, is_checkpointed=True),
}
