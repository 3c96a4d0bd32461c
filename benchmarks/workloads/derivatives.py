"""Batched and high-order derivatives, each written once for nn-mlir and JAX."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

Function: TypeAlias = Callable[..., Any]


@dataclass(frozen=True)
class Library:
    """`transforms` has `grad` and its like, and `xp` the NumPy functions."""

    transforms: Any
    xp: Any
    laplacian: Callable[[Function], Function]
    # A 3x3 convolution that keeps the size, and a 2x2 max pool, with the channels last.
    conv: Function
    pool: Function


@dataclass(frozen=True)
class Workload:
    """`write` gives a function of `arguments`."""

    write: Callable[[Library], Function]
    arguments: tuple[Any, ...]


def _normal(*shape: int, fan_in: int = 1) -> Any:
    random = np.random.default_rng(shape)
    return random.standard_normal(shape, np.float32) / math.sqrt(fan_in)


def _dense_layers(*widths: int) -> list[tuple[Any, Any]]:
    return [
        (_normal(i, o, fan_in=i), _normal(o, fan_in=100)) for i, o in itertools.pairwise(widths)
    ]


def _network(xp: Any, layers: Sequence[tuple[Any, Any]], x: Any) -> Any:
    for w, b in layers[:-1]:
        x = xp.tanh(x @ w + b)
    return (x @ layers[-1][0] + layers[-1][1])[..., 0]


def poisson(dimensions: int, width: int, points: int) -> Workload:
    """The loss and gradients of a PINN for Poisson's equation."""

    def write(library: Library) -> Function:
        t, xp = library.transforms, library.xp

        def loss(layers: Any, x: Any) -> Any:
            curvature = t.vmap(library.laplacian(lambda point: _network(xp, layers, point)))(x)
            return xp.mean((curvature - xp.sin(x).sum(1)) ** 2)

        step: Function = t.value_and_grad(loss)
        return step

    return Workload(
        write, (_dense_layers(dimensions, width, width, width, 1), _normal(points, dimensions))
    )


def biharmonic(mode: str, width: int, points: int) -> Workload:
    """The same for the biharmonic equation in 2-D, on all points at once as in PyTorch."""

    def write(library: Library) -> Function:
        t, xp = library.transforms, library.xp

        def partial(f: Function, axis: int) -> Function:
            if mode == "grad":
                return lambda x: t.grad(lambda x: f(x).sum())(x)[:, axis]
            unit = np.eye(2, dtype=np.float32)[axis]
            return lambda x: t.jvp(f, (x,), (xp.broadcast_to(unit, x.shape),))[1]

        def laplacian(f: Function) -> Function:
            return lambda x: sum(partial(partial(f, axis), axis)(x) for axis in (0, 1))

        def loss(layers: Any, x: Any) -> Any:
            def u(x: Any) -> Any:
                return _network(xp, layers, x)

            twice = (
                t.vmap(library.laplacian(library.laplacian(u)))
                if mode == "laplacian"
                else laplacian(laplacian(u))
            )
            return xp.mean((twice(x) - xp.sin(x).sum(1)) ** 2)

        step: Function = t.value_and_grad(loss)
        return step

    return Workload(write, (_dense_layers(2, width, width, width, 1), _normal(points, 2)))


def hessians(dimensions: int, width: int, points: int) -> Workload:
    """The Hessian of a network at one point, or at each of several."""

    def write(library: Library) -> Function:
        t = library.transforms
        hessian: Function = t.hessian(lambda layers, x: _network(library.xp, layers, x), 1)
        return hessian if points == 1 else t.vmap(hessian, (None, 0))

    x = _normal(points, dimensions)
    return Workload(
        write, (_dense_layers(dimensions, width, width, width, 1), x[0] if points == 1 else x)
    )


def per_sample_gradients(channels: int, size: int, images: int) -> Workload:
    """Each image's own gradient of a CNN's loss, as differential privacy needs them."""

    def write(library: Library) -> Function:
        t, xp = library.transforms, library.xp

        def loss(params: Any, image: Any, label: Any) -> Any:
            x = image[None]
            for w, b in params["convs"]:
                x = library.pool(xp.maximum(library.conv(x, w) + b, 0))
            ((w, b),) = params["head"]
            logits = x.reshape(-1) @ w + b
            return xp.log(xp.exp(logits).sum()) - logits[label]

        step: Function = t.vmap(t.value_and_grad(loss), (None, 0, 0))
        return step

    convs = [
        (_normal(o, i, 3, 3, fan_in=9 * i), _normal(o, fan_in=100))
        for i, o in itertools.pairwise((1, channels, 2 * channels))
    ]
    params = {"convs": convs, "head": _dense_layers(2 * channels * (size // 4) ** 2, 10)}
    return Workload(write, (params, _normal(images, size, size, 1), np.arange(images) % 10))


def tanh_derivative(order: int) -> Workload:
    def write(library: Library) -> Function:
        f: Function = library.xp.tanh
        for _ in range(order):
            f = library.transforms.grad(f)
        return f

    return Workload(write, (np.float32(0.3),))
