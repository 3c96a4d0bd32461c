"""Measures how well the CPU target uses a core, more cores, a larger batch and its cache."""

import argparse
import json
import math
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..frontends.ir_layers import Argument, Step, write_step
from ..harness.machine import build_fma_peak
from ..harness.programs import Program, add_workload_flags, run_tool
from ..harness.timing import table
from ..workloads.layers import Shape
from ..workloads.networks import network

Report = dict[str, Any]


@dataclass(frozen=True)
class Bench:
    folder: Path
    options: argparse.Namespace

    def program(self, name: str, step: Step) -> Program:
        return Program.of(step, self.folder / f"{name}.mlir")

    def time(self, program: Program, calls: int, threads: int) -> Report:
        calls = 1 if self.options.reduced else calls
        flags = [f"--benchmark={calls}", f"--threads={threads}", "--json"]
        flags.append(f"--cpu={self.options.cpu}")
        report: Report = json.loads(program.run(*flags, cache=self.folder / "cache"))
        return report

    def best(self, *trials: Callable[[], Report]) -> list[Report]:
        """The trials take turns, and each keeps its best round: other load only adds time."""
        rounds = [[trial() for trial in trials] for _ in range(self.options.rounds)]
        return [min(each, key=seconds) for each in zip(*rounds, strict=True)]


def seconds(report: Report) -> float:
    return float(report["median_seconds"])


def single_op(op: str, clauses: str, element: str, shapes: Sequence[Shape]) -> Step:
    """`shapes` are those of the two operands and the result."""
    a, b, y = (f"tensor<{'x'.join(map(str, shape))}x{element}>" for shape in shapes)
    ir = f"""func.func @main(%a: {a}, %b: {b}) -> {y} {{
      %y = nn.{op} %a, %b {clauses} : ({a}, {b}) -> {y}
      return %y : {y}
    }}"""
    return Step(ir, [Argument(shape, element, spread=1) for shape in shapes[:2]], 1)


def kernels(bench: Bench) -> str:
    size, batch, side, channels = (16, 1, 4, 8) if bench.options.reduced else (1024, 8, 32, 64)
    square = (size, size)
    image, filters = (batch, side, side, channels), (channels, channels, 3, 3)
    same = "padding = [1, 1, 1, 1] layout = channels_last"
    window_products = math.prod(image) * channels * 9
    cases: list[tuple[str, str, str, Sequence[Shape], int]] = [
        ("matmul", "", "f32", [square] * 3, size**3),
        ("matmul", "", "f64", [square] * 3, size**3),
        ("conv", same, "f32", [image, filters, image], window_products),
        ("conv_transpose", same, "f32", [image, filters, image], window_products),
        ("conv_filter_grad", same, "f32", [image, image, filters], window_products),
    ]
    peaks = {x: build_fma_peak(x, bench.folder, bench.options.cpu) for x in ("f32", "f64")}

    def time_gigaflop(element: str) -> Report:
        return {"median_seconds": 1 / float(run_tool(peaks[element]).stdout)}

    rows = []
    for op, clauses, element, shapes, products in cases:
        program = bench.program(f"{op}_{element}", single_op(op, clauses, element, shapes))
        ours, peak = bench.best(
            partial(bench.time, program, 10, 1), partial(time_gigaflop, element)
        )
        rate, limit = 2e-9 * products / seconds(ours), 1 / seconds(peak)
        rows.append([op, element, f"{rate:.0f}", f"{limit:.0f}", f"{rate / limit:.0%}"])
    return table(["Op", "Type", "GFLOP/s", "FMA peak", "Share"], rows)


def share_in_many_tasks(bench: Bench, program: Program) -> float:
    """The share of one thread's time that goes to loops of at least 64 tasks."""
    trace = bench.folder / "trace.json"
    program.run("--benchmark=1", "--threads=1", f"--trace={trace}")
    loops = [x for x in json.loads(trace.read_text())["traceEvents"] if x.get("cat") == "tasks"]
    fine = sum(x["dur"] for x in loops if x["args"]["tasks"] >= 64)
    return float(fine / (sum(x["dur"] for x in loops) or 1))


def workloads(bench: Bench) -> str:
    threads = bench.options.threads
    rows = []
    for name in bench.options.workloads:
        plain, tenfold = (
            bench.program(
                f"{name}_{scale}", write_step(network(name, bench.options.reduced, scale))
            )
            for scale in (1, 10)
        )
        cold, warm = (bench.time(plain, 1, threads) for _ in range(2))
        if not warm["cache_hit"]:
            raise SystemExit(f"error: the second compilation of {name} missed the cache")
        calls = max(3, round(0.3 / seconds(warm)))
        one, base, large = bench.best(
            partial(bench.time, plain, calls, 1),
            partial(bench.time, plain, calls, threads),
            partial(bench.time, tenfold, max(3, calls // 10), threads),
        )
        ratios = [
            seconds(one) / seconds(base),
            seconds(large) / seconds(base),
            large["peak_bytes"] / base["peak_bytes"],
            cold["compile_seconds"] / warm["compile_seconds"],
        ]
        share = share_in_many_tasks(bench, plain)
        rows.append([name, f"{share:.0%}", *(f"{ratio:.2f}" for ratio in ratios)])
    header = [f"{threads} threads: speedup", "10x batch: time", "10x batch: memory"]
    return table(["Workload", "In 64+ tasks", *header, "Cached compile: speedup"], rows)


def main() -> None:
    experiments = {each.__name__: each for each in (kernels, workloads)}
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.cpu.efficiency", description=__doc__
    )
    add_workload_flags(parser)
    parser.add_argument("--experiments", nargs="+", choices=experiments, default=experiments)
    parser.add_argument("--cpu", default="native", help="an older processor, such as x86-64-v3")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.experiments:
            print(experiments[name](Bench(Path(scratch), options)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
