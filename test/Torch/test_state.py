"""Writes in place, shared memory, running statistics, random numbers and changing shapes."""

import copy

import pytest
import torch
from comparing import assert_matches_eager, compiled, derivatives, random
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

import nn_mlir.torch


def test_in_place_ops_on_intermediates():
    def model(x):
        y = x * 2
        y[0] = x[1].sin()
        y[:, 1:].mul_(3)
        y.t().add_(1)
        y.unsqueeze_(0)
        return y.relu_()

    assert_matches_eager(model, random(3, 3))


def test_in_place_ops_on_inputs():
    def model(x, total):
        total += x.square()
        total[0] = 0
        return total.sin()

    assert_matches_eager(model, random(3), torch.randn(3, dtype=torch.float64))


def clamp_without_grad(x):
    with torch.no_grad():
        x.clamp_(-0.5, 0.5)
    return x.sin()


def scale_the_data(x):
    x.data.mul_(2)
    return x.sin()


def scale_a_detached_intermediate(x):
    y = x + 1
    y.detach().mul_(2)
    return y.sin()


def round_an_intermediate_without_grad(x):
    y = x * 3
    with torch.no_grad():
        y[1:].round_()
    return y.sin()


@pytest.mark.parametrize(
    "model",
    [
        clamp_without_grad,
        scale_the_data,
        scale_a_detached_intermediate,
        round_an_intermediate_without_grad,
    ],
)
def test_a_write_that_autograd_does_not_see(model):
    assert_matches_eager(model, random(4))


def test_inputs_that_share_memory():
    def model(a, b):
        before = b * 2
        a.add_(1)
        return before + b

    run, sides = compiled(model), []
    run(torch.zeros(3), torch.zeros(3))
    for call in (run, model):
        base = torch.arange(4.0)
        sides.append((call(base[:3], base[1:]), base))
    assert_close(*sides)


def test_results_share_memory_as_in_eager():
    def model(x):
        y = x * 2
        return x[1:], y, y.t(), y.clone(), (x + 1)[:, 0], x.sin().expand(2, 3, 3)

    sides = []
    for run in (compiled(model), model):
        x = torch.arange(9.0).view(3, 3)
        results = run(x)
        results[0].add_(100)
        results[2][0].zero_()
        sides.append((x, results, [result.stride() for result in results]))
    assert_close(*sides)


def test_a_slice_keeps_its_base():
    y = compiled(lambda x: (x * 2)[2:])(torch.arange(5.0))
    assert y.as_strided((2,), (1,), 1).tolist() == [2, 4]


def test_a_write_through_an_expanded_tensor():
    def model(x):
        y = (x * 2).expand(3, 2)
        y[0].add_(1)
        return y.sin()

    x = torch.randn(2)
    assert_close(compiled(model)(x), model(x))


def test_spectral_norm_called_twice():
    layer = torch.nn.utils.parametrizations.spectral_norm(torch.nn.Linear(3, 3).double())

    class Twice(torch.nn.Sequential):
        def forward(self, x):
            return self[0](self[0](x).tanh())

    assert_matches_eager(Twice(layer), random(2, 3))


def test_a_result_may_be_changed_in_place():
    x = random(2, 3)
    y = compiled(lambda x: (x.t() * 2).exp())(x)
    y.mul_(3)
    assert_close(torch.autograd.grad(y.sum(), x)[0], 6 * (2 * x).exp())


@pytest.mark.parametrize(
    "arrange",
    [
        lambda x: x.contiguous(memory_format=torch.channels_last),
        lambda x: x.transpose(0, 3),
        lambda x: x[:, ::2],
        lambda x: x[:1].expand(3, -1, -1, -1),
        lambda x: x[:0],
    ],
)
def test_strides(arrange):
    base = random(2, 3, 4, 5)
    outputs = compiled(lambda x: x.sin() * x)(arrange(base)), arrange(base).sin() * arrange(base)
    assert_close(*outputs, check_stride=True)
    assert_close(*(derivatives([y], [base], 2) for y in outputs))


