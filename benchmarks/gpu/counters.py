"""Counts what the workloads do on the simulated device, and exits with 1 if a limit is missed."""

import argparse
import json
import math
import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..frontends.ir_layers import Argument, Step, write_step
from ..harness.programs import Program, add_workload_flags
from ..harness.timing import table
from ..workloads import streaming
from ..workloads.networks import network
from . import ptxas

CHIPS = ("sm_80", "sm_90")
MODES = ("never", "auto")
SECTOR_BYTES = 32
MIN_SECTOR_USE = 0.8
MAX_BYTES_PER_FLOP = 0.25
FIGURES_HEADING = "## Figures\n"

Json = dict[str, Any]


def count(program: Program, mode: str, how: str = "sampled") -> Json:
    flags = ("--target=cuda-sim", f"--cudnn={mode}", f"--counters={how}", "--json")
    counters: Json = json.loads(program.run(*flags))
    return counters


def sector_use(kernels: list[Json]) -> float:
    touched: int = SECTOR_BYTES * sum(kernel["sectors"] for kernel in kernels)
    used: int = sum(kernel["bytes_used"] for kernel in kernels)
    return used / touched if touched else math.nan


def mebibytes(size: float) -> str:
    return f"{size / 2**20:.1f}"


def contraction(op: str, *shapes: tuple[int, ...]) -> Step:
    """`shapes` are those of the operands %a and %b, and of the result."""
    a, b, c = (f"tensor<{'x'.join(map(str, shape))}xf32>" for shape in shapes)
    body = f"%c = nn.{op} : ({a}, {b}) -> {c}\n  return %c : {c}"
    ir = f"func.func @main(%a: {a}, %b: {b}) -> {c} {{\n  {body}\n}}\n"
    return Step(ir, [Argument(shape, "f32", spread=1) for shape in shapes[:2]], 1)


def contractions() -> dict[str, tuple[Step, int]]:
    """Each with its number of FLOPs."""
    square, filters = (1024, 1024), (64, 64, 3, 3)
    steps = {"matmul, 1024 cubed": (contraction("matmul %a, %b", *[square] * 3), 2 * 1024**3)}
    for layout, image in {"first": (32, 64, 32, 32), "last": (32, 32, 32, 64)}.items():
        operands = f"%a, %b padding = [1, 1, 1, 1] layout = channels_{layout}"
        for direction, op, shapes in (
            ("forward", "conv", (image, filters, image)),
            ("input gradient", "conv_transpose", (image, filters, image)),
            ("filter gradient", "conv_filter_grad", (image, image, filters)),
        ):
            step, flops = contraction(f"{op} {operands}", *shapes), 2 * math.prod(image) * 64 * 9
            steps[f"conv {direction}, channels {layout}"] = step, flops
    return steps


