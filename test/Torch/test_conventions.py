"""Ties, kinks, dtypes and bad indices, which OpInfo's random samples seldom meet."""

import math

import pytest
import torch
import torch.nn.functional as F
from comparing import assert_matches_eager, compiled, random

import nn_mlir


def floats(values, dtype=torch.float64):
    return torch.tensor(values, dtype=dtype, requires_grad=True)


def assert_each_matches_eager(functions, *args, **options):
    """One program serves all, but each has arguments of its own, and so gradients."""

    def all_of_them(*copies):
        return [function(*own) for function, own in zip(functions, copies, strict=True)]

    assert_matches_eager(all_of_them, *[args] * len(functions), **options)


def test_kinks_of_activations():
    functions = [
        torch.abs,
        torch.relu,
        F.relu6,
        F.hardtanh,
        F.leaky_relu,
        F.hardswish,
        F.hardshrink,
        F.softshrink,
        F.selu,
        F.logsigmoid,
        lambda x: F.elu(x, 0.5),
        lambda x: F.softplus(x, 2, 5),
        lambda x: F.threshold(x, 0.5, 7),
        lambda x: x.clamp(-1, 3),
        lambda x: x.clamp(min=0),
        lambda x: x.clamp(max=0),
        lambda x: F.huber_loss(x, torch.zeros_like(x), reduction="none"),
        lambda x: F.smooth_l1_loss(x, torch.zeros_like(x), reduction="none", beta=0.5),
    ]
    assert_each_matches_eager(functions, floats([-3, -1, -0.5, 0, 0.5, 1, 3, 6]))


def test_ties_between_operands():
    functions = [
        torch.maximum,
        torch.minimum,
        torch.fmax,
        torch.fmin,
        torch.clamp_min,
        torch.clamp_max,
        torch.logaddexp,
        lambda a, b: a.clamp(b, b.flip(0)),
    ]
    assert_each_matches_eager(functions, floats([0, 1, 2, -1, 1]), floats([0, 1, 1, 2, 1]))


def test_ties_in_reductions():
    functions = [
        torch.max,
        torch.min,
        torch.median,
        lambda x: x.amax(1),
        lambda x: x.max(1),
        lambda x: x.min(0),
        lambda x: x.aminmax(dim=1),
        lambda x: x.argmax(),
        lambda x: x.cummax(1),
        lambda x: x.median(1),
        lambda x: x.sort(descending=True, stable=True),
        lambda x: x.norm(math.inf, 1),
    ]
    assert_each_matches_eager(functions, floats([[1, 3, 3, 1], [1, 2, -2, 2], [3, 3, 3, 3]]))


def test_zeros_in_products_and_powers():
    functions = [
        torch.prod,
        lambda x: x.prod(1),
        lambda x: x.cumprod(1),
        lambda x: x**0,
        lambda x: x**1,
        lambda x: x**2,
        lambda x: x**2.5,
        lambda x: x.norm(1, 1),
    ]
    assert_each_matches_eager(functions, floats([[2, 0, 3], [0, 0, 3], [2, 4, 3]]))


def test_slopes_that_eager_defines_as_zero():
    functions = [
        lambda x: x.norm(dim=1),
        lambda x: x.norm(3, 1),
        lambda x: x.norm(0.5, 1),
        lambda x: x.std(1),
        lambda x: (x + 0.1).std(1),
        lambda x: torch.cdist(x, x),
        lambda x: torch.atan2(x, 2 * x),
        lambda x: x.copysign(-x),
        lambda x: 0**x,
        lambda x: F.prelu(x, x[1]),
        lambda x: x ** x.flip(1),
        lambda x: F.normalize(x),
        lambda x: F.binary_cross_entropy(x, torch.full_like(x, 0.25)),
    ]
    assert_each_matches_eager(functions, floats([[0, 0, 0], [0.5, 0, 1]]), order=1)


def test_second_derivative_of_a_zero_norm_is_finite():
    x = floats([[0, 0], [3, 4]])
    (slope,) = torch.autograd.grad(compiled(lambda x: x.norm(dim=1))(x).sum(), x, create_graph=True)
    (curvature,) = torch.autograd.grad(slope[:, 0].sum(), x)
    torch.testing.assert_close(curvature, floats([[0, 0], [16 / 125, -12 / 125]]))


def test_nan():
    functions = [
        torch.sign,
        torch.max,
        torch.nansum,
        torch.nanmedian,
        torch.nan_to_num,
        lambda x: x.clamp(0, 1),
        lambda x: x.max(0),
        lambda x: x.min(0),
        lambda x: x.median(0),
        lambda x: x.cummin(0),
        lambda x: x.sort(stable=True),
        lambda x: x.topk(3),
        lambda x: x.fmax(x.flip(0)),
        lambda x: torch.addmv(x, torch.eye(5, dtype=x.dtype), torch.ones_like(x), beta=0),
    ]
    assert_each_matches_eager(functions, floats([2, math.nan, -3, 0.5, 1]), order=1)


