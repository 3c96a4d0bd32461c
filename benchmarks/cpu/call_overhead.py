"""Times calls from Python that do next to no work: an SGD update of arrays of four elements."""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import nn_mlir

from ..harness.timing import median_seconds, table

CALLS_PER_SAMPLE = 100


def update(parameters: dict[str, Any], rate: float) -> dict[str, Any]:
    return {name: value - rate * value for name, value in parameters.items()}


def microseconds(call: Callable[[], object], budget: float) -> str:
    def sample() -> None:
        for _ in range(CALLS_PER_SAMPLE):
            call()

    call()
    return f"{median_seconds(sample, budget) / CALLS_PER_SAMPLE * 1e6:.1f}"


def measure(count: int, budget: float) -> list[str]:
    parameters = {f"w{index}": np.ones(4, np.float32) for index in range(count)}
    fresh = nn_mlir.jit(update)
    in_place = nn_mlir.jit(update, donate_argnums=0)
    compiled = fresh.trace(parameters, 0.0).compile()
    calls: list[Callable[[], object]] = [
        functools.partial(fresh, parameters, 0.0),
        functools.partial(in_place, parameters, 0.0),
        functools.partial(compiled, *parameters.values(), 0.0),
    ]
    return [str(count), *(microseconds(call, budget) for call in calls)]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.cpu.call_overhead", description=__doc__
    )
    parser.add_argument("--arrays", type=int, nargs="+", default=[1, 10, 50, 100])
    parser.add_argument("--seconds", type=float, default=0.2, help="spent on each figure")
    options = parser.parse_args()
    header = ["Arrays in and out", "jit (us)", "jit, donated (us)", "Program.compile (us)"]
    print(table(header, [measure(count, options.seconds) for count in options.arrays]))


if __name__ == "__main__":
    main()
