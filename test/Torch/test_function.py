"""nn_mlir.torch.function, and the modules made with it."""

import copy
import pickle

import pytest
import torch
from comparing import assert_matches_eager, compiled, derivatives, random
from torch.autograd import gradcheck, gradgradcheck
from torch.nn import functional
from torch.testing import assert_close

import nn_mlir as nn
from nn_mlir.torch import ActiveShift2d, ConvLSTM2d, function


@function
def gated(x, weights, power=2):
    product = x @ weights["w"]
    return {"value": nn.tanh(product) * weights["gain"] ** power, "best": product.argmax(1)}


def gated_in_torch(x, weights, power=2):
    product = x @ weights["w"]
    return {"value": product.tanh() * weights["gain"] ** power, "best": product.argmax(1)}


def test_matches_torch_to_the_third_order():
    x, weights = random(3, 4), {"w": random(5, 4).t(), "gain": random(5)}
    actual, expected = gated(x, weights, power=3), gated_in_torch(x, weights, power=3)
    assert_close(actual, expected)
    inputs = [x, *weights.values()]
    assert_close(*(derivatives([y["value"]], inputs, 3) for y in (actual, expected)))


def test_keeps_a_custom_rule():
    reverse = nn.custom_vjp(lambda x: x)
    reverse.defvjp(lambda x: (x, None), lambda _, cotangent: (-cotangent,))
    op, x = function(reverse), random(3)
    for run in (lambda x: op(x) * 2, compiled(lambda x: op(x) * 2, fullgraph=True)):
        assert torch.autograd.grad(run(x).sum(), x)[0].tolist() == [-2, -2, -2]


def test_is_fused_and_takes_any_batch_in_one_graph():
    weights = {"w": random(4, 5), "gain": random(5)}

    def model(x, layer=gated):
        return layer(x.sin(), weights)["value"].sum()

    run = compiled(model, fullgraph=True, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for batch in (3, 6):
            x = random(batch, 4)
            loss = run(x)
            assert x in [edge.variable for edge, _ in loss.grad_fn.next_functions[:1]]
            assert_close(*(derivatives([y], [x], 2) for y in (loss, model(x, gated_in_torch))))


def test_results_of_two_shapes_in_one_graph():
    pair = function(lambda x: (x + 1, [x * 2, None]))

    def model(x, w):
        first, (second, nothing) = pair(gated(x, {"w": w, "gain": w[0]})["value"])
        return first * second, nothing

    x, w = random(2, 3), random(3, 3)
    assert_close(compiled(model, fullgraph=True)(x, w), model(x, w))


def test_works_under_another_backend():
    x, weights = random(3, 4), {"w": random(4, 5), "gain": random(5)}
    run = torch.compile(lambda x: gated(x, weights)["value"], backend="aot_eager", fullgraph=True)
    outputs = run(x), gated_in_torch(x, weights)["value"]
    assert_close(*(derivatives([y], [x, weights["w"]], 1) for y in outputs))


def test_refuses_what_it_would_get_wrong():
    op = function(nn.tanh)
    with pytest.raises(nn.TraceError, match="device meta"):
        op(torch.empty(2, device="meta"))
    with pytest.raises(nn.TraceError, match="tensor or hashable"):
        op(torch.ones(2).numpy())


def test_active_shift_is_a_bilinear_sample():
    layer, x = ActiveShift2d(3, stride=2, dtype=torch.float64), random(2, 3, 5, 7)
    rows, columns = torch.meshgrid(torch.arange(0, 5, 2), torch.arange(0, 7, 2), indexing="ij")
    channels = []
    for channel, (across, down) in enumerate(layer.shift.t()):
        grid = torch.stack([(columns + across) / 3 - 1, (rows + down) / 2 - 1], -1)
        plane = x[:, channel : channel + 1]
        channels.append(functional.grid_sample(plane, grid.expand(2, 3, 4, 2), align_corners=True))
    outputs = layer(x), torch.cat(channels, 1)
    assert_close(*outputs)
    assert_close(*(derivatives([y], [x, layer.shift], 1) for y in outputs))

    def call(x, shift):
        return torch.func.functional_call(layer, {"shift": shift}, x)

    assert gradgradcheck(call, (x, layer.shift), fast_mode=True)


def test_normalized_shift_gradients_have_unit_length_and_no_derivative():
    layer, x = ActiveShift2d(3, normalize_gradient=True), torch.randn(2, 3, 5, 5)
    (gradient,) = torch.autograd.grad(layer(x).square().sum(), layer.shift, create_graph=True)
    assert_close(gradient.norm(dim=0), torch.ones(3))
    with pytest.raises(nn.CompileError, match="normalize_gradient"):
        gradient[0].sum().backward()


def test_a_missing_derivative_does_not_stop_the_others():
    plain, normalized = (ActiveShift2d(3, normalize_gradient=flag) for flag in (False, True))
    normalized.load_state_dict(plain.state_dict())
    x, found = torch.randn(2, 3, 5, 5, requires_grad=True), []
    for layer in (plain, normalized):
        slope, _ = torch.autograd.grad(layer(x).square().sum(), (x, layer.shift), create_graph=True)
        found.append(torch.autograd.grad(slope.square().sum(), x))
    assert_close(*found)


def conv_lstm_in_torch(layer, x, state, lengths):
    (hidden, cell), outputs = state, []
    for time, frame in enumerate(x.unbind(1)):
        both = torch.cat([frame, hidden], 1)
        i, f, o, g = functional.conv2d(both, layer.weight, layer.bias, padding=1).chunk(4, 1)
        new_cell = (f + 1).sigmoid() * cell + i.sigmoid() * g.tanh()
        running = (time < lengths).view(-1, 1, 1, 1)
        hidden = torch.where(running, o.sigmoid() * new_cell.tanh(), hidden)
        cell = torch.where(running, new_cell, cell)
        outputs.append(hidden)
    return torch.stack(outputs, 1), (hidden, cell)


def test_conv_lstm_matches_its_equations():
    layer, x = ConvLSTM2d(2, 3, 3, dtype=torch.float64), random(2, 3, 2, 4, 5)
    state, lengths = (random(2, 3, 4, 5), random(2, 3, 4, 5)), torch.tensor([3, 2])
    sides = layer(x, state, lengths), conv_lstm_in_torch(layer, x, state, lengths)
    assert_close(*sides)
    inputs = [x, *state, *layer.parameters()]
    assert_close(*(derivatives([outputs, *last], inputs, 2) for outputs, last in sides))
    assert gradcheck(lambda x: layer(x)[1][0], (x,), fast_mode=True)


def test_modules_compile_with_their_neighbours():
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm, self.shift = ConvLSTM2d(1, 2, (3, 1)), ActiveShift2d(2, padding=1)

        def forward(self, x):
            return self.shift(self.lstm(x.tanh())[0][:, -1]).sum(1)

    assert_matches_eager(Network().double(), random(2, 2, 1, 4, 4), order=1)


def test_modules_copy_print_and_refuse_bad_shapes():
    layer, x = ActiveShift2d(3), torch.randn(1, 3, 4, 4)
    for twin in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert_close(twin(x), layer(x))
    assert repr(ConvLSTM2d(1, 2, 3)).startswith("ConvLSTM2d(1, 2, kernel_size=(3, 3)")
    with pytest.raises(ValueError, match=r"\[batch, 3, height, width\], not \[1, 2, 4, 4\]"):
        layer(x[:, :2])
    with pytest.raises(ValueError, match="stride must be"):
        ActiveShift2d(3, stride=0)
