"""nn_mlir.torch.export: what a library computes, and what is refused."""

import copy
import dataclasses
import inspect
import logging
import re
import subprocess
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import torch
from comparing import random
from libraries import CallError
from torch import nn
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint

import nn_mlir
from nn_mlir.torch import UnsupportedError


def assert_same(library, f, *arguments, **tolerances):
    expected = [x.detach() for x in tree_leaves(f(*arguments)) if x is not None]
    tensors = filter(torch.is_tensor, tree_leaves(arguments))
    assert_close(library(*tensors), expected, equal_nan=True, **tolerances)


def marked_line(function):
    lines, first = inspect.getsourcelines(function)
    return first + next(n for n, line in enumerate(lines) if "# here" in line)


def perceptron(width=8, dtype=torch.float64):
    return nn.Sequential(nn.Linear(3, width), nn.Tanh(), nn.Linear(width, 1)).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_inner_derivatives_hold_at_every_count(export, dtype):
    net = perceptron(dtype=dtype)

    def field(points):
        points.requires_grad_()
        values = net(points)
        (slope,) = torch.autograd.grad(values.sum(), points)
        return values, slope, torch.func.vmap(torch.func.hessian(net))(points)

    library = export(field, torch.randn(5, 3, dtype=dtype), dynamic_axes={"points": 0})
    assert (library.name, library.arguments) == ("field", ["points"])
    for count in (1, 2, 5, 77):
        assert_same(library, field, torch.randn(count, 3, dtype=dtype))
    assert [x.shape[0] for x in library(torch.empty(0, 3, dtype=dtype))] == [0, 0, 0]


def by_batched_cotangents(energy, x):
    (slope,) = torch.autograd.grad(energy(x), x, create_graph=True)
    basis = torch.eye(x.numel(), dtype=x.dtype)
    return torch.autograd.grad(slope.flatten(), x, basis, is_grads_batched=True)


def by_a_map_over_grad(energy, x):
    (slope,) = torch.autograd.grad(energy(x), x, create_graph=True)

    def row(v):
        return torch.autograd.grad(slope.view(-1), x, v, retain_graph=True)

    return torch.vmap(row)(torch.eye(x.numel(), dtype=x.dtype))


def by_two_inputs(energy, x):
    def f(a, b, unused):
        return energy(a * b)

    return torch.autograd.functional.hessian(f, (x, x[0].cos(), x[0]))


@pytest.mark.parametrize(
    "hessian",
    [
        lambda energy, x: torch.func.hessian(energy)(x),
        lambda energy, x: torch.func.jacrev(torch.func.grad(energy))(x),
        lambda energy, x: torch.func.jacfwd(torch.func.jacfwd(energy))(x),
        lambda energy, x: torch.autograd.functional.jacobian(lambda y: (energy(y), y * y), x),
        by_batched_cotangents,
        by_a_map_over_grad,
        by_two_inputs,
    ],
)
def test_each_spelling_of_a_hessian_keeps_the_counts_dynamic(export, hessian):
    net = perceptron()

    def f(x, edges):
        def energy(y):
            messages = net(y[edges[0]] - y.index_select(0, edges[1]))
            return y.new_zeros(len(y), 1).index_add(0, edges[0], messages).cos().mean()

        return hessian(energy, x)

    library = export(f, random(4, 3), torch.randint(4, (2, 7)), dynamic_axes={0: 0, 1: 1})
    assert_same(library, f, random(6, 3), torch.randint(6, (2, 11)))


def test_a_module_is_stored_as_it_is_now(export):
    net = nn.Sequential(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.Dropout(), nn.Flatten())
    images = torch.randn(3, 2, 5, 5)
    net(images)
    net = net.eval().to(memory_format=torch.channels_last)
    library = export(net, images.to(memory_format=torch.channels_last), dynamic_axes={0: 0})
    before = copy.deepcopy(net)
    nn.init.zeros_(net[0].weight)
    assert library.name == "main"
    assert_same(library, before, torch.randn(6, 2, 5, 5))


