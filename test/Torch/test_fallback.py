"""What runs in eager, what is said about it, and the backend's options."""

import subprocess
import sys
import warnings

import pytest
import torch
from comparing import assert_matches_eager, compiled, random
from torch.testing import assert_close

import nn_mlir as nn
from nn_mlir.torch import FallbackWarning, UnsupportedError


def with_exponentials(x):
    y = x.sin()
    return torch.matrix_exp(y) * torch.matrix_exp(y / 2) + y.cos()


def test_the_backend_needs_no_import():
    script = "import torch; print(torch.compile(lambda x: x + 1, backend='nn_mlir')(torch.ones(1)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "tensor([2.])\n"


def test_one_warning_names_the_op_and_the_line():
    run, x = compiled(with_exponentials, strict=False), random(3, 3)
    with pytest.warns(FallbackWarning, match="matrix_exp") as caught:
        results = [run(x) for _ in range(3)]
    assert [(x.filename, x.lineno) for x in caught] == [
        (__file__, with_exponentials.__code__.co_firstlineno + 2)
    ]
    assert results[0].grad_fn.name() == "CompiledBackward"
    assert_close(results[2], with_exponentials(x))


def test_strict_mode_refuses_every_time():
    run = compiled(with_exponentials)
    for _ in range(2):
        with pytest.raises(UnsupportedError, match=r"(?s)matrix_exp.*torch.matrix_exp\(y\)"):
            run(random(3, 3))


@torch.library.custom_op("test::triple", mutates_args=())
def triple(x: torch.Tensor) -> torch.Tensor:
    return x * 3


triple.register_fake(torch.empty_like)
triple.register_autograd(lambda ctx, gradient: gradient * 5)


class Doubles(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 2


@torch.compiler.allow_in_graph
def opaque(x):
    return Doubles.apply(x) + 1


@torch.compiler.allow_in_graph
def partly_constant(x):
    with torch.no_grad():
        scale = x.exp()
    return x * scale


@torch.compiler.allow_in_graph
def secretly_doubled(x):
    x.detach().mul_(2)
    return x.sin()


def changes_around_an_eager_op(x):
    y = x * 2
    row = y[0]
    factor = torch.matrix_exp(x)[0]
    row.add_(factor)
    return y.sin()


@pytest.mark.parametrize(
    "model",
    [
        with_exponentials,
        changes_around_an_eager_op,
        lambda x: triple(x.sin()).exp(),
        lambda x: opaque(x.sin()).exp(),
        lambda x: partly_constant(x.sin()).exp(),
        lambda x: secretly_doubled(x + 1).exp(),
        lambda x: torch.fft.rfft(x.sin()).prod(0).abs().exp(),
        lambda x: torch.linalg.eigh(x @ x.t()).eigenvalues.sin(),
    ],
)
def test_derivatives_go_through_eager_ops(model):
    with pytest.warns(FallbackWarning):
        assert_matches_eager(model, random(3, 3), strict=False)


def test_a_float_that_keeps_changing_goes_to_eager():
    def model(x, bound):
        return x.sin().clamp(max=bound).exp()

    run, x = compiled(model, strict=False), torch.randn(3)
    with pytest.warns(FallbackWarning, match="keeps changing"):
        for step in range(12):
            assert_close(run(x, step / 12), model(x, step / 12))


def test_another_device():
    with pytest.warns(FallbackWarning, match="device meta"):
        assert compiled(lambda x: x.sin(), strict=False)(torch.empty(3, device="meta")).is_meta


def test_graph_breaks_are_allowed_and_silent():
    def model(x):
        y = x.sin()
        return y.exp() if y.sum() > 0 else y.cos()

    with warnings.catch_warnings(action="error", category=FallbackWarning):
        assert_matches_eager(model, random(3))


def test_an_index_out_of_range_names_the_line():
    def model(x, index):
        return x.index_select(0, index)

    with pytest.raises(nn.RunError, match=r"x.index_select\(0, index\)"):
        compiled(model)(torch.ones(3), torch.tensor([3]))
    with pytest.raises(IndexError):
        compiled(model)(torch.ones(3), torch.tensor([3]))


def test_an_error_leaves_no_mode_on():
    def model(x, index):
        with torch.no_grad(), torch.autocast("cpu"):
            return x[index]

    with pytest.raises(IndexError):
        compiled(model)(torch.ones(3), torch.tensor([3]))
    assert torch.is_grad_enabled()
    assert not torch.is_autocast_enabled("cpu")


@pytest.mark.parametrize("options", [{"options": {"fast": True}}, {"mode": "max-autotune"}])
def test_unknown_options(options):
    with pytest.raises(Exception, match="the nn_mlir backend has no"):
        torch.compile(lambda x: x + 1, backend="nn_mlir", **options)(torch.ones(1))
