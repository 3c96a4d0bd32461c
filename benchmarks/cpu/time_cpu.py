"""Times the training steps on the CPU, beside other frameworks if asked. Times are medians."""

import argparse
import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..frontends.ir_layers import write_step
from ..harness.programs import Program, add_workload_flags
from ..harness.timing import milliseconds, table
from ..workloads.networks import OTHER_NAMES, network
from .contenders import OURS, PEERS, Figures, Trial, measure_ours


@dataclass(frozen=True)
class Row:
    name: str
    loss: float
    ours: Figures
    peers: dict[str, Figures]

    def cells(self) -> dict[str, str]:
        """By the heading of their column."""
        cells = {"Workload": self.name, "Loss": f"{self.loss:.4f}"}
        cells["Compile (s)"] = f"{self.ours.compile_seconds:.2f}"
        if "jax" in self.peers:
            cells["JAX compile (s)"] = f"{self.peers['jax'].compile_seconds:.2f}"
        cells["Memory (MiB)"] = f"{self.ours.peak_bytes / 2**20:.1f}"
        if "eager" in self.peers:
            cells["Eager memory (MiB)"] = f"{self.peers['eager'].peak_bytes / 2**20:.1f}"
        cells["Step (ms)"] = milliseconds(self.ours.seconds)
        for peer, figures in self.peers.items():
            cells[f"{PEERS[peer]} (ms)"] = milliseconds(figures.seconds)
        if self.peers:
            best = min(figures.seconds for figures in self.peers.values())
            cells["Speedup"] = f"{best / self.ours.seconds:.2f}"
        return cells


def measure(name: str, options: argparse.Namespace, folder: Path) -> Row:
    workload = network(name, options.reduced)
    program = Program.of(write_step(workload), folder / f"{name}.mlir")
    ours, results = measure_ours(program, options.calls, options.threads)
    trial = Trial(workload, program.inputs, results, options.seconds, options.threads)
    try:
        peers = {peer: trial.run(peer) for peer in options.peers}
    except ImportError as error:
        raise SystemExit(f"error: a peer is missing from this Python: {error}") from None
    except ArithmeticError as error:
        raise SystemExit(f"error: {name}: {error}") from None
    row = Row(name, float(results[0]), ours, peers)
    if peers:
        print(*row.cells().values(), file=sys.stderr, flush=True)
    return row


def draw(rows: list[Row], path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 1 + 0.55 * len(rows)), layout="constrained")
    axes = figure.subplots()
    labels = [OURS, *(PEERS[peer] for peer in rows[0].peers)]
    height = 0.8 / len(labels)
    for lane, label in enumerate(labels):
        times = [[x.seconds for x in (row.ours, *row.peers.values())] for row in rows]
        speeds = [min(each[1:]) / each[lane] for each in times]
        places = [i + (lane + 0.5) * height - 0.4 for i in range(len(rows))]
        color = str(0.2 + 0.2 * lane) if lane else "tab:blue"
        bars = axes.barh(places, speeds, height, label=label, color=color)
        if lane == 0:
            axes.bar_label(bars, fmt="%.1fx", padding=3)
    axes.set_yticks(range(len(rows)), [row.name for row in rows])
    axes.invert_yaxis()
    axes.set_xlabel("Speed of a training step, with the fastest peer at 1")
    axes.margins(x=0.1, y=0.01)
    axes.legend()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cpu.time_cpu", description=__doc__)
    add_workload_flags(parser, OTHER_NAMES)
    parser.add_argument("--calls", type=int, default=30, help="timed calls of each step")
    parser.add_argument("--seconds", type=float, default=1.5, help="to time each peer for")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--peers",
        "--torch",
        nargs="*",
        choices=PEERS,
        default=[],
        help="also time PyTorch eager, torch.compile or JAX, and check that their results agree",
    )
    parser.add_argument("--chart", type=Path, help="a picture to draw the comparison in")
    parser.add_argument("--keep", type=Path, help="a folder to leave the programs and inputs in")
    options = parser.parse_args()
    if options.chart and not options.peers:
        parser.error("--chart needs --peers")
    if not options.workloads:
        parser.error("--workloads needs a name")

    # JAX takes its number of threads from the processors that it may use.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        rows = [measure(name, options, folder) for name in options.workloads]
    print(table(list(rows[0].cells()), [list(row.cells().values()) for row in rows]))
    if options.chart:
        draw(rows, options.chart)


if __name__ == "__main__":
    main()
