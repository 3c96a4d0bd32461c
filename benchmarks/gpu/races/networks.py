"""The seven workloads, as a program of the nn dialect and in PyTorch, at several precisions."""

import warnings
from dataclasses import dataclass

import torch

import nn_mlir
from nn_mlir.torch._runtime.cuda import Cuda

from ...frontends.ir_layers import write_step
from ...frontends.torch_peer import make_step, to_tensors
from ...harness.programs import make_inputs
from ...workloads.networks import network
from .heats import Step


@dataclass(frozen=True)
class Precision:
    element: str = "f32"
    tf32: str = "none"

    @property
    def dtype(self) -> torch.dtype:
        return {"f32": torch.float32, "bf16": torch.bfloat16}[self.element]


PRECISIONS = {
    "f32": Precision(),
    "default": Precision(tf32="conv"),
    "tf32": Precision(tf32="all"),
    "bf16": Precision("bf16"),
}


def _tensors(name: str, reduced: bool, precision: Precision, last: bool) -> list[torch.Tensor]:
    arguments = write_step(network(name, reduced)).arguments
    return to_tensors(arguments, make_inputs(arguments), "cuda", last, precision.dtype)


def check_convolutions(function: nn_mlir.Function) -> None:
    """Raises unless each went to cuDNN, or is generated because that is faster."""
    for _, message, _ in function.diagnostics:
        op, _, verdict = message.partition(" ")
        if "conv" in op and verdict.startswith("is generated") and "that is faster" not in verdict:
            raise RuntimeError(f"a convolution did not go to cuDNN: {message}")


def prepare_ours(name: str, reduced: bool, precision: Precision, tune: bool) -> Step:
    warnings.simplefilter("error", RuntimeWarning)
    text = write_step(network(name, reduced)).ir.replace("f32", precision.element)
    function = nn_mlir.Program(text).compile(
        target="cuda", tf32=precision.tf32, tune=tune, remarks=True
    )
    check_convolutions(function)
    inputs = _tensors(name, reduced, precision, last=False)
    results = [torch.empty(x.shape, dtype=precision.dtype, device="cuda") for x in function.results]
    stream = Cuda(results[0].device).current_stream()

    def step() -> list[torch.Tensor]:
        stream.queue(function, [x.data_ptr() for x in inputs], [], [x.data_ptr() for x in results])
        return results

    return step


def prepare_theirs(
    name: str, reduced: bool, precision: Precision, channels_last: bool, mode: str | None
) -> Step:
    torch.backends.cudnn.allow_tf32 = precision.tf32 != "none"
    torch.backends.cuda.matmul.allow_tf32 = precision.tf32 == "all"
    torch.backends.cudnn.benchmark = True
    tensors = _tensors(name, reduced, precision, channels_last)
    return make_step(network(name, reduced), tensors, mode)


def has_images(name: str) -> bool:
    return any(len(x.shape) >= 4 for x in write_step(network(name, True)).arguments)
