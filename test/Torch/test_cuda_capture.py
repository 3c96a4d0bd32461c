"""Captures graphs of fake CUDA tensors, and runs what was captured on the simulated device."""

import pytest
import torch
from capturing import capture_nodes
from simulation import Simulated
from torch._subclasses.fake_tensor import FakeTensorMode

import nn_mlir
from nn_mlir.torch._capture.runs import Capture
from nn_mlir.torch._runtime import targets as _targets
from nn_mlir.torch._runtime.computation import Computation
from nn_mlir.torch._runtime.cuda import Cuda

aten = torch.ops.aten
GPU = torch.device("cuda", 0)
pytestmark = pytest.mark.skipif("cuda-sim" not in nn_mlir.available_targets(), reason="no GPU")


def run_as_captured(function, *tensors):
    graph = torch.fx.Graph()
    operands = [graph.placeholder(f"x{n}") for n in range(len(tensors))]
    node = graph.call_function(function, tuple(operands))
    graph.output(node)
    with FakeTensorMode():
        fakes = [
            torch.empty_like(x, device=GPU) if x.ndim else x.new_empty(())
            for x in map(_meta, tensors)
        ]
    captured = capture_nodes([node], dict(zip(operands, fakes, strict=True)), GPU)
    assert isinstance(captured, Capture), captured
    seeds = [torch.arange(captured.draws)] * bool(captured.draws)
    return Computation.of(captured.source, Simulated(_targets.CPU)).run([*tensors, *seeds])[0]


def _meta(tensor):
    return torch.empty(tensor.shape, dtype=tensor.dtype)


def attend(op, *options):
    return lambda q, k, v: op(q, k, v, *options)[0]


CASES = {
    "efficient": (attend(aten._scaled_dot_product_efficient_attention, None, False), False),
    "cudnn": (attend(aten._scaled_dot_product_cudnn_attention, None, False, 0.0, True), True),
    "flash": (attend(aten._scaled_dot_product_flash_attention, 0.0, True), True),
}


@pytest.mark.parametrize(("function", "is_causal"), CASES.values(), ids=CASES)
def test_attention(function, is_causal):
    tensors = torch.randn(3, 2, 2, 6, 8)
    wanted = torch.nn.functional.scaled_dot_product_attention(*tensors, is_causal=is_causal)
    torch.testing.assert_close(run_as_captured(function, *tensors), wanted)


def test_batch_norm_by_cudnn():
    def norm(x, weight, bias):
        return aten.cudnn_batch_norm(x, weight, bias, None, None, True, 0.1, 1e-5)[0]

    x, weight, bias = torch.randn(4, 3, 5, 5), torch.randn(3), torch.randn(3)
    wanted = torch.nn.functional.batch_norm(x, None, None, weight, bias, training=True)
    torch.testing.assert_close(run_as_captured(norm, x, weight, bias), wanted)


def test_a_scalar_on_the_cpu_and_a_new_tensor():
    def f(x, scale):
        return x * scale + torch.arange(3, device=x.device)

    x, scale = torch.randn(3), torch.tensor(2.0)
    torch.testing.assert_close(run_as_captured(f, x, scale), f(x, scale))


def test_the_target_follows_pytorchs_switches():
    assert _targets.target_for(GPU) == Cuda(GPU, tf32="conv")
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        assert _targets.target_for(GPU) == Cuda(GPU, tune=True)
    torch.set_float32_matmul_precision("high")
    try:
        assert _targets.target_for(GPU) == Cuda(GPU, tf32="all")
    finally:
        torch.set_float32_matmul_precision("highest")
