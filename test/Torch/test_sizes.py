"""Sizes that change between calls, or that depend on data."""

import pytest
import torch
from comparing import assert_same_calls, compiled, events, random
from torch import nn
from torch.nn import functional

import nn_mlir
import nn_mlir.torch
from nn_mlir.torch import FallbackWarning


@pytest.fixture
def compilations(monkeypatch):
    """Each function that is compiled to machine code."""
    seen, compile = [], nn_mlir.Program.compile
    monkeypatch.setattr(
        nn_mlir.Program, "compile", lambda *args, **kw: seen.append(0) or compile(*args, **kw)
    )
    return seen


def assert_compiles_twice(compilations, run, function, make, sizes, **options):
    for count, size in enumerate(sizes):
        assert_same_calls(run, function, *make(size), **options)
        if count == 1:
            compilations.clear()
    assert not compilations
    assert len(events("compiled")) == 2


def test_a_batch(compilations):
    model = nn.Sequential(nn.Linear(3, 5), nn.LayerNorm(5), nn.GELU(), nn.Linear(5, 2)).double()
    sizes, weights = [4, 6, 9, 1, 0, 4, 3, 5, 200], list(model.parameters())
    make = lambda n: [random(n, 3)]  # noqa: E731
    assert_compiles_twice(compilations, compiled(model), model, make, sizes, weights=weights)


def test_a_recorded_backward_pass(compilations):
    def model(x, w):
        return (x @ w).tanh().square()

    def make(n):
        return random(n, 3), random(3, 2)

    assert_compiles_twice(compilations, compiled(model), model, make, [4, 6, 9, 1, 0, 5], order=2)


def test_a_batch_of_sequences(compilations):
    table = random(11, 8)

    def model(tokens):
        batch, length = tokens.shape
        x = table[tokens] + torch.arange(length)[:, None].sin() / length**0.5
        heads = x.view(batch, length, 2, 4).transpose(1, 2)
        y = functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True)
        return y.transpose(1, 2).reshape(batch * length, 8)[1:].mean(0), batch * length

    sizes = [(2, 5), (3, 7), (4, 4), (1, 9), (5, 1), (2, 300)]
    make = lambda shape: [torch.randint(11, shape)]  # noqa: E731
    assert_compiles_twice(compilations, compiled(model), model, make, sizes, weights=[table])


IMAGE_OPS = {
    "convolutions": lambda x, w: functional.conv_transpose2d(
        functional.conv2d(x, w, None, 2, 1), w
    ),
    "pools": lambda x, w: (
        functional.max_pool2d(x, 3, 2, 1, ceil_mode=True),
        functional.max_pool2d(x, 2, return_indices=True),
        functional.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
        functional.adaptive_avg_pool2d(x, 3),
    ),
    "resizing": lambda x, w: (
        functional.interpolate(x, scale_factor=2),
        functional.interpolate(x, scale_factor=1.5, mode="bilinear"),
        functional.interpolate(x, (9, 7), mode="bicubic", align_corners=True),
    ),
    "padding": lambda x, w: functional.unfold(functional.pad(x, (1, 2, 2, 1), "reflect"), 3),
    "sampling": lambda x, w: functional.grid_sample(
        x, w[:2, ..., :2], padding_mode="reflection", align_corners=False
    ),
    "norms": lambda x, w: functional.group_norm(
        functional.batch_norm(x, None, None, training=True), 1
    ),
}


@pytest.mark.parametrize("model", IMAGE_OPS.values(), ids=IMAGE_OPS)
def test_images(compilations, model):
    def make(shape):
        return random(2, 3, *shape), random(4, 3, 3, 3)

    sizes = [(8, 6), (10, 11), (9, 7), (4, 13), (5, 5)]
    assert_compiles_twice(compilations, compiled(model), model, make, sizes)


def test_a_size_of_one_that_broadcasts_gets_its_own_code():
    def model(x, y):
        return (x + y).squeeze().sin()

    run = compiled(model)
    for rows, other in [(3, 3), (4, 4), (4, 1), (1, 1), (1, 5), (6, 6)]:
        assert_same_calls(run, model, random(rows, 2), random(other, 2))