def test_topk_takes_each_masked_element_once():
    values, indices = compiled(lambda x: x.topk(4))(torch.tensor([-math.inf, 1, -math.inf, 2]))
    assert (values.tolist(), indices.tolist()) == ([2, 1, -math.inf, -math.inf], [3, 1, 0, 2])


def test_repeated_indices():
    functions = [
        lambda x, i, v: x.index_put((i,), v),
        lambda x, i, v: x.index_put((i,), v[0]),
        lambda x, i, v: x.index_put((i - 4,), v, accumulate=True),
        lambda x, i, v: x.index_copy(0, i, v),
        lambda x, i, v: x.index_fill(0, i, v[0]),
        lambda x, i, v: x.index_add(0, i, v, alpha=2),
        lambda x, i, v: x.scatter(0, i, v),
        lambda x, i, v: x.scatter_reduce(0, i, v, "amax"),
        lambda x, i, v: x.scatter_reduce(0, i, v, "amin", include_self=False),
        lambda x, i, v: x.scatter_reduce(0, i, v, "mean", include_self=False),
    ]
    index = torch.tensor([2, 0, 2, 2, 3])
    assert_each_matches_eager(functions, floats([1, 2, 5, 7]), index, floats([5, 1, 5, 4, 6]))


def test_writes_through_views_and_masks():
    def write(x, row):
        y = x * 2
        y[1] = row
        y[:, ::2] += row[:2]
        y.diagonal().add_(1)
        y.t()[3].zero_()
        y.view(-1)[5:7] = 3
        y.narrow(1, 2, 2).sin_()
        y.unsqueeze(0).permute(2, 0, 1)[2].mul_(3)
        y[y > 1] = row[0]
        y[x[:, 0] > 0] = row
        y[:, row > 0.5] = x[:, :1]
        return y

    assert_matches_eager(write, random(3, 4), random(4))


