"""Times a workload in PyTorch, in each of the ways that a user might speed it up."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..harness.agreement import PEER_TOLERANCE, disagreement
from ..harness.programs import Array
from ..harness.timing import median_seconds
from ..workloads.networks import Network
from .ir_layers import Argument, write_step
from .torch_layers import TorchLayers


class DisagreementError(ArithmeticError):
    pass


def to_tensors(
    arguments: Sequence[Argument],
    inputs: Sequence[Array],
    device: str,
    channels_last: bool,
    dtype: torch.dtype = torch.float32,
) -> list[Tensor]:
    def load(argument: Argument, array: Array) -> Tensor:
        tensor = torch.tensor(array, device=device)
        if not tensor.is_floating_point():
            return tensor
        if channels_last and tensor.ndim == 4:
            tensor = tensor.contiguous(memory_format=torch.channels_last)
        # The volumes that are not filters are channels-last already.
        elif channels_last and tensor.ndim == 5 and argument.is_parameter:
            tensor = tensor.contiguous(memory_format=torch.channels_last_3d)
        return tensor.to(dtype).requires_grad_(argument.is_parameter)

    return [load(*pair) for pair in zip(arguments, inputs, strict=True)]


def make_step(
    network: Network, tensors: Sequence[Tensor], mode: str | None
) -> Callable[[], list[Tensor]]:
    """`mode` is that of `torch.compile`, or None for eager."""
    parameters = [tensor for tensor in tensors if tensor.requires_grad]

    def forward(*arguments: Tensor) -> Tensor:
        return network(TorchLayers(arguments))

    if mode:
        torch.compiler.reset()
        forward = torch.compile(forward, mode=mode, fullgraph=True, dynamic=False)
    if mode == "reduce-overhead":
        # Otherwise each replay would first copy the arguments.
        for tensor in tensors:
            torch._dynamo.mark_static_address(tensor)

    def step() -> list[Tensor]:
        if mode == "reduce-overhead":
            torch.compiler.cudagraph_mark_step_begin()
        loss = forward(*tensors)
        return [loss.detach(), *torch.autograd.grad(loss, parameters)]

    return step


@dataclass(frozen=True)
class Peer:
    """On the CPU."""

    network: Network
    inputs: Sequence[Array]
    answers: Sequence[Sequence[float]]

    def best_seconds(self, compiled: bool, budget: float) -> float:
        best = math.inf
        for step in self.steps(compiled):
            # Compiling and choosing algorithms each take a call.
            for _ in range(3):
                step()
            results = [x.flatten().tolist() for x in step()]
            if fault := disagreement(results, self.answers, PEER_TOLERANCE):
                raise DisagreementError(f"PyTorch disagrees: {fault}")
            best = min(best, median_seconds(step, budget))
        return best

    def steps(self, compiled: bool) -> Iterator[Callable[[], list[Tensor]]]:
        """In both memory formats."""
        arguments = write_step(self.network).arguments
        has_filters = any(len(argument.shape) >= 4 for argument in arguments)
        for channels_last in (False, True) if has_filters else (False,):
            tensors = to_tensors(arguments, self.inputs, "cpu", channels_last)
            yield make_step(self.network, tensors, "default" if compiled else None)
