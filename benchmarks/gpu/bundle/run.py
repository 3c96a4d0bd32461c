"""Checks every result in each cuDNN mode, and times the workloads.

The exit status is 0 only if everything ran and agreed.
"""

import argparse
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from ...harness.timing import median_seconds, milliseconds, table
from . import machine, manifest
from .checking import execute, find_fault
from .library import Library, LibraryError
from .manifest import MODES, WORKLOADS, Case, library_path

R = TypeVar("R")


@dataclass
class Report:
    faults: list[str] = field(default_factory=list)
    # By workload, and then by cuDNN mode. Only right answers are timed.
    seconds: dict[tuple[str, str], float] = field(default_factory=dict)

    def fail(self, fault: str) -> None:
        print(f"FAILED {fault}", flush=True)
        self.faults.append(fault)

    def isolate(self, what: str, function: Callable[..., R], *arguments: object) -> R | None:
        """Calls `function` in a new process, since a fault on a device poisons the one it hits."""
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            try:
                return pool.submit(function, *arguments).result()
            except Exception as error:
                self.fail(f"{what}: {error}")
                return None


def check_library(folder: Path, group: str, mode: str, cases: list[Case], budget: float) -> Report:
    report = Report()
    try:
        library = Library(library_path(folder, group, mode))
    except LibraryError as error:
        report.fail(f"{group}, cudnn={mode}: {error}")
        return report
    with closing(library):
        for case in cases:
            try:
                outcome = execute(library, case)
                fault = find_fault(outcome, case, group == WORKLOADS)
                if not outcome.is_repeatable and mode != "always":
                    fault = fault or "repeated calls give different bits"
                if not fault and group == WORKLOADS and budget:
                    call = library.bind(case.function, case.inputs)
                    for _ in range(3):
                        call.run()
                    report.seconds[case.name, mode] = median_seconds(call.run, budget)
            except LibraryError as error:
                fault = str(error)
            if fault:
                report.fail(f"{case.name}, cudnn={mode}: {fault}")
    passed = len(cases) - len(report.faults)
    print(f"cudnn={mode}: {passed} of {len(cases)} {group} agree with the CPU", flush=True)
    return report


def time_table(names: list[str], seconds: dict[tuple[str, str], float]) -> str:
    rows = []
    for name in names:
        times = [seconds.get((name, mode)) for mode in MODES]
        rows.append([name, *(milliseconds(x) if x else "-" for x in times)])
    return table(["Workload", *(f"cudnn={mode}" for mode in MODES)], rows)


def main(folder: Path) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="of cuDNN")
    parser.add_argument("--only", nargs="+", metavar="CASE", help="run just these cases")
    parser.add_argument("--seconds", type=float, default=1, help="for each timing; 0 only checks")
    options = parser.parse_args()

    bundle = manifest.load(folder)
    known = {case.name for cases in bundle.groups.values() for case in cases}
    wanted = set(options.only or known)
    if wanted - known:
        parser.exit(1, f"error: there is no case {min(wanted - known)}\n")
    groups = {
        group: [case for case in cases if case.name in wanted]
        for group, cases in bundle.groups.items()
    }

    report, on_card = Report(), bundle.target == "cuda"
    machine.offer_wheel_libraries()
    device = "the simulated device, whose times say nothing about a card"
    if on_card:
        device = report.isolate("no GPU", machine.describe_card) or ""
        if not device:
            return 1
    print(f"Compiled for {bundle.chip}. Running on {device}.", flush=True)
    if set(options.modes) != {"never"}:
        print(report.isolate("no cuDNN", machine.describe_cudnn) or "", flush=True)

    for mode in options.modes:
        for group, cases in groups.items():
            arguments = (folder, group, mode, cases, options.seconds)
            if cases and (part := report.isolate(f"{group}, {mode}", check_library, *arguments)):
                report.faults += part.faults
                report.seconds |= part.seconds

    timed = groups.get(WORKLOADS, []) if options.seconds else []
    if timed:
        sizes = "reduced" if bundle.reduced else "full"
        print(f"\nMedian milliseconds a step, at {sizes} sizes, in f32 without TF32, on {device}:")
        print(time_table([case.name for case in timed], report.seconds))
    print(f"\nFailures: {len(report.faults)}" if report.faults else "\nEverything agrees.")
    return 1 if report.faults else 0
