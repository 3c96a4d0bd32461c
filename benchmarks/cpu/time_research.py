"""Races training steps that take derivatives against eager, and against Inductor in each spelling.

The contenders take turns in this process. Each must agree with eager before it is timed.
"""

import argparse
import itertools
import sys
from collections.abc import Iterator

import torch

import nn_mlir

from ..frontends.inductor import allow_vector_code
from ..frontends.research_steps import SPELLINGS, Step, make_step
from ..harness.agreement import PEER_TOLERANCE, judge
from ..harness.machine import bandwidth, flops_of_one_core
from ..harness.memory import keep_freed_memory, peak_bytes
from ..harness.timing import median_seconds, seconds_in_turns, table
from ..workloads.research import PROBLEMS, Problem, problem

DTYPES = {"f32": torch.float32, "f64": torch.float64}
# A change of size compiles once more, and so does the first backward pass.
WARM_ROUNDS = 3
GROWTH = 10
# In PyTorch 2.13, Inductor's code for this corrupts the heap and ends the process.
CRASHES = {("eikonal", "trace_autograd_ops")}
# Inductor compiles the other once for each size.
FIXED_SIZE = [name for name in PROBLEMS if name != "force_field_changing"]


def _disagreement(found: list[torch.Tensor], wanted: list[torch.Tensor]) -> str | None:
    distances = [float(x.dist(y)) for x, y in zip(found, wanted, strict=True)]
    return judge(distances, [float(x.norm()) for x in wanted], PEER_TOLERANCE)


def _round(made: Problem, step: Step) -> Step:
    """One step on each batch."""
    return lambda: [x for _ in made.batches for x in step()]


def warm_step(made: Problem, contender: str, wanted: list[torch.Tensor]) -> Step | None:
    if (step := make_step(made, contender)) is None:
        return None
    step = _round(made, step)
    for _ in range(WARM_ROUNDS):
        if fault := _disagreement(list(step()), wanted):
            raise ValueError(f"it disagrees with eager: {fault}")
    return step


def contenders(name: str, made: Problem, spellings: list[str]) -> Iterator[tuple[str, Step]]:
    eager = _round(made, make_step(made, "eager") or list)
    wanted = list(eager())
    yield "eager", eager
    for contender in ("nn_mlir", *(x for x in spellings if (name, x) not in CRASHES)):
        try:
            if step := warm_step(made, contender, wanted):
                yield contender, step
        except Exception as error:
            message = f"{name}: {contender}: {str(error).strip().splitlines()[0]}"
            if contender == "nn_mlir":
                raise SystemExit(f"error: {message}") from error
            print(message, file=sys.stderr)


def race(name: str, element: str, options: argparse.Namespace) -> list[str]:
    made = problem(name, options.reduced)
    steps = dict(contenders(name, made, options.spellings))
    times = seconds_in_turns(steps, options.seconds)
    with nn_mlir.profile() as profile:
        steps["nn_mlir"]()
    flops = sum(cost.flops for cost in profile.kernels.values())
    ours = times.pop("nn_mlir")

    def shown(seconds: float | None) -> str:
        return "" if seconds is None else f"{seconds / len(made.batches) * 1e3:.1f}"

    return [
        *(f"`{name}`", element, shown(ours)),
        *(shown(times.get(peer)) for peer in ("eager", *options.spellings)),
        f"**{min(times.values()) / ours:.2f}**",
        f"{flops / ours / flops_of_one_core(element) / torch.get_num_threads():.0%}",
    ]


def _alone(name: str, more: int, options: argparse.Namespace) -> dict[str, Step]:
    """After a reset, so that each size has a program of its own."""
    torch.compiler.reset()
    return dict(contenders(name, problem(name, options.reduced, more), []))


def memory_table(options: argparse.Namespace) -> str:
    """Memory, and how it and the time grow with the batch."""
    torch.set_default_dtype(DTYPES[options.dtypes[0]])
    sizes = {}
    for name in options.workloads:
        sizes[name] = [peak_bytes(step) for step in _alone(name, 1, options).values()]
        sizes[name].append(peak_bytes(_alone(name, GROWTH, options)["nn_mlir"]))
    keep_freed_memory()
    limit, rows = bandwidth(), []
    for name, (eager, ours, grown) in sizes.items():
        before, after = (
            median_seconds(_alone(name, more, options)["nn_mlir"], options.seconds)
            for more in (1, GROWTH)
        )
        # What a step holds at its peak, it has written once and will read once.
        traffic = 2 * grown * len(problem(name, reduced=True).batches)
        cells = ours / 2**20, eager / 2**20, after / before, grown / max(ours, 1)
        rows.append([f"`{name}`", *(f"{x:.1f}" for x in cells), f"{traffic / after / limit:.0%}"])
    header = ["Step", "MiB", "Eager's", "Time at 10x", "Memory at 10x", "Bandwidth at 10x"]
    return f"{table(header, rows)}\n\nA copy moves {limit / 1e9:.0f} GB/s."


def speed_table(options: argparse.Namespace) -> str:
    keep_freed_memory()
    rows = []
    for name, element in itertools.product(options.workloads, options.dtypes):
        torch.compiler.reset()
        torch.set_default_dtype(DTYPES[element])
        rows.append(race(name, element, options))
        print(*rows[-1], file=sys.stderr)
    header = ["Step", "Type", "nn-mlir (ms)", "Eager", *options.spellings, "Speedup", "FMA"]
    return table(header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.cpu.time_research", description=__doc__
    )
    parser.add_argument("--workloads", nargs="+", choices=PROBLEMS, default=FIXED_SIZE)
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=list(DTYPES))
    parser.add_argument("--spellings", nargs="*", choices=SPELLINGS, default=list(SPELLINGS))
    parser.add_argument("--seconds", type=float, default=1, help="to time each contender")
    parser.add_argument("--memory", action="store_true", help="measure memory and growth instead")
    parser.add_argument("--reduced", action="store_true", help="tiny sizes, for tests")
    options = parser.parse_args()

    allow_vector_code()
    print(memory_table(options) if options.memory else speed_table(options))


if __name__ == "__main__":
    main()
