"""`torch.func` and forward mode, inside a compiled function and around one."""

import pytest
import torch
from comparing import assert_same_calls, compiled, events, random
from torch import nn
from torch.autograd import forward_ad
from torch.autograd import functional as autograd
from torch.func import functional_call, grad, hessian, jacfwd, jacrev, jvp, vjp, vmap
from torch.testing import assert_close

import nn_mlir.torch
from nn_mlir.torch import FallbackWarning


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(3, 4), nn.LayerNorm(4), nn.Linear(4, 2)

    def forward(self, x):
        x = self.first(x)
        if torch.compiler.is_compiling():
            return self.last(self.norm(x).tanh())
        # Eager's own layer norm has wrong derivatives of its derivatives.
        x = (x - x.mean(-1, True)) * (x.var(-1, False, True) + self.norm.eps).rsqrt()
        return self.last((x * self.norm.weight + self.norm.bias).tanh())


def energy(model):
    return lambda x: model(x).square().sum()


def per_sample(model, x):
    def loss(weights, row):
        return functional_call(model, weights, row).square().sum()

    weights = {name.removeprefix("_orig_mod."): w for name, w in model.named_parameters()}
    return list(vmap(grad(loss), (None, 0))(weights, x).values())


def late_pullback(model, x):
    y, pull_back = vjp(model, x)
    return pull_back(y.sin())[0] + pull_back(y)[0]


def duals(model, x):
    with forward_ad.dual_level():
        y, slope = forward_ad.unpack_dual(model(forward_ad.make_dual(x, x.cos())))
        return y, slope


def without_gradients(model, x):
    with torch.no_grad():
        slopes = grad(energy(model))(x), jvp(model, (x * 2,), (x,))[1], hessian(energy(model))(x[0])
    return [model(x).sum() * slope for slope in slopes]


TRANSFORMS = {
    "grad": lambda model, x: grad(energy(model))(x),
    "vmap": lambda model, x: vmap(vmap(lambda a, b: model(a * b), (0, None)), (None, 0), 1)(x, x),
    "jvp": lambda model, x: jvp(model, (x,), (x.sin(),)),
    "nested jvp": lambda model, x: jvp(lambda y: jvp(model, (y,), (y,))[1], (x,), (x.cos(),)),
    "jacobians": lambda model, x: (jacrev(model)(x), jacfwd(model)(x)),
    "hessian": lambda model, x: vmap(hessian(energy(model)))(x),
    "grad of grad": lambda model, x: grad(lambda y: grad(energy(model))(y).sin().sum())(x),
    "aux": lambda model, x: grad(lambda y: (energy(model)(y), model(y)), has_aux=True)(x),
    "per sample": per_sample,
    "late pullback": late_pullback,
    "duals": duals,
    "without gradients": without_gradients,
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_inside_is_one_program(name):
    model, transform = Net().double(), TRANSFORMS[name]
    run = nn_mlir.torch.compile(transform, strict=True)
    assert_same_calls(run, transform, model, random(4, 3), weights=list(model.parameters()))
    assert (len(events("compiled")), events("cut")) == (1, [])


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_model_stays_compiled_under_a_transform(name):
    model, transform = Net().double(), TRANSFORMS[name]
    run = nn_mlir.torch.compile(model, strict=True)
    sides = (lambda x, own=own: transform(own, x) for own in (run, model))
    assert_same_calls(*sides, random(4, 3), weights=list(model.parameters()))
    assert events("compiled")
    assert not events("fallback")


def test_the_plain_backend_takes_transforms_at_any_size():
    model = Net().double()

    def curvature(x):
        return vmap(hessian(energy(model)))(x)

    run = compiled(curvature)
    for rows in (4, 5, 7):
        assert_same_calls(run, curvature, random(rows, 3), weights=list(model.parameters()))
    assert len(events("compiled")) == 2


def test_an_op_with_no_rule_leaves_the_rest_of_a_transform_compiled():
    def model(x):
        return vmap(grad(lambda y: torch.matrix_exp(y.sin()).cos().sum()))(x)

    with pytest.warns(FallbackWarning, match="matrix_exp"):
        assert_same_calls(nn_mlir.torch.compile(model), model, random(2, 3, 3))
    assert len(events("compiled")) == 2


def test_a_tangent_passes_through_no_grad():
    def inner(x):
        with torch.no_grad():
            scale = x.exp()
        return x.sin() * scale

    def model(x):
        return jvp(inner, (x,), (x.cos(),))

    assert_same_calls(nn_mlir.torch.compile(model, strict=True), model, random(3))


@pytest.mark.parametrize(("randomness", "distinct"), [("same", 1), ("different", 6)])
@pytest.mark.parametrize("is_inside", [True, False])
def test_random_numbers_in_a_map(randomness, distinct, is_inside):
    def noisy(x):
        return x + torch.rand(50)

    if is_inside:
        run = nn_mlir.torch.compile(vmap(noisy, randomness=randomness), strict=True)
    else:
        run = vmap(nn_mlir.torch.compile(noisy, strict=True), randomness=randomness)
    assert len(run(torch.zeros(6, 50)).unique(dim=0)) == distinct
    assert len(events("compiled")) == 1


BATCHED = {
    "jacobian": lambda f, x: autograd.jacobian(f, x, vectorize=True, create_graph=True),
    "forward": lambda f, x: autograd.jacobian(f, x, vectorize=True, strategy="forward-mode"),
    "hessian": lambda f, x: autograd.hessian(energy(f), x, vectorize=True, create_graph=True),
    "cotangents": lambda f, x: [
        torch.autograd.grad(f(x), x, x.new_ones(count, 4, 2).cumsum(0), is_grads_batched=True)
        for count in (2, 3, 5)
    ],
    "vmap": lambda f, x: vmap(
        lambda v, y: torch.autograd.grad(y, x, v, create_graph=True), (0, None)
    )(x.new_ones(3, 4, 2).cumsum(0), f(x)),
}


@pytest.mark.parametrize("take", BATCHED.values(), ids=BATCHED)
def test_batched_cotangents_and_tangents(take):
    model = Net().double()
    sides = (lambda x, own=own: take(own, x) for own in (compiled(model), model))
    assert_same_calls(*sides, random(4, 3), weights=list(model.parameters()))
    assert not events("fallback")


def test_a_function_of_nn_mlirs_takes_transforms():
    op, x = nn_mlir.torch.function(lambda x: nn_mlir.tanh(x).sum()), random(2, 3)
    wanted = vmap(hessian(lambda x: x.tanh().sum()))(x)
    assert_close(vmap(hessian(op))(x), wanted)
    assert_close(nn_mlir.torch.compile(lambda x: vmap(hessian(op))(x), strict=True)(x), wanted)


def test_pytorchs_settings_stay_as_they_were():
    before = torch._dynamo.config.get_config_copy()
    nn_mlir.torch.compile(lambda x: grad(torch.sum)(x))(random(2))
    assert torch._dynamo.config.get_config_copy() == before


def test_a_tangent_from_outside_passes_through_no_grad():
    def model(x):
        y = x.sin()
        with torch.no_grad():
            return y, y.exp()

    sides = (lambda x, own=own: jvp(own, (x,), (x.cos(),)) for own in (compiled(model), model))
    assert_same_calls(*sides, random(3))


def test_a_tangent_from_outside_is_read_inside():
    def slope(x):
        return forward_ad.unpack_dual(x.sin()).tangent

    x = random(3)
    with forward_ad.dual_level():
        assert_close(compiled(slope)(forward_ad.make_dual(x, 2 * x)), 2 * x * x.cos())
