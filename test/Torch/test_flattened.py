"""Graphs of ATen ops in which `make_fx` has already written out a backward pass."""

import pytest
import torch
from comparing import assert_matches_eager, random
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional

MODELS = {
    "convolution": lambda x, w: functional.conv2d(x, w, w[:, 0, 0, 0], 2, 1).relu(),
    "pools": lambda x, w: functional.avg_pool2d(functional.max_pool2d(x, 2, 1), 2).sin(),
    "layer norm": lambda x, w: functional.gelu(
        functional.layer_norm(x, [6], x[0, 0, 0], x[1, 0, 0])
    ),
    "batch norm": lambda x, w: functional.batch_norm(x, None, None, w[0, :, 0, 0], training=True),
    "group norm": lambda x, w: functional.group_norm(x, 2, w[0, :, 0, 0], w[1, :, 0, 0]).tanh(),
    "resizing": lambda x, w: functional.interpolate(
        functional.pad(x, (1, 1, 1, 1), "reflect"), scale_factor=1.5, mode="bilinear"
    ),
    "log sigmoid": lambda x, w: functional.logsigmoid(x),
    "loss": lambda x, w: functional.cross_entropy(x.flatten(1), torch.tensor([3, 7])),
}


@pytest.mark.parametrize(("name", "model"), MODELS.items(), ids=MODELS)
def test_a_gradient_and_its_own_derivative(name, model):
    def gradients(x, w):
        found = torch.autograd.grad(model(x, w).sin().sum(), (x, w), allow_unused=True)
        return [each for each in found if each is not None]

    x, w = random(2, 4, 5, 6), random(3, 4, 3, 3)
    # Eager cannot differentiate a group norm's backward op.
    assert_matches_eager(make_fx(gradients)(x, w).forward, x, w, order=int(name != "group norm"))
