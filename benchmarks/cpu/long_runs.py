"""Measures whether long runs grow in memory, and how soon Ctrl-C stops them."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..harness.programs import run_tool
from ..harness.timing import table
from .scaling import Bench, run_experiments

Process = subprocess.Popen[str]
PYTHON = [sys.executable, "-m", "benchmarks.cpu.long_runs_python"]

STEP = """
!w = tensor<64x64xf32>
func.func @main(%w: !w {nn.name = "w"}) -> (!w {nn.name = "w"}, tensor<f32> {nn.name = "loss"}) {
  %loss, %d = nn.grad (%a = %w : !w) -> (tensor<f32>) {
    %product = nn.matmul %a, %a : (!w, !w) -> !w
    %y = math.tanh %product : !w
    %mean = nn.mean %y : (!w) -> tensor<f32>
    nn.yield %mean : tensor<f32>
  }
  %next = arith.subf %w, %d : !w
  return %next, %loss : !w, tensor<f32>
}
"""


class Footprint(NamedTuple):
    resident_kilobytes: int
    mappings: int
    threads: int

    @staticmethod
    def of(process: Process) -> "Footprint":
        folder = Path(f"/proc/{process.pid}")
        status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
        mappings = len((folder / "maps").read_text().splitlines())
        return Footprint(int(status["RssAnon"].split()[0]), mappings, int(status["Threads"]))


@contextlib.contextmanager
def running(bench: Bench, *command: object) -> Iterator[Process]:
    with subprocess.Popen(
        [str(word) for word in command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=get_environment(bench),
        # A shell has its background jobs ignore the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def get_environment(bench: Bench) -> dict[str, str]:
    environment = {key: value for key, value in os.environ.items() if key != "NN_NO_CACHE"}
    return environment | {"NN_CACHE_DIR": str(bench.folder / "cache")}


def await_line(process: Process, word: str) -> None:
    assert process.stdout
    skipped = []
    for line in process.stdout:
        if word in line:
            return
        skipped.append(line)
    raise SystemExit(f"{''.join(skipped)}error: {process.args!r} ended early")


@contextlib.contextmanager
def training(bench: Bench, interval: int) -> Iterator[Process]:
    """Its code comes from the cache, or what the compiler has freed could hide a leak."""
    source = bench.folder / "step.mlir"
    source.write_text(STEP)
    command = ["nn-runner", source, "--input=random"]
    run_tool(*command, "--steps=1", environment=get_environment(bench))
    with running(bench, *command, f"--steps={10**15}", f"--progress-every={interval}") as process:
        await_line(process, "loss")
        yield process


def watch_runner(bench: Bench, steps: int) -> list[Footprint]:
    with training(bench, steps // 10) as process:
        before = Footprint.of(process)
        for _ in range(10):
            await_line(process, "loss")
        return [before, Footprint.of(process)]


def watch(bench: Bench, *command: object) -> list[Footprint]:
    footprints = []
    with running(bench, *command) as process:
        assert process.stdin
        for _ in range(2):
            await_line(process, "paused")
            footprints.append(Footprint.of(process))
            print(file=process.stdin, flush=True)
    return footprints


def memory(bench: Bench) -> str:
    steps, cycles = bench.size(100_000, 100), bench.size(1000, 2)
    runs = {f"nn-runner, {steps} steps": watch_runner(bench, steps)}
    for name, command in {"C API": ["nn-long-runs"], "Python": PYTHON}.items():
        runs[f"{name}, {steps} steps"] = watch(bench, *command, "steps", steps // 10, steps)
        runs[f"{name}, {cycles} cycles"] = watch(bench, *command, "cycles", cycles // 5, cycles)
    rows = [
        [name, *(f"{old} to {new}" for old, new in zip(before, after, strict=True))]
        for name, (before, after) in runs.items()
    ]
    return table(["After a warm-up", "Resident (kB)", "Mappings", "Threads"], rows)


def time_interruption(process: Process, delay: float, answer: str | None) -> float:
    time.sleep(delay)
    start = time.perf_counter()
    process.send_signal(signal.SIGINT)
    if answer:
        await_line(process, answer)
    elif process.wait() != -signal.SIGINT:
        raise SystemExit(f"error: Ctrl-C gave the exit status {process.returncode}")
    return time.perf_counter() - start


def interruption(bench: Bench) -> str:
    # These meet the period of the checks at different points.
    delays = [0.2 + 0.1 * n / bench.rounds for n in range(bench.rounds)]
    times: dict[str, list[float]] = {"nn-runner": []}
    for delay in delays:
        with training(bench, 1000) as process:
            times["nn-runner"].append(time_interruption(process, delay, None))
    for work in ("loop", "product"):
        with running(bench, *PYTHON, work, bench.size(6000, 1000)) as process:
            await_line(process, "calling")
            times[f"Python, one {work}"] = [
                time_interruption(process, delay, "calling") for delay in delays
            ]
    rows = [[name, f"{max(seconds) * 1e3:.0f}"] for name, seconds in times.items()]
    return table(["Ctrl-C in", "Longest wait (ms)"], rows)


if __name__ == "__main__":
    run_experiments("python -m benchmarks.cpu.long_runs", __doc__, [memory, interruption])
