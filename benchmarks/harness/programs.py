"""Puts a program and its inputs on disk, and runs the project's tools on them."""

import argparse
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..frontends.ir_layers import Argument, Step
from ..workloads.networks import NAMES

Array = NDArray[Any]
DTYPES = {"f32": "float32", "f64": "float64", "i64": "int64"}


def run_tool(
    *command: object, environment: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """The tool is found on PATH, and its failure ends the process."""
    words = [str(word) for word in command]
    try:
        run = subprocess.run(words, capture_output=True, text=True, check=False, env=environment)
    except FileNotFoundError:
        raise SystemExit(f"error: {words[0]} is not on PATH") from None
    if run.returncode != 0:
        raise SystemExit(f"{run.stderr}error: {' '.join(words[:2])} exited with {run.returncode}")
    return run


def add_workload_flags(parser: argparse.ArgumentParser, others: Sequence[str] = ()) -> None:
    names = [*NAMES, *others]
    parser.add_argument(
        "--workloads", nargs="*", choices=names, default=names, help="default: all of them"
    )
    parser.add_argument("--reduced", action="store_true", help="use tiny sizes")


def make_inputs(arguments: Sequence[Argument]) -> list[Array]:
    random = np.random.default_rng(0)

    def fill(argument: Argument) -> Array:
        if argument.classes:
            return random.integers(argument.classes, size=argument.shape, dtype=np.int64)
        noise = argument.spread * random.uniform(-1, 1, argument.shape)
        values: Array = np.asarray(noise + np.squeeze(argument.centre))
        return values.astype(DTYPES[argument.element])

    return [fill(argument) for argument in arguments]


@dataclass(frozen=True)
class Program:
    source: Path
    inputs: Sequence[Array]
    result_count: int

    @staticmethod
    def of(step: Step, source: Path) -> "Program":
        source.write_text(step.ir)
        return Program(source, make_inputs(step.arguments), step.result_count)

    def run(self, *flags: str, cache: Path | None = None) -> str:
        """Returns what nn-runner printed. Without a `cache` directory, it compiles from cold."""
        paths = [self.source.with_suffix(f".input{i}.npy") for i in range(len(self.inputs))]
        for path, array in zip(paths, self.inputs, strict=True):
            np.save(path, array)
        inputs = [f"--input={path}" for path in paths]
        environment = {key: value for key, value in os.environ.items() if key != "NN_NO_CACHE"}
        environment |= {"NN_CACHE_DIR": str(cache)} if cache else {"NN_NO_CACHE": "1"}
        return run_tool("nn-runner", self.source, *inputs, *flags, environment=environment).stdout

    def run_for_results(self, *flags: str) -> tuple[str, list[Array]]:
        paths = [self.source.with_suffix(f".result{i}.npy") for i in range(self.result_count)]
        printed = self.run(*flags, *(f"--output={path}" for path in paths))
        return printed, [np.load(path) for path in paths]
