"""Runs random programs in batches, and cuts one that fails down to its first wrong value."""

import argparse
import itertools
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np


class RunError(Exception):
    """The runner did not finish."""


def make_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="where failing programs are left")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seconds", type=float, help="start no batch after this long")
    parser.add_argument("--jobs", type=int, default=1, help="programs to run at once")
    parser.add_argument("--runner", default="nn-runner", help="may add options, or valgrind")
    return parser


def save(path, text, arguments):
    """Returns what tells the runner of the files."""
    Path(f"{path}.mlir").write_text(text)
    np.savez(path, **{value.name[1:]: value.sample for value in arguments})
    return [f"{path}.mlir", f"--load={path}.npz"]


def run(runner, flags):
    """Returns the arrays that the runner prints, by name."""
    command = [*shlex.split(runner), *flags, "--print-digits=17", "--no-cache"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=100)
    except subprocess.TimeoutExpired as error:
        raise RunError(error) from None
    if done.returncode:
        raise RunError(f"{shlex.join(command)}\n  exit {done.returncode}: {done.stderr[:400]}")
    arrays = {}
    for name, shape, element, text in re.findall(
        r"^(\w+): tensor<((?:\d+x)*)(\w+)> =(.*(?:\n  .*)*)", done.stdout, re.MULTILINE
    ):
        text = re.sub(r"\n +[\d,]+:|[][,]", " ", text).replace("true", "1").replace("false", "0")
        array = np.array(text.split(), float if element[0] == "f" else int)
        arrays[name] = array.reshape([int(extent) for extent in shape.split("x")[:-1]])
    return arrays


def smaller(program):
    """Programs with fewer results, the shortest first."""
    body = program.body
    if program.state:
        for position, argument in program.state.items():
            yield replace(
                program, body=body.yielding([body.yielded[position]]), state={0: argument}
            )
        return
    values = [v for op in body.ops for v in op.results if not v.is_scalar]
    for results in [*([v] for v in values), *itertools.combinations(body.yielded, 2)][:40]:
        yield replace(program, body=body.yielding(results))


def search(options, make, find_fault, batch, shrink=smaller, review=lambda ran: None):
    """Exits with 1 if `find_fault(programs, path)` has something to say of any `make(seed)`.

    So it does if `review` has, given how many ran.
    """

    def complaint(programs, path):
        try:
            return find_fault(programs, path)
        except RunError as error:
            return str(error)

    def count_failures(programs, scratch):
        if not complaint(programs, scratch):
            return 0
        if len(programs) > 1:
            halves = programs[: len(programs) // 2], programs[len(programs) // 2 :]
            failures = sum(count_failures(half, scratch) for half in halves)
            if not failures:
                print(f"{[p.name for p in programs]} fail only together")
            return failures or 1
        path = options.folder / programs[0].name
        for candidate in [*shrink(programs[0]), programs[0]]:
            if text := complaint([candidate], path):
                print(f"{path}.mlir: {text}", flush=True)
                break
        return 1

    def run_batch(seeds):
        """Returns how many programs failed, and how many ran."""
        if options.seconds and time.monotonic() - began > options.seconds:
            return 0, 0
        with tempfile.TemporaryDirectory() as scratch:
            return count_failures([make(seed) for seed in seeds], Path(scratch, "all")), len(seeds)

    options.folder.mkdir(parents=True, exist_ok=True)
    seeds, began = range(options.first, options.first + options.count), time.monotonic()
    batches = [seeds[start : start + batch] for start in range(0, len(seeds), batch)]
    with ThreadPoolExecutor(options.jobs) as pool:
        failed, ran = np.sum([(0, 0), *pool.map(run_batch, batches)], axis=0)
    print(f"{failed} of {ran} programs failed, from seed {options.first}")
    sys.exit(review(ran) or int(failed > 0))
