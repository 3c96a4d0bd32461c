"""The back end that runs a workload with PyTorch's fused library ops."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ..workloads.layers import Shape


class TorchLayers:
    """Serves one evaluation of a network, handing out `arguments` as it declares them."""

    def __init__(self, arguments: Sequence[Tensor]) -> None:
        self._remaining = list(arguments)

    def data(self, shape: Shape) -> Tensor:
        return self._remaining.pop(0)

    def labels(self, shape: Shape, classes: int) -> Tensor:
        return self._remaining.pop(0)

    def integers(self, values: Sequence[int]) -> Tensor:
        return self._remaining.pop(0)

    def parameter(self, shape: Shape, spread: float, centre: Sequence[float] = (0,)) -> Tensor:
        return self._remaining.pop(0)

    def linear(self, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return torch.addmm(bias, x, weight)

    def conv(
        self,
        x: Tensor,
        filters: Tensor,
        bias: Tensor | None = None,
        stride: int = 1,
        channels_last: bool = False,
    ) -> Tensor:
        if channels_last:
            return self.conv(x.movedim(-1, 1), filters, bias, stride).movedim(1, -1)
        convolve = functional.conv2d if x.ndim == 4 else functional.conv3d
        padding = [taps // 2 for taps in filters.shape[2:]]
        return convolve(x, filters, bias, stride, padding, groups=x.shape[1] // filters.shape[1])

    def upsample(self, x: Tensor, filters: Tensor) -> Tensor:
        return functional.conv_transpose2d(x, filters, stride=2)

    def concat(self, first: Tensor, second: Tensor) -> Tensor:
        return torch.cat([first, second], 1)

    def conv_lstm(self, x: Tensor, filters: Tensor, bias: Tensor, lengths: Tensor) -> Tensor:
        batch, frames, _, _, channels = x.shape
        of_input, of_state = filters.split([channels, filters.shape[1] - channels], 1)
        # The input's share of the gates needs no state, so one convolution serves all frames.
        driven = self.conv(x.flatten(0, 1).movedim(-1, 1), of_input, bias)
        hidden = cell = torch.zeros_like(driven[:batch, : of_state.shape[1]])
        outputs = []
        for time, gates in enumerate(driven.unflatten(0, (batch, frames)).unbind(1)):
            if time > 0:
                gates = gates + self.conv(hidden, of_state)
            admit, forget, emit, candidate = gates.chunk(4, 1)
            # Once a clip has ended its cell is never seen again, so only `hidden` is frozen.
            cell = torch.addcmul((forget + 1).sigmoid() * cell, admit.sigmoid(), candidate.tanh())
            running = (lengths > time).view(batch, 1, 1, 1)
            hidden = torch.where(running, emit.sigmoid() * cell.tanh(), hidden)
            outputs.append(hidden.movedim(1, -1))
        return torch.stack(outputs, 1)

    def active_shift(self, x: Tensor, shift: Tensor, stride: int) -> Tensor:
        # Interpolating within a pixel is a depthwise 3x3 convolution, far faster than a gather.
        across, down = torch.stack([(-shift).relu(), 1 - shift.abs(), shift.relu()], -1)
        filters = (down.unsqueeze(2) * across.unsqueeze(1)).unsqueeze(1)
        return functional.conv2d(x, filters, stride=stride, padding=1, groups=x.shape[1])

    def warp(self, x: Tensor, theta: Tensor, side: int) -> Tensor:
        grid = functional.affine_grid(theta, [*x.shape[:2], side, side], align_corners=True)
        return functional.grid_sample(x, grid, align_corners=True)

    def max_pool(self, x: Tensor, window: int) -> Tensor:
        return functional.max_pool2d(x, window)

    def adaptive_avg_pool(self, x: Tensor, side: int) -> Tensor:
        return functional.adaptive_avg_pool2d(x, side)

    def adaptive_max_pool(self, x: Tensor, side: int) -> Tensor:
        return functional.adaptive_max_pool2d(x, side)

    def batch_norm(self, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
        return functional.batch_norm(x, None, None, scale, bias, training=True)

    def layer_norm(self, x: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
        return functional.layer_norm(x, scale.shape, scale, bias)

    def gelu(self, x: Tensor) -> Tensor:
        return functional.gelu(x)

    def attention(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return functional.scaled_dot_product_attention(queries, keys, values)

    def cross_entropy(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(logits.movedim(-1, 1), labels)

    def value_and_gradient(
        self, function: Callable[[Tensor], Tensor], x: Tensor
    ) -> tuple[Tensor, Tensor]:
        # torch.compile traces only the functional form, which costs more in eager mode.
        if torch.compiler.is_compiling():
            gradient, value = torch.func.grad_and_value(function)(x)
            return value, gradient
        x = x.detach().requires_grad_()
        value = function(x)
        return value, torch.autograd.grad(value, x, create_graph=True)[0]
