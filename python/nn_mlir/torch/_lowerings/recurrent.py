"""`nn.LSTM`, `nn.GRU` and `nn.RNN`, with a loop over time for each layer and direction."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

import nn_mlir as nn

from ..._tracing.array import Array
from .operands import convert, widen
from .registry import Result, UnsupportedError, lowering

# Takes the input's part of the gates, the state, and what multiplies the hidden state.
_Cell = Callable[[Array, Sequence[Array], Callable[[Array], Array]], list[Array]]


def _lstm(x: Array, state: Sequence[Array], recur: Callable[[Array], Array]) -> list[Array]:
    enter, forget, candidate, leave = nn.split(x + recur(state[0]), 4, -1)
    cell = nn.sigmoid(forget) * state[1] + nn.sigmoid(enter) * nn.tanh(candidate)
    return [nn.sigmoid(leave) * nn.tanh(cell), cell]


def _gru(x: Array, state: Sequence[Array], recur: Callable[[Array], Array]) -> list[Array]:
    given, recalled = nn.split(x, 3, -1), nn.split(recur(state[0]), 3, -1)
    reset, update = (nn.sigmoid(given[n] + recalled[n]) for n in range(2))
    candidate = nn.tanh(given[2] + reset * recalled[2])
    return [candidate + update * (state[0] - candidate)]


_CELLS: dict[str, _Cell] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_tanh": lambda x, state, recur: [nn.tanh(x + recur(state[0]))],
    "rnn_relu": lambda x, state, recur: [nn.relu(x + recur(state[0]))],
}


@torch.library.custom_op("nn_mlir::recur", mutates_args=())
def _recur(
    gates: torch.Tensor,
    state: Sequence[torch.Tensor],
    weight: torch.Tensor,
    bias: torch.Tensor | None,
    projection: torch.Tensor | None,
    cell: str,
    reverse: bool,
) -> list[torch.Tensor]:
    raise UnsupportedError("this op is only ever compiled")


@_recur.register_fake
def _(gates: torch.Tensor, state: Sequence[torch.Tensor], *_: Any) -> list[torch.Tensor]:
    shapes = [(gates.shape[0], *state[0].shape), *(x.shape for x in state)]
    return [gates.new_empty(shape) for shape in shapes]


def _apply(weight: Array, hidden: Array) -> Array:
    """The state stays wide, but a product is in the weight's type, as in eager."""
    return widen(convert(hidden, weight.dtype) @ weight.T)


@lowering(torch.ops.nn_mlir.recur.default)
def recur(
    out: Sequence[Result],
    gates: Array,
    state: Sequence[Array],
    weight: Array,
    bias: Array | None,
    projection: Array | None,
    cell: str,
    reverse: bool,
) -> list[Array]:
    def multiply(hidden: Array) -> Array:
        product = _apply(weight, hidden)
        return product if bias is None else product + widen(bias)

    def step(carry: list[Array], x: Array) -> tuple[list[Array], Array]:
        hidden, *rest = _CELLS[cell](x, carry, multiply)
        hidden = hidden if projection is None else _apply(projection, hidden)
        return [hidden, *rest], hidden

    last, outputs = nn.scan(step, list(map(widen, state)), widen(gates), reverse=reverse)
    return [convert(x, out[0].dtype) for x in (outputs, *last)]


class _Recurrence(torch.autograd.Function):
    """Tells autograd what the results depend on. The compiler takes their derivatives."""

    is_inlined_by_nn_mlir = True

    @staticmethod
    def forward(ctx: Any, cell: str, reverse: bool, *tensors: Any) -> tuple[torch.Tensor, ...]:
        ctx.save_for_backward(*tensors)
        gates, weight, bias, projection, *state = tensors
        return tuple(_recur(gates, state, weight, bias, projection, cell, reverse))


def _run_layers(cell: str, x: torch.Tensor, initial: Any, *rest: Any) -> tuple[torch.Tensor, ...]:
    if isinstance(rest[1], tuple | list):
        raise UnsupportedError("it takes a packed sequence")
    weights, has_biases, layers, dropout, train, is_bidirectional, batch_first = rest
    initial = list(initial) if cell == "lstm" else [initial]
    directions = 1 + is_bidirectional
    count = len(weights) // (layers * directions)
    x, finals = x.transpose(0, 1) if batch_first else x, []
    for layer in range(layers):
        x, outputs = torch.dropout(x, dropout, train) if layer else x, []
        for number in range(layer * directions, (layer + 1) * directions):
            own = list(weights[number * count : (number + 1) * count])
            biases: Sequence[Any] = own[2:4] if has_biases else (None, None)
            projection = own[-1] if count % 2 else None
            if has_biases and cell != "gru":
                biases = biases[0] + biases[1], None
            # The input's part of the gates is one product for all the steps.
            gates = torch.nn.functional.linear(x, own[0], biases[0])
            # Autocast does not know the op below.
            weight, projection = (
                w if w is None else w.to(gates.dtype) for w in (own[1], projection)
            )
            state = (each[number] for each in initial)
            output, *final = _Recurrence.apply(
                cell, bool(number % directions), gates, weight, biases[1], projection, *state
            )
            outputs.append(output)
            finals.append(final)
        x = torch.cat(outputs, -1)
    return x.transpose(0, 1) if batch_first else x, *map(torch.stack, zip(*finals, strict=True))


RECURRENT_CALLS = {getattr(torch, cell): functools.partial(_run_layers, cell) for cell in _CELLS}
