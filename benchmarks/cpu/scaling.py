"""Measures how compile time, code size, memory and time grow with a program."""

import argparse
import json
import os
import resource
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ..frontends.ir_layers import Step
from ..harness.programs import Array, Program, run_tool
from ..harness.timing import milliseconds, table
from ..workloads import scaling_programs as programs
from ..workloads.graphs import GRAPHS, Graph
from ..workloads.scaling_programs import Batch


@dataclass(frozen=True)
class Measurement:
    compile_seconds: float
    seconds: float
    peak_bytes: float
    results: Sequence[Array]

    @property
    def megabytes(self) -> str:
        return f"{self.peak_bytes / 1e6:.2f}"


@dataclass(frozen=True)
class Bench:
    folder: Path
    reduced: bool
    rounds: int
    threads: int

    def size(self, full: int, reduced: int) -> int:
        return reduced if self.reduced else full

    def write(self, name: str, step: Step) -> Program:
        return Program.of(step, self.folder / f"{name}.mlir")

    def measure(self, calls: int, **steps: Step) -> list[Measurement]:
        """The programs take turns, and each keeps its best round: other load only adds time."""
        written = [self.write(name, step) for name, step in steps.items()]
        flags = [f"--benchmark={self.size(calls, 1)}", "--json", f"--threads={self.threads}"]
        rounds = [[each.run_for_results(*flags) for each in written] for _ in range(self.rounds)]
        measurements = []
        for runs in zip(*rounds, strict=True):
            reports = [json.loads(printed) for printed, _ in runs]
            compiling, running, peak = (
                min(report[key] for report in reports)
                for key in ("compile_seconds", "median_seconds", "peak_bytes")
            )
            measurements.append(Measurement(compiling, running, peak, results=runs[0][1]))
        return measurements


def require_same_results(first: Measurement, second: Measurement, what: str) -> None:
    for expected, found in zip(first.results, second.results, strict=True):
        if not np.allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max()):
            raise SystemExit(f"error: {what} changed the loss or a gradient")


def compile_time(bench: Bench) -> str:
    lengths = [10, bench.size(1000, 20)]
    side, width = bench.size(16, 4), bench.size(16, 2)
    steps = {f"frames_{n}": programs.conv_lstm(Batch(1), n, side, width) for n in lengths}
    rows = [
        [str(frames), f"{each.compile_seconds:.2f}"]
        for frames, each in zip(lengths, bench.measure(1, **steps), strict=True)
    ]
    return table(["ConvLSTM frames", "Compile (s)"], rows)


def invariant_matrix(bench: Bench) -> str:
    steps, width = bench.size(10_000, 1000), bench.size(1024, 64)
    [loop] = bench.measure(1, recurrence=programs.matrix_recurrence(steps, width))
    row = [f"{steps} steps, {width}x{width}", loop.megabytes, milliseconds(loop.seconds)]
    return table(["Loop", "Memory (MB)", "Gradient (ms)"], [row])


def checkpointing(bench: Bench) -> str:
    sizes = bench.size(32, 8), bench.size(16, 4)
    model = partial(programs.conv_lstm, Batch(2), 400, *sizes)
    stored, recomputed = bench.measure(2, stored=model(), checkpointed=model(checkpoint=True))
    require_same_results(stored, recomputed, "checkpointing")
    rows = [
        ["every state stored", stored.megabytes, milliseconds(stored.seconds)],
        ["checkpointed", recomputed.megabytes, milliseconds(recomputed.seconds)],
        [
            "ratio",
            f"1/{stored.peak_bytes / recomputed.peak_bytes:.1f}",
            f"{recomputed.seconds / stored.seconds:.2f}",
        ],
    ]
    return table(["400-frame ConvLSTM", "Memory (MB)", "Gradient (ms)"], rows)


def branching_calls(bench: Bench) -> str:
    rows = []
    for levels in (10, 20, 40):
        program = bench.write(f"levels_{levels}", programs.branching_calls(levels))
        lines = run_tool("nn-opt", program.source, "--nn-autodiff").stdout.splitlines()
        rows.append([str(levels), str(len(lines)), str(sum(map(len, lines)))])
    return table(["Levels of calls", "Derived lines", "Derived bytes"], rows)


def dynamic_batch(bench: Bench) -> str:
    side, width = bench.size(32, 4), bench.size(32, 2)
    models: dict[str, tuple[int, Callable[[Batch], Step]]] = {
        "cnn": (32, lambda batch: programs.cnn(batch, side, width)),
        "mlp": (256, lambda batch: programs.mlp(batch, 16 * width)),
        "conv_lstm": (4, lambda batch: programs.conv_lstm(batch, 10, side // 2, width)),
    }
    rows = []
    for name, (size, model) in models.items():
        steps = {name: model(Batch(size)), f"{name}_dynamic": model(Batch(size, is_dynamic=True))}
        static, dynamic = bench.measure(30, **steps)
        require_same_results(static, dynamic, f"{name}: a dynamic batch")
        times = [milliseconds(each.seconds) for each in (static, dynamic)]
        rows.append([name, *times, f"{dynamic.seconds / static.seconds:.2f}"])
    return table(["Model", "Static batch (ms)", "Dynamic batch (ms)", "Ratio"], rows)


def count_compiler_seconds(bench: Bench, graph: Graph, differentiate: bool) -> float:
    """Processor time on one thread, which other load disturbs less than the clock."""
    source, flags = bench.folder / "graph.mlir", bench.folder / "graph.flags"
    source.write_text(graph.program(differentiate))
    flags.write_text("\n".join(graph.input_flags()))
    options = ["--no-cache", "--mlir-disable-threading", "--threads=1", "--benchmark=1"]
    times = []
    for _ in range(bench.rounds):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run_tool("nn-runner", source, f"@{flags}", *options)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times)


def graph_size(bench: Bench) -> str:
    sizes = bench.size(1000, 10), bench.size(10_000, 30)
    rows = []
    for name, make in GRAPHS.items():
        rows.append([name])
        for differentiate in (False, True):
            small, large = (count_compiler_seconds(bench, make(n), differentiate) for n in sizes)
            rows[-1] += [f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}"]
    columns = [*(f"{ops} ops (s)" for ops in sizes), "Ratio"]
    return table(["Graph", *columns, *(f"Gradient, {each}" for each in columns)], rows)


def run_experiments(
    command: str, description: str | None, functions: Sequence[Callable[[Bench], str]]
) -> None:
    experiments = {each.__name__: each for each in functions}
    parser = argparse.ArgumentParser(prog=command, description=description)
    parser.add_argument(
        "--experiments", nargs="+", choices=experiments, default=experiments, help="default: all"
    )
    parser.add_argument("--reduced", action="store_true", help="use tiny sizes")
    parser.add_argument("--rounds", type=int, default=5, help="runs to take the best of")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--keep", type=Path, help="a folder to leave the programs and inputs in")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            options.keep or Path(scratch), options.reduced, options.rounds, options.threads
        )
        bench.folder.mkdir(parents=True, exist_ok=True)
        for name in options.experiments:
            print(experiments[name](bench), end="\n\n", flush=True)


if __name__ == "__main__":
    run_experiments(
        "python -m benchmarks.cpu.scaling",
        __doc__,
        [compile_time, invariant_matrix, checkpointing, branching_calls, dynamic_batch, graph_size],
    )