def test_promotion_and_integers():
    def mixed(small, large, half, scalar):
        return (
            *(small + large, small * 2.5, small + 100, small == 300, large / 2, half * scalar),
            *(half > scalar, large > 2.5, small.sum(), (large > 0).sum(), (large > 0) + True),
            *(large // -2, large % -2, large.fmod(-2), large.div(-2, rounding_mode="trunc")),
            *(large ** large.flip(0), large << 2, large.float().to(torch.uint8), large.sqrt()),
        )

    small, large = torch.tensor([44, 200, 0, 7], dtype=torch.uint8), torch.tensor([-3, 5, 1, -1])
    assert_matches_eager(mixed, small, large, random(4, dtype=torch.float16), random(), order=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_floats_round_once(dtype):
    def formulas(x, y):
        return x.add(y, alpha=3), x.addcmul(x, y), x.lerp(y, 0.25), F.hardswish(x), x * 1.001

    x, y = torch.randn(2, 200).to(dtype)
    wide = [result.to(dtype) for result in formulas(x.float(), y.float())]
    torch.testing.assert_close(list(compiled(formulas)(x, y)), wide, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("function", "bad"),
    [
        (lambda x, i: x[i], -4),
        (lambda x, i: x[i, i + 2], 2),
        (lambda x, i: x.index_put((i,), x[0]), 3),
        (lambda x, i: x.index_select(1, i), -1),
        (lambda x, i: x.index_add(0, i, x[:1]), 3),
        (lambda x, i: x.gather(1, i[None]), -1),
        (lambda x, i: x.scatter(1, i[None], 0.0), 4),
        (lambda x, i: x.scatter_add(1, i[None], x), 4),
        (lambda x, i: F.nll_loss(x[:1], i), 4),
        (lambda x, i: F.binary_cross_entropy(x * i, x), 5),
        (lambda x, i: x.masked_scatter(x < i, x[0]), 2),
        (lambda x, i: 1 // (i - 1), 1),
        (lambda x, i: x[:1].repeat_interleave(i + 2, 0, output_size=2), 1),
    ],
)
def test_bad_values_are_errors(function, bad):
    torch._dynamo.reset()
    x, ours = torch.full((3, 4), 0.5), compiled(function)
    with pytest.raises((IndexError, RuntimeError)):
        function(x, torch.tensor([bad]))
    with pytest.raises(nn_mlir.RunError):
        ours(x, torch.tensor([bad]))
    torch.testing.assert_close(ours(x, torch.tensor([0])), function(x, torch.tensor([0])))


def test_every_order_of_a_value_and_its_bounds():
    x, low, high = torch.cartesian_prod(*[floats([0, 1, 2, math.nan]).detach()] * 3).T
    functions = [
        torch.clamp,
        lambda x, low, _: x.clamp(min=low),
        lambda x, _, high: x.clamp(max=high),
        lambda x, low, high: torch.fmax(x, low) + 3 * torch.fmin(x, high),
        lambda x, *_: x.clamp(0, 2) + 3 * x.clamp(1, 1) + 5 * x.clamp_min(1) + 7 * x.clamp_max(1),
        lambda x, low, _: F.margin_ranking_loss(x, low, torch.ones_like(x), 1, reduction="none"),
        lambda x, *_: F.hinge_embedding_loss(x, -torch.ones_like(x), reduction="none"),
    ]
    operands = [each.clone().requires_grad_() for each in (x, low, high)]
    assert_each_matches_eager(functions, *operands, order=1)


@pytest.mark.filterwarnings("ignore::nn_mlir.torch.FallbackWarning")
@pytest.mark.parametrize(
    ("dtype", "number"), [(torch.int8, 300), (torch.uint8, -300), (torch.float16, -1e9)]
)
@pytest.mark.parametrize(
    "function",
    [
        lambda x, n: x.clamp(n, n),
        lambda x, n: x.clamp(max=n),
        lambda x, n: x.masked_fill(x > 2, n),
        lambda x, n: torch.where(x > 2, x, n),
        lambda x, n: torch.full_like(x, n),
        lambda x, n: x.clone().fill_(n),
        lambda x, n: x.index_fill(0, torch.tensor([1]), n),
        lambda x, n: x.scatter(0, torch.tensor([1]), n),
        lambda x, n: F.pad(x, (1, 1), value=n),
        lambda x, n: F.threshold(x, 2, n),
        lambda x, n: F.hardtanh(x, -abs(n), abs(n)),
        lambda x, n: torch.add(x, x, alpha=n),
        lambda x, n: (x + n, x * n, x < n, x == n),
    ],
)
def test_a_number_that_does_not_fit(function, dtype, number):
    x, run = torch.tensor([1, 5, 100], dtype=dtype), compiled(function, strict=False)
    try:
        expected = function(x, number)
    except RuntimeError:
        with pytest.raises(RuntimeError):
            run(x, number)
    else:
        torch.testing.assert_close(run(x, number), expected)


@pytest.mark.parametrize("label", [-2, 3])
def test_one_hot_checks_its_labels(label):
    run = compiled(lambda labels: F.one_hot(labels, num_classes=3))
    assert run(torch.tensor([2, 0])).tolist() == [[0, 0, 1], [1, 0, 0]]
    with pytest.raises(RuntimeError, match="class values"):
        run(torch.tensor([2, label]))


def test_a_half_scalar_times_a_number_that_changes():
    run, x = compiled(lambda x, scale: x * scale), torch.tensor(2e-3, dtype=torch.float16)
    for scale in 1.5, 2.5, 1e6:
        torch.testing.assert_close(run(x, scale), x * scale)


def test_float32_is_as_right_as_float64_at_extremes():
    def hard(x):
        logits = x * 12
        easy = F.binary_cross_entropy_with_logits(logits, (x > 0).to(x.dtype), reduction="none")
        flat = F.group_norm((x.detach() * 0 + 4321.1).expand(2, 35, 4), 1)
        return easy, (x * 1e-28).std(), (x * 1e25).std(), flat.abs().max() > 1e-3

    sides = []
    for function, dtype in (compiled(hard), torch.float32), (hard, torch.float64):
        x = floats([-1.5, -1, 1.25, 1.5], dtype)
        easy, *others = function(x)
        sides.append([*others, *torch.autograd.grad(easy.sum(), x)])
    torch.testing.assert_close(*sides, rtol=1e-4, atol=0, check_dtype=False)


def test_running_totals_do_not_fall():
    x = torch.rand(6, 500) * (torch.rand(6, 500) < 0.1)
    for totals in compiled(lambda x: (x.cumsum(1), (x * 30 - 30).logcumsumexp(1)))(x):
        assert (totals.diff() >= 0).all()


def test_a_convolution_sums_only_its_own_window():
    x, w = torch.zeros(2, 32, 24, 24), torch.rand(32, 32, 3, 3)
    x[..., 10, 10] = 1e30
    run = compiled(lambda x: F.conv2d(x.abs(), w, padding=1))
    assert torch.equal(run(x) != 0, F.conv2d(x, w, padding=1) != 0)
