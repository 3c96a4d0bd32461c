"""Outputs that other outputs come from, which must cost no cut and lose no gradient."""

import pytest
import torch
from comparing import compiled, events, random
from torch.testing import assert_close

import nn_mlir.torch


def layers(x, w):
    first = (x @ w).tanh()
    second = (first @ w).sin() + first
    row = second[0]
    return (second.square().sum() + (first * x).sum() + row.exp().sum()), first, second, row


def plain(loss, first, second, row, w):
    loss.backward()
    return w.grad


def all_used(loss, first, second, row, w):
    (loss + first.sum() + second.cos().sum() + row.sum()).backward()
    return w.grad


def asked_for(loss, first, second, row, w):
    return torch.autograd.grad(loss + first.exp().sum(), [first, second, row, w])


def asked_for_alone(loss, first, second, row, w):
    return torch.autograd.grad(loss, second)


def retained(loss, first, second, row, w):
    first.retain_grad()
    row.retain_grad()
    (loss + second.sum()).backward()
    return first.grad, row.grad, w.grad


def hooked(loss, first, second, row, w):
    seen = []
    second.register_hook(lambda g: g.clamp(-0.1, 0.1))
    first.register_hook(seen.append)
    loss.backward()
    return seen, w.grad


def cleaned_by_a_hook(loss, first, second, row, w):
    for each in first, second:
        each.register_hook(lambda g: g.nan_to_num(1, 2, -2))
    loss.backward(torch.tensor(torch.inf, dtype=loss.dtype))
    return w.grad


def second_order(loss, first, second, row, w):
    (slope,) = torch.autograd.grad(loss, second, create_graph=True)
    return torch.autograd.grad(slope.square().sum(), [second, w])


@pytest.mark.parametrize(
    "use",
    [
        plain,
        all_used,
        asked_for,
        asked_for_alone,
        retained,
        hooked,
        cleaned_by_a_hook,
        second_order,
    ],
)
def test_gradients_by_hidden_states(use):
    x, w = random(2, 3), random(3, 3)
    found = []
    for run in (*[compiled(layers)] * 2, layers):
        w.grad = None
        found.append(use(*run(x, w), w))
    assert_close(found[:2], [found[2]] * 2, equal_nan=True)
    assert (len(events("compiled")), events("cut")) == (1, [])


def test_a_hook_outlasts_its_tensor():
    x, w, gradients = random(2, 3), random(3, 3), []
    for run in (compiled(layers), layers):
        loss, first, *others = run(x, w)
        first.register_hook(torch.zeros_like)
        del first, others
        w.grad = None
        loss.backward()
        gradients.append(w.grad)
    assert_close(*gradients)


def energies_and_forces(positions, w):
    hidden = (positions @ w).sin()
    energies = hidden.square().sum(1)
    (forces,) = torch.autograd.grad(energies.sum(), positions, create_graph=True)
    return energies, forces, hidden


@pytest.mark.parametrize(("count", "is_one_part"), [(2, True), (3, False)])
def test_results_beside_their_own_gradient(count, is_one_part):
    """The forces depend on the value of a hidden state, but not on that of the energies."""

    def model(positions, w):
        return energies_and_forces(positions, w)[:count]

    positions, w, found = random(4, 3), random(3, 3), []
    for run in (nn_mlir.torch.compile(model, strict=True), model):
        energies, forces, *hidden = run(positions, w)
        loss = energies.sin().sum() + forces.square().sum()
        found.append(torch.autograd.grad(loss, [energies, *hidden, w]))
    assert_close(*found)
    assert (not events("cut")) == is_one_part