@dataclass
class Figures:
    workloads: list[list[str]] = field(default_factory=list)
    wasteful_kernels: list[list[str]] = field(default_factory=list)
    contractions: list[list[str]] = field(default_factory=list)
    streams: list[list[str]] = field(default_factory=list)
    resources: list[list[str]] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)

    def add_traffic(self, name: str, program: Program, mode: str) -> None:
        counters = count(program, mode)
        kernels = counters["kernels"]
        plain = [x for x in kernels if x["name"].startswith(("map", "reduce", "rows"))]
        use = sector_use(plain)
        if not use >= MIN_SECTOR_USE:
            self.misses.append(f"{name}, cudnn={mode}: uses {use:.1%} of the sectors it touches")
        calls = [str(counters[key]) for key in ("launches", "library_calls")]
        moved = [mebibytes(counters[key]) for key in ("bytes_loaded", "bytes_stored")]
        self.workloads.append([name, mode, *calls, *moved, f"{use:.1%}"])
        all_sectors = sum(kernel["sectors"] for kernel in plain)
        for kernel in sorted(plain, key=lambda kernel: -kernel["sectors"]):
            if (use := sector_use([kernel])) < MIN_SECTOR_USE:
                share = kernel["sectors"] / all_sectors
                row = [kernel["name"], layer_at(kernel["location"], program), f"{use:.0%}"]
                self.wasteful_kernels.append([name, mode, *row, f"{share:.2%}"])

    def add_contraction(self, name: str, program: Program, flops: int) -> None:
        counters = count(program, "never")
        loaded = counters["bytes_loaded"]
        if not 0 < loaded / flops <= MAX_BYTES_PER_FLOP:
            self.misses.append(f"{name}: loads {loaded / flops:.3f} bytes for each FLOP")
        row = [name, str(counters["launches"]), mebibytes(loaded), f"{loaded / flops:.3f}"]
        self.contractions.append(row)

    def add_stream(self, name: str, program: Program, limits: streaming.Streaming) -> None:
        counters = count(program, "never", "exact" if limits.depends_on_data else "sampled")
        moved, launches = counters["bytes_loaded"] + counters["bytes_stored"], counters["launches"]
        traffic = moved / limits.least_bytes
        if traffic > limits.most_traffic or launches > limits.most_launches:
            self.misses.append(f"{name}: moves {traffic:.2f}x the least in {launches} launches")
        self.streams.append([name, str(launches), mebibytes(moved), f"{traffic:.2f}"])

    def add_resources(self, name: str, program: Program, mode: str) -> None:
        row = [name, mode]
        for chip in CHIPS:
            ptx = program.source.with_suffix(f".{mode}.{chip}.ptx")
            ptx.write_text(ptxas.compile_to_ptx(program.source, chip, mode))
            kernels = ptxas.assemble(ptx, chip)
            self.misses += [
                f"{name}, cudnn={mode}: {each.kernel} spills {each.spilled_bytes} bytes on {chip}"
                for each in kernels
                if each.spilled_bytes
            ]
            row.append(str(max(each.registers for each in kernels)))
            row.append(str(sum(each.spilled_bytes for each in kernels)))
        self.resources.append(row)

    def markdown(self) -> str:
        run = ["Workload", "cuDNN"]
        moved = ["Launches", "Library calls", "Loaded (MiB)", "Stored (MiB)", "Sector use"]
        by_chip = [f"{what}, {chip}" for chip in CHIPS for what in ("Most registers", "Spills")]
        sections = {
            "One training step": ([*run, *moved], self.workloads),
            "Contractions, all generated": (
                ["Contraction", "Launches", "Loaded (MiB)", "Bytes for each FLOP"],
                self.contractions,
            ),
            "Bound by memory": (
                ["Program", "Launches", "Moved (MiB)", "Times the least"],
                self.streams,
            ),
            "Registers and spilled bytes": ([*run, *by_chip], self.resources),
            f"Elementwise and reduction kernels under {MIN_SECTOR_USE:.0%}": (
                [*run, "Kernel", "From", "Sector use", "Share of sectors"],
                self.wasteful_kernels,
            ),
        }
        return "".join(
            f"\n### {title}\n\n{table(header, rows)}\n"
            for title, (header, rows) in sections.items()
            if rows
        )


def layer_at(location: str, program: Program) -> str:
    """The name of the op at a kernel's location, and the line."""
    if not (place := re.search(r":(\d+):\d+", location)):
        return "unknown"
    line = program.source.read_text().splitlines()[int(place[1]) - 1]
    op = re.search(r"[a-z]+\.\w+", line)
    return f"{op[0] if op else 'unknown'}, line {place[1]}"


def measure_workload(name: str, options: argparse.Namespace, folder: Path) -> Figures:
    figures = Figures()
    program = Program.of(write_step(network(name, options.reduced)), folder / f"{name}.mlir")
    for mode in options.modes:
        if "traffic" in options.parts:
            figures.add_traffic(name, program, mode)
        if "spills" in options.parts:
            figures.add_resources(name, program, mode)
    return figures


def measure(options: argparse.Namespace, folder: Path) -> Figures:
    figures = Figures()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        names = dict.fromkeys(options.workloads)
        for part in pool.map(lambda name: measure_workload(name, options, folder), names):
            for section, rows in vars(part).items():
                getattr(figures, section).extend(rows)
    if "contractions" in options.parts:
        for index, (name, (step, flops)) in enumerate(contractions().items()):
            figures.add_contraction(name, Program.of(step, folder / f"product{index}.mlir"), flops)
    if "streams" in options.parts:
        for index, (name, each) in enumerate(streaming.programs().items()):
            figures.add_stream(name, Program.of(each.step, folder / f"stream{index}.mlir"), each)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu.counters", description=__doc__)
    add_workload_flags(parser)
    parts = ("traffic", "contractions", "streams", "spills")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="of cuDNN")
    parser.add_argument("--keep", type=Path, help="a folder to leave the programs and PTX in")
    parser.add_argument(
        "--update", type=Path, help="a page whose last section, Figures, to rewrite"
    )
    options = parser.parse_args()

    prose, heading, _ = (options.update.read_text() if options.update else "").partition(
        FIGURES_HEADING
    )
    if options.update and not heading:
        raise SystemExit(f"error: {options.update} has no section called Figures")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        figures = measure(options, folder)
    print(figures.markdown(), flush=True)
    if options.update:
        options.update.write_text(prose + heading + figures.markdown())
    if figures.misses:
        raise SystemExit("\n".join(f"error: {miss}" for miss in figures.misses))


if __name__ == "__main__":
    main()
