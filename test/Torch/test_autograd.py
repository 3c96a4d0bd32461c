"""What gradients flow where, and to which order."""

import gc
import weakref

import pytest
import torch
from comparing import assert_matches_eager, compiled, derivatives, random
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint


def test_fourth_order():
    assert_matches_eager(lambda x, w: (x @ w).tanh() * 0.5, random(2, 3), random(3, 3), order=4)


def test_the_backward_is_compiled_too():
    x = random(3)
    y = compiled(lambda x: x.sin().exp())(x)
    (gradient,) = torch.autograd.grad(y, x, torch.ones_like(y), create_graph=True)
    assert y.grad_fn.name() == gradient.grad_fn.name() == "CompiledBackward"


def test_shared_weights():
    layer = torch.nn.Linear(3, 3).double()
    assert_matches_eager(torch.nn.Sequential(layer, torch.nn.Tanh(), layer), random(2, 3))
    x = random(3)
    assert_close(derivatives([compiled(torch.mul)(x, x)], [x], 2), derivatives([x * x], [x], 2))


def test_an_unreached_input_has_no_gradient():
    x, y = random(3), random(3)
    first, _ = compiled(lambda x, y: (x.sin() * y.detach(), y.cos()))(x, y)
    first.sum().backward()
    assert y.grad is None
    assert_close(x.grad, x.cos() * y)


def test_an_unused_output_adds_no_nan():
    run = compiled(lambda x: (x * 2, x.sqrt()))
    for used in (0, 0, 1, 0):
        x = torch.tensor([0.0, 4.0], requires_grad=True)
        run(x)[used].sum().backward()
        assert x.grad.tolist() == [[2, 2], [float("inf"), 0.25]][used]


def test_a_graph_is_freed_unless_retained():
    x = random(3)
    y = compiled(lambda x: x.exp().sin())(x).sum()
    y.backward(retain_graph=True)
    y.backward()
    assert_close(x.grad, 2 * x.exp().cos() * x.exp())
    with pytest.raises(RuntimeError, match="second time"):
        y.backward()


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_needed_input_that_has_changed_is_an_error(create_graph):
    x, w = random(3, 3), random(3, 3)
    y = compiled(lambda x, w: x @ w)(x, w).sum()
    with torch.no_grad():
        w += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        torch.autograd.grad(y, x, create_graph=create_graph)


@pytest.mark.parametrize("change", [lambda x: x.add_(1), lambda x: x.data.add_(1)])
def test_an_input_that_eager_does_not_save_may_change(change):
    def model(x, centre):
        return (x - centre).exp().square()

    sides = []
    for run in (compiled(model), model):
        x, centre = torch.linspace(-1, 1, 3, requires_grad=True), torch.ones(3)
        inner = x * 2
        y = run(inner, centre)
        change(inner), change(centre)
        sides.append(derivatives([y], [x], 2))
    assert_close(*sides)


def test_a_graph_without_a_backward_pass_is_freed():
    h = random(3) * 2
    h += compiled(lambda h: h.exp())(h)
    alive = weakref.ref(h)
    del h
    gc.collect()
    assert alive() is None


def test_independent_losses_have_their_own_backward_passes():
    x, y = random(3), random(3)
    for loss in compiled(lambda x, y: (x.sin().sum(), y.exp().sum()))(x, y):
        loss.backward()
    assert_close([x.grad, y.grad], [x.cos(), y.exp()])


def test_a_no_grad_block_is_not_differentiated():
    def scaled(x):
        with torch.no_grad():
            scale = x.abs().sum()
        return x.sin() / scale, scale

    assert_matches_eager(scaled, random(4))


@pytest.mark.filterwarnings("ignore:To copy construct")
def test_every_way_to_cut_a_gradient():
    def cut(x):
        return x * x.detach() + x * x.data + x * torch.tensor(x) + x * torch.ones_like(x)

    assert_matches_eager(cut, random(4))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_call_without_gradients(mode):
    layer, x = torch.nn.Linear(3, 2), torch.randn(4, 3)
    run = compiled(layer)
    with mode():
        y = run(x.clone())
    assert not y.requires_grad
    assert_close(y, layer(x))
    assert run(x).requires_grad


