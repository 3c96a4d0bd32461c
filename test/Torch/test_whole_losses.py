"""`nn_mlir.torch.compile`, which takes the gradients inside a loss into one program."""

import copy

import numpy as np
import pytest
import torch
from comparing import assert_same_derivatives, derivatives, random
from torch import nn

import nn_mlir.torch


def grad(y, x, **options):
    return torch.autograd.grad(y.sum(), x, **{"create_graph": True, **options})


def assert_like_eager(loss, *args):
    model = nn.Sequential(nn.Linear(2, 5), nn.Tanh(), nn.Linear(5, 5), nn.SiLU(), nn.Linear(5, 1))
    sides = []
    for f in nn_mlir.torch.compile(loss, strict=True), loss:
        own = copy.deepcopy(model).double()
        value, weights = f(own, *args), list(own.parameters())
        inputs = weights + [x for x in args if x.requires_grad]
        sides.append((value, derivatives([value], inputs, 2), inputs))
    torch.testing.assert_close(sides[0][0], sides[1][0])
    # Eager may know that a weight has no part in a gradient, where the backend gives it zeros.
    same = [sides[0][2]]
    assert_same_derivatives(same + sides[0][1], same + sides[1][1], sides[0][2])


def residual(model, points):
    x = points.detach().requires_grad_()
    (slope,) = grad(model[1:](model[0](x)), x)
    return (grad(slope[:, 0], x)[0][:, 0] + slope[:, 1]).square().mean()


def descent(model, x):
    weights = list(model.parameters())
    slopes = grad(model(x).square(), weights)
    return (x @ (weights[0] - slopes[0]).T + weights[1] - slopes[1]).sin().sum()


def constant_gradient(model, x):
    (slope,) = grad(model(x), x, create_graph=False, retain_graph=True)
    return (slope * model(x)).sum()


def chained_inputs(model, x):
    hidden = model[0](x)
    by_x, by_hidden = grad(model[1:](hidden) * x, [x, hidden])
    return by_x.square().sum() + by_hidden.sin().sum()


def given_cotangents(model, x):
    y = model(x)
    outputs, cotangents = [y, x.sin()], [y.cos(), x]
    used, unused = torch.autograd.grad(
        outputs, [x, x.exp()], cotangents, create_graph=True, allow_unused=True
    )
    return used.square().sum() + (unused is None)


@pytest.mark.parametrize(
    "loss", [residual, descent, constant_gradient, chained_inputs, given_cotangents]
)
def test_a_loss_with_gradients_in_it_is_one_part(loss):
    assert_like_eager(loss, random(4, 2))
    assert nn_mlir.torch.report().count("compiled") == 1
    assert not torch._dynamo.config.trace_autograd_ops


def test_a_gradient_that_crosses_a_cut():
    def loss(model, x):
        hidden = model[0](x)
        with torch.no_grad():
            scale = hidden.abs().max()
        return grad(model[1:](hidden) / scale * x, x)[0].square().sum()

    assert_like_eager(loss, random(4, 2))


def test_a_hook_sees_an_inner_gradient():
    x, seen = random(3), []
    x.register_hook(lambda g: seen.append(g) or 2 * g)
    slope = nn_mlir.torch.compile(lambda x: grad(x.sin(), x)[0])(x)
    torch.testing.assert_close(slope, 2 * x.cos())
    assert len(seen) == 1


def test_a_module_with_frozen_weights_keeps_its_history():
    class Forces(nn.Linear):
        def forward(self, positions):
            x = positions.detach().requires_grad_()
            return grad(super().forward(x).sin(), x)[0].square().sum()

    model, x = Forces(2, 3).requires_grad_(False), torch.randn(4, 2)
    compiled = nn_mlir.torch.compile(model)
    assert isinstance(compiled, nn.Module)
    value = compiled(x)
    torch.testing.assert_close(value, model(x))
    value.backward()


def test_an_unknown_option():
    with pytest.raises(ValueError, match="no option 'mode'"):
        nn_mlir.torch.compile(residual, mode="fast")


def test_an_input_that_is_told_to_require_a_gradient():
    def forces(model, positions):
        # Libraries leave this out for Dynamo's sake.
        if not torch.compiler.is_compiling():
            positions.requires_grad_(True)
        return grad(model(positions), positions)[0].square().sum()

    model, found = nn.Sequential(nn.Linear(2, 3), nn.Tanh()), []
    for run in nn_mlir.torch.compile(forces, strict=True), forces:
        positions = torch.ones(4, 2)
        found.append(torch.autograd.grad(run(model, positions), [positions, model[0].weight]))
    torch.testing.assert_close(*found)
    assert [event.kind for event in nn_mlir.torch.report().events] == ["compiled"]


def test_offsets_that_numpy_sums_are_constants():
    counts, table = [2, 3], {2: 10.0}

    def model(x):
        _, middle, end = map(int, np.cumsum([0, *counts]))
        return x[middle:end] * table[middle]

    assert nn_mlir.torch.compile(model)(torch.arange(6.0)).tolist() == [20, 30, 40]
    assert [event.kind for event in nn_mlir.torch.report().events] == ["compiled"]


@pytest.mark.parametrize("convert", [torch.as_tensor, torch.from_numpy])
def test_what_numpy_computes_from_the_points_is_a_constant(convert):
    def loss(points, w):
        x = convert(points).requires_grad_()
        source = torch.as_tensor(np.sin(points))
        (slope,) = torch.autograd.grad((x * w * source).sum(), x, create_graph=True)
        return slope, source

    points, w = np.linspace(1, 2, 3), random(3)
    slope, source = nn_mlir.torch.compile(loss, strict=True)(points, w)
    assert not source.requires_grad
    torch.testing.assert_close(slope, loss(points, w)[0])


@pytest.mark.parametrize("is_batched", [False, True])
def test_a_hessian_over_a_graph_compiles_once_for_all_sizes(is_batched):
    weight = torch.randn(3, dtype=torch.float64, requires_grad=True)

    def loss(x, ends):
        def energy(y):
            return torch.zeros_like(y).index_add(0, ends, (y[ends] * weight).sin()).square().sum()

        if not is_batched:
            return torch.func.hessian(energy)(x).square().sum()
        (slope,) = torch.autograd.grad(energy(x.requires_grad_()), x, create_graph=True)
        basis = torch.eye(x.numel(), dtype=x.dtype)
        rows = torch.autograd.grad(
            slope.flatten(), x, basis, create_graph=True, is_grads_batched=True
        )
        return rows[0].square().sum()

    compiled = nn_mlir.torch.compile(loss, strict=True)
    for count in (4, 5, 6, 7):
        x, ends = torch.randn(count, 3, dtype=torch.float64), torch.randint(count, (2 * count + 1,))
        sides = [torch.autograd.grad(f(x.clone(), ends), weight) for f in (compiled, loss)]
        torch.testing.assert_close(*sides)
    assert nn_mlir.torch.report().count("compiled") == 2
