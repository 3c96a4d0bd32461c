"""Trains the models of published libraries, in eager and through `nn_mlir.torch.compile`.

The two take turns on the same batches. Each step starts from the same weights, and its gradients
must agree.
"""

import argparse
import statistics
import time

import torch

import nn_mlir.torch

from ..harness.timing import milliseconds, table
from ..workloads.libraries import WORKLOADS, Training

# Of the whole gradient's length.
TOLERANCE = 1e-3


def _gradient(training: Training) -> torch.Tensor:
    return torch.cat([x.grad.flatten() for x in training.model.parameters() if x.grad is not None])


def measure(name: str, batches: int) -> list[str]:
    torch.manual_seed(0)
    torch.compiler.reset()
    eager, ours = WORKLOADS[name](lambda step: step), WORKLOADS[name](nn_mlir.torch.compile)
    theirs_seconds: list[float] = []
    ours_seconds: list[float] = []
    for seed in range(batches):
        ours.model.load_state_dict(eager.model.state_dict())
        for training, seconds in (eager, theirs_seconds), (ours, ours_seconds):
            batch = training.batch(seed)
            start = time.perf_counter()
            training.step(batch)
            seconds.append(time.perf_counter() - start)
        wanted = _gradient(eager)
        if not (error := _gradient(ours).dist(wanted) / wanted.norm()) <= TOLERANCE:
            raise SystemExit(f"error: {name}: gradient {seed} has a relative error of {error:.2g}")

    report = nn_mlir.torch.report(clear=True)
    medians = [statistics.median(seconds) for seconds in (ours_seconds, theirs_seconds)]
    return [
        f"`{name}`",
        *map(milliseconds, medians),
        f"{medians[1] / medians[0]:.2f}",
        f"{sum(ours_seconds) - batches * medians[0]:.0f}",
        *(str(report.count(kind)) for kind in ("compiled", "fallback")),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.cpu.time_libraries", description=__doc__
    )
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--batches", type=int, default=100)
    options = parser.parse_args()
    if options.batches < 1:
        parser.error("--batches must be at least 1")
    header = ["Library", "nn-mlir (ms)", "Eager", "Speedup", "Compile (s)", "Programs", "Fallbacks"]
    print(table(header, [measure(name, options.batches) for name in options.workloads]))


if __name__ == "__main__":
    main()
