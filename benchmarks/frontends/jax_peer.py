"""Runs a workload in JAX, as one jitted step with its images channels last."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
from jax import lax
from jax import numpy as jnp

from ..harness.programs import Array
from ..workloads.layers import Shape
from ..workloads.networks import Network
from .ir_layers import write_step


@dataclass(frozen=True)
class Value:
    """Gives an array the methods of `layers.Tensor`."""

    array: Any

    @property
    def shape(self) -> Shape:
        return tuple(self.array.shape)

    def __getattr__(self, name: str) -> Callable[..., "Value"]:
        return partial(layer(jax.nn.relu if name == "relu" else getattr(jnp, name)), self)

    def __add__(self, other: "Value | float") -> "Value":
        return self.add(other)

    def __sub__(self, other: "Value | float") -> "Value":
        return self.subtract(other)

    def __mul__(self, other: "Value | float") -> "Value":
        return self.multiply(other)

    def reshape(self, *shape: int) -> "Value":
        return Value(self.array.reshape(shape))

    def permute(self, *axes: int) -> "Value":
        return self.transpose(axes)


def layer(function: Callable[..., Any]) -> Callable[..., Value]:
    """Has a function of arrays take and give values."""

    def wrapped(*args: object, **kwargs: object) -> Value:
        return Value(function(*(x.array if isinstance(x, Value) else x for x in args), **kwargs))

    return wrapped


def convolve(x: Any, filters: Any, stride: int = 1) -> Any:
    """`x` and the result have their channels last."""
    window = filters.shape[2:]
    axes = "DHW"[-len(window) :]
    return lax.conv_general_dilated(
        x,
        jnp.moveaxis(filters, (0, 1), (-1, -2)),
        [stride] * len(window),
        [(taps // 2, taps // 2) for taps in window],
        dimension_numbers=(f"N{axes}C", f"{axes}IO", f"N{axes}C"),
        feature_group_count=x.shape[-1] // filters.shape[1],
    )


def conv(x: Any, filters: Any, bias: Any = 0, stride: int = 1, channels_last: bool = False) -> Any:
    y = convolve(x if channels_last else jnp.moveaxis(x, 1, -1), filters, stride) + bias
    return y if channels_last else jnp.moveaxis(y, -1, 1)


def upsample(x: Any, filters: Any) -> Any:
    batch, _, height, width = x.shape
    return jnp.einsum("nihw,ioyx->nohywx", x, filters).reshape(batch, -1, 2 * height, 2 * width)


def conv_lstm(x: Any, filters: Any, bias: Any, lengths: Any) -> Any:
    hidden = cell = jnp.zeros((x.shape[0], *x.shape[2:4], len(bias) // 4))
    outputs = []
    for time in range(x.shape[1]):
        gates = convolve(jnp.concatenate([x[:, time], hidden], -1), filters) + bias
        admit, forget, emit, candidate = jnp.split(gates, 4, -1)
        cell = jax.nn.sigmoid(forget + 1) * cell + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        running = (lengths > time).reshape(-1, 1, 1, 1)
        hidden = jnp.where(running, jax.nn.sigmoid(emit) * jnp.tanh(cell), hidden)
        outputs.append(hidden)
    return jnp.stack(outputs, 1)


def active_shift(x: Any, shift: Any, stride: int) -> Any:
    for axis, amount in ((3, shift[0]), (2, shift[1])):
        padded = jnp.pad(x, [(1, 1) if i == axis else (0, 0) for i in range(4)])
        weights = jax.nn.relu(-amount), 1 - abs(amount), jax.nn.relu(amount)
        x = sum(
            lax.slice_in_dim(padded, tap, tap + x.shape[axis], stride, axis) * weight[:, None, None]
            for tap, weight in enumerate(weights)
        )
    return x


def warp(x: Any, theta: Any, side: int) -> Any:
    steps = jnp.linspace(-1, 1, side)
    points = jnp.stack([*jnp.meshgrid(steps, steps), jnp.ones((side, side))])
    grid = (jnp.einsum("nij,jhw->nihw", theta, points)[:, ::-1] + 1) / 2
    pixels = grid * (jnp.array(x.shape[2:]) - 1)[:, None, None]

    def sample(plane: Any, at: Any) -> Any:
        return jax.scipy.ndimage.map_coordinates(plane, list(at), order=1)

    return jax.vmap(jax.vmap(sample, (0, None)))(x, pixels)


def cells(x: Any, side: int) -> Any:
    """Splits an image into `side` by `side` windows, along axes 3 and 5."""
    return x.reshape(*x.shape[:2], side, -1, side, x.shape[3] // side)


def batch_norm(x: Any, scale: Any, bias: Any) -> Any:
    return jax.nn.standardize(x, (0, 2, 3)) * scale[:, None, None] + bias[:, None, None]


def attention(queries: Any, keys: Any, values: Any) -> Any:
    return jax.nn.softmax(queries @ keys.mT * keys.shape[-1] ** -0.5) @ values


def cross_entropy(logits: Any, labels: Any) -> Any:
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[..., None], -1).mean()


LAYERS: dict[str, Callable[..., Any]] = {
    "active_shift": active_shift,
    "adaptive_avg_pool": lambda x, side: cells(x, side).mean((3, 5)),
    "adaptive_max_pool": lambda x, side: cells(x, side).max((3, 5)),
    "attention": attention,
    "batch_norm": batch_norm,
    "concat": lambda *parts: jnp.concatenate(parts, 1),
    "conv": conv,
    "conv_lstm": conv_lstm,
    "cross_entropy": cross_entropy,
    "gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "layer_norm": lambda x, scale, bias: jax.nn.standardize(x) * scale + bias,
    "linear": lambda x, weight, bias: x @ weight + bias,
    "max_pool": lambda x, window: cells(x, x.shape[2] // window).max((3, 5)),
    "upsample": upsample,
    "warp": warp,
}


class JaxLayers:
    """Serves one evaluation of a network, handing out `arguments` as it declares them."""

    def __init__(self, arguments: Sequence[Any]) -> None:
        self._arguments = map(Value, arguments)

    def __getattr__(self, name: str) -> Callable[..., Value]:
        return layer(LAYERS[name]) if name in LAYERS else lambda *_, **__: next(self._arguments)

    def value_and_gradient(
        self, function: Callable[[Value], Value], x: Value
    ) -> tuple[Value, Value]:
        value, gradient = jax.value_and_grad(lambda x: function(Value(x)).array)(x.array)
        return Value(value), Value(gradient)


def make_step(network: Network, inputs: Sequence[Array]) -> Callable[[], list[Any]]:
    """The step returns the loss, and its gradient for each parameter."""
    declared = write_step(network).arguments
    parameters = [i for i, argument in enumerate(declared) if argument.is_parameter]
    derived = jax.jit(jax.value_and_grad(lambda *args: network(JaxLayers(args)).array, parameters))
    arrays = [jnp.asarray(x) for x in inputs]

    def step() -> list[Any]:
        loss, gradients = jax.block_until_ready(derived(*arrays))
        return [loss, *gradients]

    return step
