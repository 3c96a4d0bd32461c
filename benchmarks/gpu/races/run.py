"""Races training steps against PyTorch on a GPU, and checks that they agree.

The exit status is 0 only if everything ran and agreed.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import torch

from ...harness.timing import milliseconds, table
from ...workloads.networks import NAMES
from . import networks, research
from .heats import Outcome, Step, run_heat

# A workload, and who runs it.
Key: TypeAlias = tuple[str, str]
OURS = ("nn_mlir", "nn_mlir tuned")
# Of the distance of all the results together from eager's in f32, as a share of their length.
TOLERANCES = {"f32": 2e-2, "default": 5e-2, "tf32": 5e-2, "bf16": 0.5}


def distance(outcome: Outcome, reference: Outcome) -> float:
    pairs = zip(outcome.results, reference.results, strict=True)
    difference = math.hypot(*(float(np.linalg.norm(ours - theirs)) for ours, theirs in pairs))
    return difference / math.hypot(*(float(np.linalg.norm(x)) for x in reference.results))


class Race:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.failures = 0
        self.profiles: list[str] = []

    def run(
        self, title: str, contenders: Mapping[Key, Callable[[], Step]], tolerance: float
    ) -> None:
        """Each workload's `reference` gives the right results, and is not a rival."""
        outcomes = run_heat(contenders, self.options.seconds, self._is_profiled)
        for (name, who), outcome in outcomes.items():
            reference = outcomes.get((name, "reference")) or outcomes[name, "eager"]
            error = 0 if outcome.error or reference.error else distance(outcome, reference)
            if not error <= tolerance:
                outcome.error = f"its results have a relative error of {error:.2g}"
            if outcome.error:
                self.failures += 1
                print(f"FAILED {title}, {name}, {who}: {outcome.error}")
            elif outcome.kernels:
                self._keep_profile(f"{title}, {name}, {who} (error {error:.1e})", outcome)
        print(f"\n{title}\n{tabulate(outcomes)}\n", flush=True)

    def _is_profiled(self, key: Key) -> bool:
        return bool(self.options.profile) and key[1] in self.options.profiled

    def _keep_profile(self, title: str, outcome: Outcome) -> None:
        rows = [[x[:90], str(n), f"{micros:.1f}"] for x, (n, micros) in outcome.kernels.items()]
        launches, micros = map(sum, zip(*outcome.kernels.values(), strict=True))
        rows.insert(0, ["All", str(launches), f"{micros:.1f}"])
        self.profiles.append(f"{title}\n{table(['Kernel', 'Launches', 'Microseconds'], rows)}\n")
        self.options.profile.write_text("\n".join(self.profiles))


def tabulate(outcomes: Mapping[Key, Outcome]) -> str:
    names = list(dict.fromkeys(name for name, _ in outcomes))
    columns = [who for who in dict.fromkeys(who for _, who in outcomes) if who != "reference"]
    rows, speedups = [], []
    for name in names:
        times = {
            who: outcome.seconds
            for who in columns
            if (outcome := outcomes.get((name, who))) and not outcome.error
        }
        best = min((x for who, x in times.items() if who not in OURS), default=None)
        row = [name, *(milliseconds(times[who]) if who in times else "-" for who in columns)]
        row += [f"{outcomes[name, OURS[0]].first_seconds:.1f}", "-"]
        if best and OURS[0] in times:
            speedups.append(best / times[OURS[0]])
            row[-1] = f"{speedups[-1]:.2f}"
        rows.append(row)
    if speedups:
        mean = statistics.geometric_mean(speedups)
        rows.append(["Geometric mean", *[""] * (len(columns) + 1), f"{mean:.2f}"])
    return table(["Milliseconds a step", *columns, "First call (s)", "Speedup"], rows)


def race_networks(race: Race, names: Sequence[str], precision_name: str) -> None:
    options, precision = race.options, networks.PRECISIONS[precision_name]
    contenders: dict[Key, Callable[[], Step]] = {}
    for name in names:
        ours = partial(networks.prepare_ours, name, options.reduced, precision)
        theirs = partial(networks.prepare_theirs, name, options.reduced)
        contenders[name, OURS[0]] = partial(ours, tune=False)
        if options.tune:
            contenders[name, OURS[1]] = partial(ours, tune=True)
        contenders[name, "reference"] = partial(theirs, networks.PRECISIONS["f32"], False, None)
        if "inductor" in options.peers:
            compiled = partial(theirs, precision, mode="reduce-overhead")
            contenders[name, "torch.compile"] = partial(compiled, channels_last=False)
            if networks.has_images(name):
                contenders[name, "with channels last"] = partial(compiled, channels_last=True)
    race.run(f"Networks at precision {precision_name}", contenders, TOLERANCES[precision_name])


def race_research(race: Race, names: Sequence[str]) -> None:
    options = race.options
    contenders: dict[Key, Callable[[], Step]] = {
        (name, who): partial(research.prepare, name, who, options.reduced, options.device)
        for name in names
        for who in dict.fromkeys([OURS[0], "eager", *options.peers])
    }
    race.run("Research steps", contenders, TOLERANCES["default"])


def main() -> int:
    heats = [*networks.PRECISIONS, "research"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heats", nargs="+", choices=heats, default=heats)
    parser.add_argument("--only", nargs="+", choices=[*NAMES, *research.PROBLEMS], metavar="NAME")
    parser.add_argument("--peers", nargs="*", choices=["inductor"], default=["inductor"])
    parser.add_argument("--tune", action="store_true", help="also race with tuned library plans")
    parser.add_argument("--profile", type=Path, metavar="FILE", help="for each kernel's time")
    parser.add_argument("--profiled", nargs="+", default=OURS[:1], metavar="COLUMN")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each timing")
    parser.add_argument("--reduced", action="store_true", help="tiny sizes, for tests")
    parser.add_argument("--device", default="cuda", help="the research steps also run on the cpu")
    race = Race(parser.parse_args())
    options = race.options
    if options.device == "cuda":
        if not torch.cuda.is_available():
            parser.exit(1, "error: PyTorch finds no GPU\n")
        print(f"{torch.cuda.get_device_name()}, cuDNN {torch.backends.cudnn.version()}")
    print(f"PyTorch {torch.__version__}", flush=True)

    def chosen(names: Sequence[str]) -> list[str]:
        return [name for name in names if name in (options.only or names)]

    with tempfile.TemporaryDirectory() as cache:
        # The contenders already take all the cores.
        os.environ.update(NN_CACHE_DIR=cache, TORCHINDUCTOR_COMPILE_THREADS="1")
        for heat in options.heats:
            if heat == "research" and (names := chosen(list(research.PROBLEMS))):
                race_research(race, names)
            elif heat != "research" and (names := chosen(NAMES)):
                race_networks(race, names, heat)
    print(f"Failures: {race.failures}" if race.failures else "Everything agrees.")
    return 1 if race.failures else 0


if __name__ == "__main__":
    sys.exit(main())