def test_each_export_takes_its_own_numbers_and_weights(export):
    def f(x, net, power):
        return net(x) ** power * net.gain

    for power in range(1, 4):
        net = perceptron()
        net.gain = power / 7
        assert_same(export(f, x := random(power, 3), net, power), f, x, net, power)


class Pair(NamedTuple):
    low: torch.Tensor
    high: torch.Tensor


@dataclasses.dataclass
class Summary:
    total: torch.Tensor
    count: int


def test_pytrees_are_flattened_in_order_and_named(export):
    weight = torch.randn(3)

    def f(data, unused, scale):
        x = data["z"] * scale
        return {"range": Pair(x.min(), x.max()), "none": None, "same": [x, x, data["a"], weight]}

    arguments = {"z": random(4), "a": torch.arange(3)}, torch.ones(2, dtype=torch.bool), 2.5
    library = export(f, *arguments, name="my function")
    assert (library.name, library.arguments) == ("my_function", ["data_z", "data_a", "unused"])
    assert library.results == ["range_low", "range_high", *(f"same_{n}" for n in range(4))]
    assert_same(library, f, *arguments)

    library = export(lambda x: Summary(x.sum(), len(x)), torch.ones(2), dynamic_axes={"x": 0})
    assert library.results == ["total", "count"]
    assert library(torch.full((5,), 2.0)) == [10, 5]


def test_one_example_may_stand_for_two_arguments_and_a_weight(export):
    weight = torch.randn(3)

    def f(a, b):
        return a - 2 * b + weight

    assert_same(export(f, weight, weight), f, torch.randn(3), torch.randn(3))


def test_messages_are_left_out(export):
    logger = logging.getLogger(__name__)

    def f(x):
        logger.warning("called")
        warnings.warn("called", stacklevel=1)
        print("called with", x)
        return x + 1

    assert export(nn_mlir.torch.compile(f), torch.zeros(()))(torch.ones(())) == [2]


def test_sizes_may_depend_on_data(export):
    def energy(x):
        x.requires_grad_()
        first, second = (torch.cdist(x, x).triu(1) > 1.5).nonzero().unbind(1)
        total = (x[first] - x[second]).norm(dim=1).pow(-6).sum()
        return total, torch.autograd.grad(total, x)[0], first

    library = export(energy, random(6, 3), dynamic_axes={"x": 0})
    for points in (random(19, 3), random(3, 3).detach() / 100):
        assert_same(library, energy, points)


def test_custom_rules_checkpoints_and_layers_are_part_of_the_program(export):
    class Reversed(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            return x.clone()

        @staticmethod
        def backward(ctx, cotangent):
            return -cotangent

    net, layer = perceptron(), nn_mlir.torch.function(lambda x: nn_mlir.sin(x) * x)

    def slope(x):
        y = checkpoint(net, Reversed.apply(layer(x)), use_reentrant=False)
        return torch.autograd.grad(y.sum(), x)

    assert_same(export(slope, random(4, 3), dynamic_axes={"x": 0}), slope, random(9, 3))


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int64, torch.bfloat16])
def test_large_weights_of_any_type_keep_their_bits(export, dtype):
    table = (torch.rand(3, 700) * 200).floor().sub(50).relu().to(dtype).t()

    def f(rows):
        return table[rows]

    (found,) = export(f, rows := torch.randperm(700))(rows)
    assert torch.equal(found.view(dtype), f(rows))


@pytest.mark.on("cpu")
@pytest.mark.parametrize("file", ["model.mlir", "model.mlirbc"])
def test_the_program_runs_in_the_tools(export, tmp_path, file, monkeypatch):
    net, x, parsed = perceptron(width=2000), random(4, 3), []
    parse = nn_mlir.Program.__init__
    monkeypatch.setattr(
        nn_mlir.Program,
        "__init__",
        lambda self, *args: parse(self, *args) or parsed.append(args[0]),
    )
    export(net, x, mlir=tmp_path / file)
    assert max(map(len, parsed)) < net[0].weight.nbytes / 4
    np.save(tmp_path / "x.npy", x.detach())
    runner = Path(nn_mlir._native.__file__).parent / "bin" / "nn-runner"
    subprocess.run([runner, file, "--input=x.npy", "--output=y.npy"], cwd=tmp_path, check=True)
    assert_close(torch.from_numpy(np.load(tmp_path / "y.npy")), net(x))
    assert (tmp_path / file).read_bytes().startswith(b"ML\xefR") == file.endswith("bc")


