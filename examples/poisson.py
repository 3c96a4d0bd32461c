"""Solves Poisson's equation with a network, and compares it with the exact solution.

The equation is -Δu = f on the unit disc, with u = 0 on its edge. The network is trained on the
equation's residual alone: it never sees the solution.
"""

import itertools

import numpy as np
from matplotlib.figure import Figure
from scaffold import Params, layer, parse_options, warm_up_and_decay
from tqdm import trange

import nn_mlir as nn

WIDTH, POINTS, WAVE = 64, 512, 5.0


def exact(point: nn.Array) -> nn.Array:
    x, y = point
    return (1 - x * x - y * y) * nn.sin(WAVE * x) * nn.cos(WAVE * y)


def source(point: nn.Array) -> nn.Array:
    """-Δ of that, worked out on paper, so that a wrong `laplacian` could not go unnoticed."""
    x, y = point
    sin_x, cos_x = nn.sin(WAVE * x), nn.cos(WAVE * x)
    sin_y, cos_y = nn.sin(WAVE * y), nn.cos(WAVE * y)
    across = 4 * WAVE * (x * cos_x * cos_y - y * sin_x * sin_y)
    return across + 4 * sin_x * cos_y + 2 * WAVE**2 * exact(point)


def solution(params: Params, point: nn.Array) -> nn.Array:
    """The value at one point. Its last factor is zero on the edge."""
    *hidden, (head, _) = params["layers"]
    x = point
    for w, bias in hidden:
        x = nn.sin(w @ x + bias)
    return nn.dot(head[0], x) * (1 - point @ point)


def loss(params: Params, key: nn.Array) -> nn.Array:
    area, turn = nn.random.uniform(key, (2, POINTS))
    angle = 2 * np.pi * turn
    points = nn.sqrt(area)[:, None] * nn.stack([nn.cos(angle), nn.sin(angle)], axis=1)

    def residual(point: nn.Array) -> nn.Array:
        curvature: nn.Array = nn.laplacian(solution, 1)(params, point)
        return curvature + source(point)

    return nn.mean(nn.vmap(residual)(points) ** 2)


def main() -> None:
    options = parse_options(__doc__, steps=5000)
    rng = np.random.default_rng(options.seed)
    sizes = itertools.pairwise((2, WIDTH, WIDTH, WIDTH, 1))
    params = {"layers": [layer(rng, o, i, gain=WAVE if i == 2 else 1) for i, o in sizes]}
    optimizer = nn.adam(warm_up_and_decay(3e-3, options.steps))
    state = optimizer.init(params)

    @nn.jit(donate_argnames=("params", "state"))
    def train(params: Params, state: Params, key: nn.Array) -> tuple[Params, Params, nn.Array]:
        value, grads = nn.value_and_grad(loss)(params, key)
        return *optimizer.update(params, grads, state), value

    for _ in (bar := trange(options.steps)):
        params, state, value = train(params, state, rng.integers(2**62))
        bar.set_postfix(loss=f"{value:.2e}", refresh=False)

    axis = np.linspace(-1, 1, 201, dtype=np.float32)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1)
    on_grid = nn.jit(nn.vmap(nn.vmap(lambda point: (solution(params, point), exact(point)))))
    found, wanted = (np.where(np.hypot.reduce(grid, -1) <= 1, u, np.nan) for u in on_grid(grid))
    error = found - wanted
    print(f"relative L2 error: {np.sqrt(np.nansum(error**2) / np.nansum(wanted**2)):.1e}")
    print(f"largest error: {np.nanmax(abs(error)):.1e}")

    figure = Figure(figsize=(9, 2.8), layout="constrained")
    pictures = {"exact": wanted, "network": found, "error": error}
    for axes, (title, u) in zip(figure.subplots(1, 3), pictures.items(), strict=True):
        limit = np.nanmax(abs(u))
        image = axes.imshow(u, cmap="RdBu_r", vmin=-limit, vmax=limit, origin="lower")
        figure.colorbar(image, shrink=0.8)
        axes.set(title=title, xticks=[], yticks=[], frame_on=False)
    figure.savefig(options.picture)


if __name__ == "__main__":
    main()