def test_a_size_of_one_that_turns_a_copy_into_a_view():
    def model(x):
        y = x * 2
        y.t().reshape(-1).add_(1)
        return y

    run = compiled(model)
    for rows in (3, 4, 1, 5):
        assert_same_calls(run, model, random(rows, 2))


def test_a_function_with_other_constants_gets_its_own_code():
    def model(x, power):
        return x.sum(0) * x.shape[0] + (x**power if power > 1 else x).sum()

    run = compiled(model)
    for rows, power in [(3, 2), (4, 2), (1, 3), (1, 2), (3, 0), (4, -3), (5, 4)]:
        assert_same_calls(run, model, random(rows, 2), power)


def forces(positions, weight):
    positions = positions.detach().requires_grad_()
    distances = torch.cdist(positions, positions)
    source, target = ((distances < 1.5) & (distances > 1e-6)).nonzero().T
    lengths = (positions[source] - positions[target]).norm(dim=1)
    messages = (lengths[lengths > 0.3, None] * weight).sin()
    return torch.autograd.grad(messages.sum(), positions, create_graph=True)[0]


def test_a_neighbour_list_stays_in_the_program(compilations):
    run = nn_mlir.torch.compile(forces, strict=True)
    make = lambda atoms: (torch.randn(atoms, 3, dtype=torch.float64), random(4))  # noqa: E731
    assert_compiles_twice(compilations, run, forces, make, [8, 12, 40, 2, 1, 8])
    assert not events("cut")


DATA_OPS = {
    "mask": lambda x: x[x > 0].exp(),
    "masked rows": lambda x: (x[x[:, 0] > 0] @ x[:3]).mean(0),
    "written": lambda x: (x * 1).index_put((x > 0,), x[x > 0].cumsum(0)),
    "repeats": lambda x: x.repeat_interleave((x[:, 0].abs() * 2).long(), 0),
    "count": lambda x: x.new_ones(int((x > 0).sum()) + 1).cumsum(0) * x[0, 0],
    "number": lambda x: (x.sin(), (x > 0).sum().item() + 1),
    "unique": lambda x: torch.unique(x.long(), return_inverse=True, return_counts=True),
    "bins": lambda x: torch.bincount(x.abs().long().flatten()),
}


@pytest.mark.parametrize("model", DATA_OPS.values(), ids=DATA_OPS)
def test_a_size_that_depends_on_data(model):
    run = nn_mlir.torch.compile(model, strict=True)
    for x in random(5, 3), random(5, 3), -random(5, 3).abs().detach().requires_grad_():
        assert_same_calls(run, model, x, order=2)
    assert len(events("compiled")) == 1


def test_a_branch_on_such_a_size_costs_one_cut():
    def model(x):
        chosen = x[x > 0]
        return chosen.sin() if len(chosen) > 3 else chosen.cos()

    run = nn_mlir.torch.compile(model, strict=True)
    for count in (6, 2, 5, 7, 3):
        assert_same_calls(run, model, torch.arange(count - 9.0, count).add(1).requires_grad_())
    assert len(events("cut")) == 1


def test_an_asserted_size_is_checked():
    def model(x):
        chosen = x[x > 0]
        torch._check(chosen.shape[0] <= 2)
        return chosen.sum()

    run = nn_mlir.torch.compile(model, strict=True)
    assert run(torch.tensor([1.0, -1, 2])) == 3
    with pytest.raises(RuntimeError, match="3 <= 2 is false"):
        run(torch.ones(3))


def test_an_op_that_needs_fixed_sizes_goes_to_eager_in_the_end():
    def model(x):
        return torch.fft.rfft(x.sin()).abs().exp()

    run = compiled(model, strict=False)
    with pytest.warns(FallbackWarning, match="fft_rfft in eager: .* fixed sizes"):
        for length in range(4, 12):
            assert_same_calls(run, model, random(length))
    count = len(events("compiled"))
    assert_same_calls(run, model, random(30))
    assert len(events("compiled")) == count


def test_python_state_that_keeps_changing_is_named():
    def model(x, name):
        return x.sin() * len(name)

    run = compiled(model)
    with pytest.warns(FallbackWarning, match="compiled at each call: .*name"):
        for step in range(10):
            assert_same_calls(run, model, torch.ones(2), f"step {step}")