@pytest.mark.parametrize("taken, refused", [(9, 8), (2, 1), (2, 0)])
def test_a_branch_on_a_size_is_checked(export, taken, refused):
    def f(x):
        return x * 2 if len(x) != refused else x  # here

    library = export(f, torch.ones(taken), dynamic_axes={"x": {0: "atoms"}})
    assert_same(library, f, torch.ones(20))
    with pytest.raises(CallError, match=rf"test_export.py:{marked_line(f)}:.*exported for .*atoms"):
        library(torch.ones(refused))


def test_a_call_reports_bad_extents_and_indices(export):
    def f(x, y, rows):
        return x[rows], y + 1  # here

    axes = {"x": {0: "n"}, "y": {0: "n"}, "rows": 0}
    library = export(f, torch.ones(3), torch.ones(3), torch.tensor([0, 1]), dynamic_axes=axes)
    with pytest.raises(CallError, match="both are 'n'"):
        library(torch.ones(3), torch.ones(4), torch.tensor([0]))
    with pytest.raises(CallError, match=f"test_export.py:{marked_line(f)}:"):
        library(torch.ones(3), torch.ones(3), torch.tensor([3]))
    assert_same(library, f, torch.ones(4), torch.ones(4), torch.tensor([3]))


NORM = nn.BatchNorm1d(3)


def has_no_lowering(x):
    return torch.linalg.qr(x).R  # here


def has_no_lowering_under_a_transform(x):
    def inner(y):
        return torch.linalg.qr(y).R.sum()  # here

    return torch.func.grad(inner)(x)


def branches_on_data(x):
    if x.sum() > 0:  # here
        return x
    return -x


def draws(x):
    return nn.functional.dropout(x)  # here


def trains(x):
    return NORM(x)  # here


def writes(x):
    x += 1  # here
    return x.sum()


def needs_its_size(x):
    return x + torch.ones(4, 3)  # here


def needs_its_size_when_lowered(x):
    return torch.fft.rfft(x, dim=0).real  # here


def is_mistaken(x):
    return x @ torch.ones(5, 2)  # here


@pytest.mark.parametrize(
    "f, message",
    [
        (has_no_lowering, "linalg_qr.*no lowering"),
        (has_no_lowering_under_a_transform, "linalg_qr.*no lowering"),
        (branches_on_data, "branch"),
        (draws, "random numbers; call eval"),
        (trains, "a buffer.*call eval"),
        (writes, "writes to an argument"),
        (needs_its_size, "axis 0 of x cannot be dynamic"),
        (needs_its_size_when_lowered, "axis 0 of x cannot be dynamic"),
        (is_mistaken, "reduction dim"),
    ],
)
def test_what_a_library_cannot_do_is_an_error_at_its_line(export, tmp_path, f, message):
    x = torch.ones(4, 3)
    with pytest.raises(UnsupportedError, match=re.compile(message, re.DOTALL)) as caught:
        export(f, x, dynamic_axes={"x": 0})
    assert caught.value.location[:2] == (__file__, marked_line(f))
    assert not any(tmp_path.iterdir())
    assert (x == 1).all()
    assert NORM.num_batches_tracked == 0


@pytest.mark.parametrize(
    "example, options, message",
    [
        (np.ones(3), {}, "argument x is a ndarray"),
        (Summary(torch.ones(3), 3), {}, "argument x is a Summary"),
        (torch.ones(1), {"dynamic_axes": {"x": 0}}, "an extent of at least 2"),
        (torch.ones(2), {"dynamic_axes": {"x": 1}}, "axis 1 is out of range for x"),
        (torch.ones(2), {"dynamic_axes": {"y": 0}}, "no argument 'y'"),
        (torch.ones(2), {"strict": True}, "no option 'strict'"),
        (None, {}, "returns no tensor"),
    ],
)
def test_bad_arguments_are_refused(export, example, options, message):
    with pytest.raises(nn_mlir.Error, match=message):
        export(lambda x: x, example, **options)
