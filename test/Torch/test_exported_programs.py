"""Programs from torch.export: as inputs of the compiler, and with its layers inside."""

import subprocess
import sys

import pytest
import torch
from comparing import derivatives, random
from libraries import CallError
from torch import nn
from torch.export import Dim
from torch.testing import assert_close

import nn_mlir.torch

ROWS = ({0: Dim("rows", max=100)},)


@nn_mlir.torch.function
def swirl(x, gain):
    return nn_mlir.sin(x * gain) * x.sum(1, keepdims=True)


class Net(nn.Module):
    def __init__(self, layer=lambda x, gain: (x * gain).sin() * x.sum(1, keepdim=True)):
        super().__init__()
        self.linear, self.gain = nn.Linear(3, 4).double(), nn.Parameter(random(4))
        self.layer = layer

    def forward(self, x):
        with torch.no_grad():
            scale = self.gain.abs().max()
        return self.layer(self.linear(x), self.gain) / scale


def assert_same_function(actual, expected, x):
    sides = [(y := f(x), derivatives([y], [x, f.gain], 3)) for f in (actual, expected)]
    assert_close(*sides)


@pytest.mark.parametrize("is_decomposed", [False, True])
def test_a_program_brings_its_examples_axes_and_bounds(export, is_decomposed):
    net = Net()
    program = torch.export.export(net, (random(5, 3),), dynamic_shapes=ROWS)
    library = export(program.run_decompositions() if is_decomposed else program)
    for x in (random(1, 3), random(100, 3)):
        assert_close(library(x), [net(x)])
    with pytest.raises(CallError, match="exported for sizes with"):
        library(random(101, 3))


def test_a_block_keeps_its_autocast(export):
    class Narrow(nn.Linear):
        def forward(self, x):
            with torch.autocast("cpu", torch.bfloat16):
                return super().forward(x)

    net, x = Narrow(3, 4), torch.randn(5, 3)
    assert_close(export(torch.export.export(net, (x,)))(x), [net(x)])


def test_keywords_follow_the_other_arguments(export):
    class Scaled(nn.Module):
        def forward(self, x, *, scale, power):
            return x**power * scale

    x, scale = random(3), random()
    library = export(torch.export.export(Scaled(), (x,), {"scale": scale, "power": 2}))
    assert library.arguments == ["x", "scale"]
    assert_close(library(x + 1, scale), [(x + 1) ** 2 * scale])


def test_an_error_names_the_line_of_the_original(export):
    program = torch.export.export(Net(lambda x, _: torch.linalg.qr(x).R), (random(5, 3),))
    with pytest.raises(nn_mlir.torch.UnsupportedError, match=r"test_exported_programs.py:\d+"):
        export(program)


def test_a_program_compiles_and_trains():
    net = Net()
    program = torch.export.export(net, (random(5, 3),), dynamic_shapes=ROWS)
    assert_same_function(nn_mlir.torch.compile(program, strict=True), net, random(7, 3))
    assert nn_mlir.torch.report().count("compiled")


@pytest.mark.parametrize("strict", [False, True])
def test_a_layer_keeps_its_derivatives(strict):
    net = Net(swirl)
    program = torch.export.export(net, (random(5, 3),), dynamic_shapes=ROWS, strict=strict)
    net.layer, x = Net().layer, random(7, 3)
    for module in (program.module(), nn_mlir.torch.compile(program, strict=True)):
        assert_same_function(module, net, x)
    decomposed = program.run_decompositions().module()
    assert_close(decomposed(x), net(x))
    for transform in (torch.func.jacfwd, torch.func.jacrev):
        assert_close(transform(program.module())(x), transform(net)(x))


def test_a_layer_and_its_gradient_go_on_into_a_library(export):
    net = Net(swirl)
    module = torch.export.export(net, (random(5, 3),), dynamic_shapes=ROWS).module()

    def slope(f, x):
        return torch.autograd.grad(f(x).sum(), x)

    library, x = export(slope, module, random(4, 3), dynamic_axes={"x": 0}), random(7, 3)
    assert_close(library(x), [*slope(net, x)])


def test_a_layer_refuses_types_that_it_was_not_exported_for():
    module = torch.export.export(Net(swirl), (random(5, 3),)).module().float()
    with pytest.raises(nn_mlir.Error, match=r"exported for float64\[5, 4\]"):
        module(torch.ones(5, 3))


@pytest.mark.on("cpu")
def test_a_saved_program_needs_no_source_of_its_layers(tmp_path):
    net, x = nn.Sequential(nn_mlir.torch.ActiveShift2d(2), nn.Tanh()), torch.randn(3, 2, 5, 5)
    program = torch.export.export(net, (torch.randn(2, 2, 5, 5),), dynamic_shapes=ROWS)
    torch.export.save(program, tmp_path / "net.pt2")
    torch.save(x, tmp_path / "x.pt")
    script = """
import torch, nn_mlir.torch
net = torch.export.load("net.pt2").module()
net(torch.load("x.pt")).sum().backward()
torch.save([x.grad for x in net.parameters()], "gradients.pt")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    expected = torch.autograd.grad(net(x).sum(), [*net.parameters()])
    assert_close(torch.load(tmp_path / "gradients.pt"), expected)
