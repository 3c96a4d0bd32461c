"""Times Laplacians, Hessians and per-sample gradients in nn-mlir, JAX and folx.

All run in this process and take turns.
"""

import argparse
import dataclasses
import functools
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import nn_mlir as nn

from ..harness.leaves import require_same_leaves
from ..harness.timing import milliseconds, seconds_in_turns, table
from ..workloads import derivatives
from ..workloads.derivatives import Function, Library, Workload

OURS = Library(
    nn,
    nn,
    nn.laplacian,
    functools.partial(nn.conv, padding="same", layout="channels_last"),
    functools.partial(nn.max_pool, window=2, layout="channels_last"),
)


def find_peers() -> dict[str, Library]:
    import folx
    import jax

    def conv(x: Any, w: Any) -> Any:
        layouts = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            x, w.transpose(2, 3, 1, 0), (1, 1), "SAME", None, None, layouts
        )

    def pool(x: Any) -> Any:
        return jax.lax.reduce_window(x, -np.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")

    def conv_of_patches(x: Any, w: Any) -> Any:
        padded, size = jax.numpy.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))), x.shape[1]
        taps = [padded[:, i : i + size, j : j + size] for i in range(3) for j in range(3)]
        return jax.numpy.concatenate(taps, -1) @ w.transpose(2, 3, 1, 0).reshape(-1, len(w))

    def pool_by_reshaping(x: Any) -> Any:
        images, size, _, channels = x.shape
        return x.reshape(images, size // 2, 2, size // 2, 2, channels).max((2, 4))

    def trace(f: Function) -> Function:
        return lambda x: jax.numpy.trace(jax.hessian(f)(x))

    def forward(sparsity: int) -> Callable[[Function], Function]:
        return lambda f: lambda x: folx.forward_laplacian(f, sparsity)(x).laplacian

    plain = Library(jax, jax.numpy, trace, conv, pool)
    return {
        "JAX": plain,
        "JAX, by products": dataclasses.replace(
            plain, conv=conv_of_patches, pool=pool_by_reshaping
        ),
        "folx": dataclasses.replace(plain, laplacian=forward(0)),
        "folx, sparse": dataclasses.replace(plain, laplacian=forward(6)),
    }


def list_workloads(reduced: bool) -> dict[str, tuple[Workload, str]]:
    """Each with the start of its peers' names. JAX takes minutes to compile those with none."""
    width, points = (8, 4) if reduced else (128, 256)
    return {
        **{
            f"poisson_{n}d": (derivatives.poisson(n, width, points), "folx JAX")
            for n in (3, 16, 50)
        },
        **{
            f"biharmonic_by_{mode}": (
                derivatives.biharmonic(mode, width // 2, 4 * points),
                "JAX" * (mode != "laplacian"),
            )
            for mode in ("jvp", "grad", "laplacian")
        },
        "hessian_50d": (derivatives.hessians(50, width, 1), "JAX"),
        "hessians_50d": (derivatives.hessians(50, width, points), "JAX"),
        "per_sample_cnn": (derivatives.per_sample_gradients(width // 8, 28, points // 2), "JAX"),
        "tanh_order_16": (derivatives.tanh_derivative(16), ""),
    }


def measure(name: str, workload: Workload, peers: dict[str, Library], seconds: float) -> list[str]:
    calls: dict[str, Callable[[], Any]] = {
        "nn-mlir": functools.partial(nn.jit(workload.write(OURS)), *workload.arguments)
    }
    start = time.perf_counter()
    wanted = calls["nn-mlir"]()
    first_call = time.perf_counter() - start
    for peer, library in peers.items():
        jax = library.transforms
        step = functools.partial(
            jax.jit(workload.write(library)), *jax.device_put(workload.arguments)
        )
        calls[peer] = functools.partial(lambda jax, step: jax.block_until_ready(step()), jax, step)
        require_same_leaves(f"{name}: {peer}", *map(nn.tree.leaves, (calls[peer](), wanted)))

    times = seconds_in_turns(calls, seconds)
    ours = times.pop("nn-mlir")
    best = [
        min((x for key, x in times.items() if key.startswith(peer)), default=None)
        for peer in ("JAX", "folx")
    ]
    speedup = f"{min(times.values()) / ours:.2f}" if times else ""
    return [
        name,
        milliseconds(ours),
        *(milliseconds(x) if x else "" for x in best),
        speedup,
        f"{first_call:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.cpu.time_derivatives", description=__doc__
    )
    parser.add_argument("--workloads", nargs="+", choices=list_workloads(reduced=True))
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    parser.add_argument("--seconds", type=float, default=1.5, help="how long to time each")
    parser.add_argument("--reduced", action="store_true", help="tiny sizes, for tests")
    options = parser.parse_args()

    workloads = list_workloads(options.reduced)
    peers = {} if options.alone else find_peers()
    os.environ["NN_NO_CACHE"] = "1"
    rows = []
    for name in options.workloads or workloads:
        workload, names = workloads[name]
        chosen = {key: peer for key, peer in peers.items() if key.startswith(tuple(names.split()))}
        rows.append(measure(name, workload, chosen, options.seconds))
    print(table(["Workload", "nn-mlir (ms)", "JAX", "folx", "Speedup", "First call (s)"], rows))


if __name__ == "__main__":
    main()
