"""Times scatters, attention, factorizations, FFTs, running sums and sorts against their peers.

All run in this process and take turns. Memory is what nn-runner needs beyond the arguments.
"""

import argparse
import functools
import json
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

import nn_mlir as nn

from ..harness.leaves import require_same_leaves
from ..harness.programs import Array, Program
from ..harness.timing import milliseconds, seconds_in_turns, table
from ..workloads import kernels
from ..workloads.kernels import Function, Kernel


def list_kernels(reduced: bool) -> dict[str, Callable[[], Kernel]]:
    def sized(make: Callable[..., Kernel], *sizes: int) -> Callable[[], Kernel]:
        return functools.partial(make, *(min(n, 5) if reduced else n for n in sizes))

    return {
        "message_passing": sized(kernels.message_passing, 10_000, 400_000, 64),
        "tensor_product": sized(kernels.tensor_product, 65_536, 9),
        "causal_attention": sized(kernels.causal_attention, 8, 2048, 64),
        "slogdet": sized(kernels.log_determinants, 4096, 12),
        "rfft2_64": sized(kernels.real_fft, 640, 64),
        "rfft2_85": sized(kernels.real_fft, 640, 85),
        "cumsum_rows": sized(kernels.cumsum, 1024, 1024),
        "cumsum_line": sized(kernels.cumsum, 2**20),
        "sort_rows": sized(kernels.sort, 1024, 1024),
        "sort_line": sized(kernels.sort, 2**20),
        "top_k": sized(kernels.top_k, 128, 32_000, 5),
    }


def peak_mebibytes(function: Function, arguments: Sequence[Array]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "kernel.mlir"
        source.write_text(nn.jit(function).mlir(*arguments))
        report = json.loads(Program(source, arguments, 0).run("--benchmark=1", "--json"))
    return float(report["peak_bytes"]) / 2**20


def measure(name: str, kernel: Kernel, seconds: float) -> list[str]:
    # Both read the same memory, aligned as PyTorch allocates it.
    arguments = [torch.tensor(x).numpy() for x in kernel.arguments]
    calls: dict[str, Callable[[], Any]] = {
        "nn-mlir": functools.partial(nn.jit(kernel.ours), *arguments),
        "one thread": functools.partial(nn.jit(kernel.ours, threads=1), *arguments),
        "PyTorch": functools.partial(kernel.in_torch, *map(torch.from_numpy, arguments)),
    }
    if kernel.in_jax:
        import jax

        step = functools.partial(jax.jit(kernel.in_jax(jax)), *jax.device_put(arguments))
        calls["JAX"] = lambda: jax.block_until_ready(step())
    wanted = calls["nn-mlir"]()
    for peer, call in calls.items():
        require_same_leaves(f"{name}: {peer}", nn.tree.leaves(call()), nn.tree.leaves(wanted))
    times = seconds_in_turns(calls, seconds)
    best = min(times["PyTorch"], times.get("JAX", times["PyTorch"]))
    return [
        name,
        *(
            milliseconds(times[key]) if key in times else ""
            for key in ("nn-mlir", "PyTorch", "JAX")
        ),
        f"{best / times['nn-mlir']:.2f}",
        f"{times['one thread'] / times['nn-mlir']:.2f}",
        f"{peak_mebibytes(kernel.ours, arguments):.1f}",
    ]


def attention_memory(lengths: Sequence[int]) -> str:
    short, long = (kernels.causal_attention(8, tokens, 64) for tokens in lengths)
    rows = []
    for order, function in (("first", short.ours), ("second", kernels.attention_penalty)):
        less, more = (peak_mebibytes(function, each.arguments) for each in (short, long))
        rows.append([order, f"{less:.1f}", f"{more:.1f}", f"{more / less:.1f}"])
    return table(["Attention's order", *(f"{n:,} tokens (MiB)" for n in lengths), "Growth"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.cpu.time_kernels", description=__doc__
    )
    names = [*list_kernels(reduced=True), "attention_memory"]
    parser.add_argument("--workloads", nargs="+", choices=names, default=names)
    parser.add_argument("--seconds", type=float, default=1.5, help="how long to time each")
    parser.add_argument("--reduced", action="store_true", help="tiny sizes, for tests")
    options = parser.parse_args()

    rows = [
        measure(name, make(), options.seconds)
        for name, make in list_kernels(options.reduced).items()
        if name in options.workloads
    ]
    header = ["Kernel", "nn-mlir (ms)", "PyTorch", "JAX", "Speedup", "Against one thread", "MiB"]
    print(table(header, rows))
    if "attention_memory" in options.workloads:
        print("", attention_memory((4, 40) if options.reduced else (1024, 10240)), sep="\n")


if __name__ == "__main__":
    main()
