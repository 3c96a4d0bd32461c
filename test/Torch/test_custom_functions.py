"""A user's autograd.Function keeps its own derivatives."""

import pytest
import torch
from comparing import assert_matches_eager, assert_same_calls, compiled, events, random
from torch.testing import assert_close

import nn_mlir.torch
from nn_mlir.torch import FallbackWarning


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.view_as(x)

    @staticmethod
    def backward(ctx, gradient):
        return -gradient


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, factor):
        ctx.save_for_backward(x)
        ctx.factor = factor
        return factor * x**3

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 3 * ctx.factor * ctx.saved_tensors[0] ** 2, None


class SavesItsResult(torch.autograd.Function):
    @staticmethod
    def forward(x):
        return x.exp(), x > 0

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(output[0])
        ctx.mark_non_differentiable(output[1])

    @staticmethod
    def backward(ctx, gradient, _):
        return gradient * ctx.saved_tensors[0]


class SavesAnIntermediate(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        slope = x.cos()
        ctx.save_for_backward(slope)
        return x.sin()

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.saved_tensors[0]


class Once(SavesAnIntermediate):
    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx, gradient):
        return gradient * ctx.saved_tensors[0]


class StraightThroughInPlace(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.round_()

    @staticmethod
    def backward(ctx, gradient):
        return gradient


class PartlyConstantBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.sin()

    @staticmethod
    def backward(ctx, gradient):
        with torch.no_grad():
            slope = ctx.saved_tensors[0].cos()
        return gradient * slope


def test_gradient_reversal():
    x = random(3)
    compiled(lambda x: Reverse.apply(x) * 2)(x).sum().backward()
    assert x.grad.tolist() == [-2, -2, -2]


@pytest.mark.parametrize(
    "apply",
    [
        Reverse.apply,
        lambda x: Cube.apply(x, 0.5),
        lambda x: SavesItsResult.apply(x)[0],
        SavesAnIntermediate.apply,
        StraightThroughInPlace.apply,
    ],
)
def test_a_custom_function_keeps_its_derivatives(apply):
    assert_matches_eager(lambda x: apply(x.tanh() * 2).sin(), random(4), order=3)


class ConstantBackward(PartlyConstantBackward):
    @staticmethod
    @torch.no_grad()
    def backward(ctx, gradient):
        return gradient * ctx.saved_tensors[0].cos()


constant_cosine = torch.no_grad()(torch.cos)


class ConstantHelper(PartlyConstantBackward):
    @staticmethod
    def backward(ctx, gradient):
        return gradient * constant_cosine(ctx.saved_tensors[0])


class ReverseAtEveryOrder(Reverse):
    @staticmethod
    def backward(ctx, gradient):
        return reverse(-gradient)


def reverse(x):
    return Reverse.apply(x)


class SeesMissingCotangents(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.set_materialize_grads(False)
        return x * 2, x * 3

    @staticmethod
    def backward(ctx, first, second):
        return first * (2 if second is None else 100)


@pytest.mark.parametrize(
    "apply",
    [
        lambda x: PartlyConstantBackward.apply(x),
        lambda x: ConstantBackward.apply(x),
        lambda x: ConstantHelper.apply(x),
        lambda x: ReverseAtEveryOrder.apply(x),
        lambda x: SeesMissingCotangents.apply(x)[0],
    ],
)
def test_a_function_that_a_trace_would_change_runs_in_eager(apply):
    with pytest.warns(FallbackWarning, match="autograd.Function"):
        assert_matches_eager(lambda x: apply(x * 2).sin(), random(3), order=3, strict=False)


@pytest.mark.filterwarnings("ignore::nn_mlir.torch.FallbackWarning")
def test_a_function_that_is_once_differentiable_stays_so():
    x = random(3)
    y = compiled(lambda x: Once.apply(x * 2).square(), strict=False)(x).sum()
    (gradient,) = torch.autograd.grad(y, x, create_graph=True)
    assert_close(gradient, 2 * (4 * x).sin())
    with pytest.raises(RuntimeError, match="once_differentiable"):
        gradient.sum().backward()


class SoftStep(torch.autograd.Function):
    """Its backward is not its forward's derivative, and reads an input, a result and a constant."""

    @staticmethod
    def forward(ctx, x, scale):
        y = (x * scale).tanh()
        ctx.save_for_backward(x, y, x.abs())
        return y

    @staticmethod
    def backward(ctx, gradient):
        x, y, size = ctx.saved_tensors
        return gradient * x * y * size, gradient * y


def test_a_function_inside_a_whole_step_costs_no_cut():
    def forces(x, scale):
        energy = SoftStep.apply(x.sin(), scale).square().sum()
        return torch.autograd.grad(energy, x, create_graph=True)[0]

    run = nn_mlir.torch.compile(forces, strict=True)
    for rows in (2, 3, 4):
        assert_same_calls(run, forces, random(rows, 3), random(3), order=2)
    assert (len(events("compiled")), events("cut")) == (2, [])
