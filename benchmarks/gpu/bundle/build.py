"""Writes a folder that checks and times compiled code on a machine with a GPU."""

import argparse
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ...frontends.ir_layers import Argument, write_step
from ...harness.programs import add_workload_flags, make_inputs, run_tool
from ...workloads.networks import network
from . import manifest
from .checking import execute
from .folder import writing_bundle
from .layer_tests import LAYERS, write_test
from .library import HostTensor, Library
from .manifest import MODES, TESTS, WORKLOADS, Case, Manifest, library_path

SCRIPT = '''\
#!/usr/bin/env python3
"""Checks and times this bundle: see --help."""

import sys
from pathlib import Path

from benchmarks.gpu.bundle.run import main

if __name__ == "__main__":
    sys.exit(main(Path(__file__).parent))
'''


def make_case(name: str, function: str, arguments: Sequence[Argument]) -> Case:
    letters = {"f32": "f", "f64": "d", "i64": "q"}
    inputs = [
        HostTensor(letters[argument.element], argument.shape, array.tobytes())
        for argument, array in zip(arguments, make_inputs(arguments), strict=True)
    ]
    return Case(name, function, inputs)


def program_cases() -> list[Case]:
    """The calls of programs.mlir. Those whose names end in `_fails` must fail a check."""

    def floats(*shape: int, centre: float = 0, spread: float = 1) -> Argument:
        return Argument(shape, "f32", (centre,), spread)

    def integer(value: int) -> Argument:
        return Argument((), "i64", (value,))

    def classify(name: str, rows: int, labels: int, classes: int = 7) -> Case:
        arguments = [floats(rows, 20), floats(20, 7), Argument((labels,), "i64", classes=classes)]
        return make_case(name, "classify", arguments)

    recurrent = [Argument((5, 12), "f64", spread=1), Argument((12, 12), "f64", spread=0.5)]
    state = [
        floats(20, 7),
        floats(20, 7),
        floats(20, 7, centre=2),
        floats(7),
        floats(7),
        integer(3),
    ]
    return [
        make_case("activations", "activations", [floats(4, 1003, spread=9)]),
        make_case("not_a_number", "not_a_number", [floats(70, 45, centre=2.9, spread=3)]),
        make_case("half_floats", "half_floats", [floats(1001)]),
        make_case("random", "random", [integer(7), integer(2**40)]),
        *(make_case(f"recurrence_{n}", "recurrence", [*recurrent, integer(n)]) for n in (6, 0)),
        classify("batch_5", 5, 5),
        classify("bad_label_fails", 300, 300, classes=8),
        classify("bad_extent_fails", 5, 6),
        # The context goes on serving after a failure.
        *(classify(f"batch_{rows}", rows, rows) for rows in (300, 1, 0)),
        make_case("train", "train", [*state, Argument((50,), "i64", classes=7)]),
    ]


def write_tests(layers: Sequence[str], float_types: Sequence[str]) -> tuple[str, list[Case]]:
    text, cases = Path(__file__).with_name("programs.mlir").read_text(), program_cases()
    for layer in layers:
        for floats in float_types:
            name = f"{layer}_{floats}"
            ir, arguments = write_test(name, LAYERS[layer], floats)
            text += ir
            cases.append(make_case(name, name, arguments))
    return text, cases


def write_workloads(names: Sequence[str], reduced: bool) -> tuple[str, list[Case]]:
    steps = {name: write_step(network(name, reduced), name) for name in names}
    cases = [make_case(name, name, step.arguments) for name, step in steps.items()]
    return "".join(step.ir for step in steps.values()), cases


def answer(cases: Sequence[Case], cpu_library: Path) -> list[Case]:
    answered = []
    with closing(Library(cpu_library)) as library:
        for case in cases:
            outcome = execute(library, case)
            if (outcome.error is not None) != case.name.endswith("_fails"):
                raise SystemExit(f"error: on the CPU, {case.name}: {outcome.error or 'no failure'}")
            answered.append(replace(case, answers=outcome.results, error=outcome.error))
    return answered


def build(folder: Path, scratch: Path, options: argparse.Namespace) -> None:
    programs = {TESTS: write_tests(options.layers, options.floats)}
    if options.workloads:
        programs[WORKLOADS] = write_workloads(options.workloads, options.reduced)
    (folder / "lib").mkdir()
    commands: list[list[object]] = []
    for group, (text, _) in programs.items():
        source = folder / f"{group}.mlir"
        source.write_text(text)
        commands.append([source, "-o", scratch / f"lib{group}.so"])
        for mode in MODES:
            flags = [f"--target={options.target}", f"--chip={options.chip}", f"--cudnn={mode}"]
            commands.append([source, *flags, "-o", library_path(folder, group, mode)])
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(lambda words: run_tool("nn-compile", *words), commands))

    groups = {
        group: answer(cases, scratch / f"lib{group}.so") for group, (_, cases) in programs.items()
    }
    manifest.save(Manifest(options.target, options.chip, options.reduced, groups), folder)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.gpu.bundle.build", description=__doc__
    )
    parser.add_argument("folder", type=Path, help="new, or an earlier bundle to replace")
    parser.add_argument("--target", choices=["cuda", "cuda-sim"], default="cuda")
    parser.add_argument("--chip", default="sm_90")
    add_workload_flags(parser)
    parser.add_argument("--layers", nargs="*", choices=LAYERS, default=list(LAYERS))
    parser.add_argument("--floats", nargs="+", choices=["f32", "f64"], default=["f32", "f64"])
    options = parser.parse_args()

    with writing_bundle(options.folder, SCRIPT) as (draft, scratch):
        build(draft, scratch, options)


if __name__ == "__main__":
    main()
