"""Under autocast, gradients are as near to f64's as eager's are."""

import copy

import pytest
import torch
from comparing import compiled
from torch import nn

pytestmark = pytest.mark.on("cpu")


def critic():
    return nn.Sequential(nn.Conv2d(3, 32, 3, padding=1), nn.SiLU(), nn.Conv2d(32, 48, 2, 2))


MODELS = {
    "convolutions": (critic, (3, 3, 12, 12)),
    "transformer": (lambda: nn.TransformerEncoderLayer(64, 4, 96, 0, "gelu"), (33, 3, 64)),
    "lstm": (lambda: nn.LSTM(24, 128), (9, 5, 24)),
    "projected": (lambda: nn.LSTM(24, 64, proj_size=17), (9, 5, 24)),
    "gru": (lambda: nn.GRU(24, 33, bidirectional=True), (9, 5, 24)),
}


def gradients(model, x, wrap=lambda model: model):
    with torch.autocast("cpu", torch.bfloat16, enabled=x.dtype == torch.float32):
        y = wrap(model)(x)
    loss = (y[0] if isinstance(y, tuple) else y).double().sin().sum()
    return torch.cat([g.flatten() for g in torch.autograd.grad(loss, [*model.parameters()])])


@pytest.mark.parametrize(("make", "shape"), MODELS.values(), ids=MODELS)
def test_gradients(make, shape):
    torch.manual_seed(0)
    model, x = make(), torch.randn(shape)
    exact = gradients(copy.deepcopy(model).double(), x.double())
    # oneDNN has no LSTM in bf16 for some processors.
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        eagers = gradients(model, x)
    assert gradients(model, x, compiled).dist(exact) <= 1.5 * eagers.dist(exact)