@pytest.mark.parametrize("momentum", [0.1, None])
def test_batch_norm_statistics(momentum):
    eager = torch.nn.Sequential(
        torch.nn.Conv2d(2, 3, 1), torch.nn.BatchNorm2d(3, momentum=momentum)
    )
    eager = eager.double()
    model = copy.deepcopy(eager)
    run = compiled(model, strict=momentum is not None)
    for training in (True, True, False, True):
        x, sides = random(4, 2, 3, 3), []
        for module, call in ((model, run), (eager, eager)):
            module.train(training)
            # The second call changes the statistics before the first is differentiated.
            y = call(x) * call(x + 1)
            sides.append((y, module.state_dict(), derivatives([y], [x, *module.parameters()], 2)))
        assert_close(*sides)
    assert model[1].num_batches_tracked == 6


def test_an_eval_pass_keeps_the_statistics_that_it_used():
    model, x = torch.nn.Sequential(torch.nn.BatchNorm1d(3), torch.nn.Tanh()).double(), random(4, 3)
    expected = derivatives([model.eval()(x)], [x], 2)
    y = compiled(lambda x: model(x))(x)
    model.train()(x * 5)
    assert_close(derivatives([y], [x], 2), expected)


def test_running_statistics_carry_no_gradient():
    class Reads(torch.nn.BatchNorm1d):
        def forward(self, x):
            return super().forward(x) * self.running_mean.clone() + self.running_var.clone()

    assert_matches_eager(Reads(3).double(), random(5, 3))


def test_instance_norm_statistics():
    layer = torch.nn.InstanceNorm1d(3, affine=True, track_running_stats=True)
    assert_matches_eager(layer.double(), random(2, 3, 5), order=1)


@pytest.mark.parametrize(
    "wrap", [lambda f, x: f(x), lambda f, x: checkpoint(f, x, use_reentrant=False)]
)
def test_dropout_has_one_mask_at_every_order(wrap):
    x = random(200)
    y = compiled(lambda x: wrap(lambda x: functional.dropout(x**3, 0.25), x))(x)
    mask = (y != 0).double() / 0.75
    assert 120 < mask.count_nonzero() < 180
    assert_close(y, x**3 * mask)
    assert_close(derivatives([y], [x], 3), derivatives([x**3 * mask], [x], 3))


def test_dropout_follows_the_seed_and_the_mode():
    layer, x = torch.nn.Dropout(0.5), torch.ones(100)
    run = compiled(lambda x: torch.stack([layer(x), layer(x)]))
    torch.manual_seed(1)
    first, second = run(x), run(x)
    assert not torch.equal(first, second)
    assert not torch.equal(*first)
    torch.manual_seed(1)
    assert torch.equal(run(x), first)
    layer.eval()
    assert torch.equal(run(x), torch.ones(2, 100))


def test_a_changed_batch_size():
    layer = torch.nn.Linear(6, 2).double()

    def model(x):
        return layer(x.view(x.shape[0], -1)).sum(0) / x.shape[0], x.shape[0] * 2

    run = compiled(model)
    for batch in (4, 3, 5, 1, 4):
        x = random(batch, 2, 3)
        sides = run(x), model(x)
        assert_close(*sides)
        assert_close(*(derivatives(y, [x, layer.weight], 1) for y in sides))


def test_numbers_that_change_at_each_step_need_no_new_code():
    def model(x, weight, step):
        total = 1 - weight
        total *= x.sin()
        return total + x.sum() * weight / step

    run, x = compiled(model), torch.randn(3)
    for step in range(2, 20):
        assert_close(run(x, 1 / step, step), model(x, 1 / step, step))
    assert nn_mlir.torch.report().count("compiled") == 2


def test_autocast():
    layer, x = torch.nn.Linear(8, 4), torch.randn(3, 8)

    def inside(x):
        with torch.autocast("cpu", torch.bfloat16):
            y = layer(x)
        return y, layer(x)

    assert_close(compiled(inside)(x), inside(x), atol=2e-2, rtol=2e-2)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = compiled(layer)(x), layer(x)
    assert_close(*outputs, atol=2e-2, rtol=2e-2)
    assert_close(*(derivatives([y], [layer.weight], 1) for y in outputs), atol=2e-2, rtol=2e-2)
