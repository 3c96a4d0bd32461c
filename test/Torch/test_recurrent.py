"""`nn.LSTM`, `nn.GRU` and `nn.RNN`."""

import pytest
import torch
from comparing import assert_same_calls, compiled, events, random
from torch import nn

LAYERS = {
    "lstm": lambda: nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True),
    "projected": lambda: nn.LSTM(3, 4, bias=False, proj_size=2),
    "gru": lambda: nn.GRU(3, 4, 2, bidirectional=True),
    "wide": lambda: nn.GRU(3, 80),
    "wide_both_ways": lambda: nn.LSTM(3, 64, bidirectional=True),
    "tanh": lambda: nn.RNN(3, 4),
    "relu": lambda: nn.RNN(3, 4, nonlinearity="relu", bias=False),
}


@pytest.mark.parametrize("make", LAYERS.values(), ids=LAYERS)
def test_matches_eager(make):
    layer = make().double()
    assert_same_calls(
        compiled(layer), layer, random(5, 2, 3), order=2, weights=list(layer.parameters())
    )
    assert len(events("compiled")) == 1


@pytest.mark.parametrize("width", [4, 64])
def test_a_given_state_and_any_length(width):
    layer = nn.LSTM(3, width).double()
    run = compiled(layer)
    for steps, batch in [(5, 2), (7, 3), (40, 6), (2, 5)]:
        state = random(1, batch, width), random(1, batch, width)
        assert_same_calls(
            run, layer, random(steps, batch, 3), state, weights=list(layer.parameters())
        )
    assert len(events("compiled")) == 2


def test_dropout_comes_between_layers():
    layer, x = nn.GRU(3, 4, 2, dropout=0.5), torch.randn(5, 2, 3)
    run = compiled(layer)
    (_, first), (_, second) = run(x), run(x)
    assert torch.equal(first[0], second[0])
    assert not torch.equal(first[1], second[1])