def test_enable_grad_inside_no_grad():
    def inner(x):
        with torch.enable_grad():
            return x.sin()

    x = random(3)
    with torch.no_grad():
        y = compiled(inner)(x)
    assert_close(torch.autograd.grad(y.sum(), x)[0], x.cos())


def edges_and_energy(positions):
    edges = positions[1:] - positions[:-1]
    return edges, edges.square().sum(1).sqrt().sum() + positions.sin().sum()


def view_and_energy(positions):
    edges = (positions * 2).view(-1)
    return edges, edges.cos().sum()


def changed_and_energy(positions):
    edges = positions * 2
    before = edges.sum()
    edges.tanh_()
    return edges, edges.exp().sum() + before


def energy_of_part(positions):
    edges = positions.sin()
    other = edges.cos()
    return edges, edges.square().sum() + other.sum(), other


def returned_after_a_cut(positions):
    edges = positions * 2
    energy = edges.sin().sum()
    with torch.no_grad():
        scale = edges.sum()
    return edges.contiguous(), energy + (edges * scale).sum()


@pytest.mark.parametrize(
    "model",
    [returned_after_a_cut, edges_and_energy, view_and_energy, changed_and_energy, energy_of_part],
)
def test_the_gradient_of_one_output_by_another(model):
    positions, sides = random(4, 3), []
    for run in (compiled(model), model):
        edges, energy, *_ = run(positions)
        (forces,) = torch.autograd.grad(energy, edges, create_graph=True)
        sides.append((forces, derivatives([forces], [positions], 1)))
    assert_close(*sides)


def test_the_gradient_by_an_input_that_was_changed():
    def model(x):
        return x.mul_(3).sin().sum()

    x = random(3) * 1
    assert_close(torch.autograd.grad(compiled(model)(x), x)[0], x.cos())


def test_grad_inside_the_compiled_function():
    def forces(positions, weight):
        edges = (positions[1:] - positions[:-1]) * weight
        return torch.autograd.grad(edges.sin().sum(), edges, create_graph=True)[0] * edges

    assert_matches_eager(forces, random(4, 3), random(3))


def test_hooks_on_an_intermediate():
    def model(x):
        y = x.sin()
        y.register_hook(lambda gradient: gradient * 3)
        return y.exp() + x

    assert_matches_eager(model, random(3))


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoint(reentrant):
    def model(x, w):
        return checkpoint(lambda x, w: (x @ w).tanh().exp(), x.sin(), w, use_reentrant=reentrant)

    x, w = random(2, 3), random(3, 3)
    outputs = compiled(model)(x, w), (x.sin() @ w).tanh().exp()
    assert_close(*(derivatives([y], [x, w], 2) for y in outputs))


def test_checkpoint_around_a_compiled_function():
    x = random(3)
    y = checkpoint(compiled(lambda x: x.exp().sin()), x, use_reentrant=False)
    assert_close(derivatives([y], [x], 2), derivatives([x.exp().sin()], [x], 2))


def test_checkpoint_while_the_used_outputs_change():
    def block(x):
        return x.sin().exp(), x.cos().exp()

    sides, x = [], random(3)
    for run in (compiled(block), block):
        first, _ = checkpoint(run, x, use_reentrant=False)
        _, second = checkpoint(run, first, use_reentrant=False)
        sides.append(derivatives([second], [x], 1))
    assert_close(*sides)


def test_checkpoint_around_running_statistics():
    norm, x = torch.nn.BatchNorm1d(3).double(), random(4, 3)

    def model(x):
        return checkpoint(norm, x.sin(), use_reentrant=False).exp()

    assert_close(*(derivatives([run(x)], [x, norm.weight], 1) for run in (compiled(model), model)))


def test_empty_tensors_have_derivatives():
    assert_matches_eager(lambda x: torch.stack([x.cumprod(0), x.sin()]), random(0, 2))
