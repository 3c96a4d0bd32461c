"""Measures a workload in each framework. Each gets a process, so that no thread pools compete."""

import itertools
import json
import math
import multiprocessing
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..harness.agreement import PEER_TOLERANCE, disagreement
from ..harness.programs import Array, Program
from ..harness.timing import median_seconds
from ..workloads.networks import Network

OURS = "nn-mlir"
PEERS = {"eager": "PyTorch eager", "compiled": "torch.compile", "jax": "JAX"}


@dataclass(frozen=True)
class Figures:
    seconds: float
    compile_seconds: float = math.nan
    peak_bytes: float = math.nan


def measure_ours(program: Program, calls: int, threads: int) -> tuple[Figures, list[Array]]:
    printed, results = program.run_for_results(
        f"--benchmark={calls}", "--json", f"--threads={threads}"
    )
    report = json.loads(printed)
    keys = ("median_seconds", "compile_seconds", "peak_bytes")
    return Figures(*(report[key] for key in keys)), results


def peak_bytes_in_torch(step: Callable[[], Any]) -> int:
    """The most that one step holds at once, beyond its arguments."""
    from torch.profiler import profile

    with profile(profile_memory=True, acc_events=True) as recording:
        step()
    events = sorted(recording.profiler.kineto_results.events(), key=lambda e: e.start_ns())
    return int(max(itertools.accumulate(event.nbytes() for event in events)))


@dataclass(frozen=True)
class Trial:
    network: Network
    inputs: Sequence[Array]
    answers: Sequence[Array]
    budget: float
    threads: int

    def run(self, peer: str) -> Figures:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(
                self._run_jax if peer == "jax" else self._run_torch, peer
            ).result()

    def _run_torch(self, mode: str) -> Figures:
        import torch

        from ..frontends.inductor import allow_vector_code
        from ..frontends.torch_peer import Peer

        allow_vector_code()
        torch.set_num_threads(self.threads)
        peer = Peer(self.network, self.inputs, flatten(self.answers))
        seconds = peer.best_seconds(mode == "compiled", self.budget)
        if mode == "compiled":
            return Figures(seconds)
        return Figures(seconds, peak_bytes=min(map(peak_bytes_in_torch, peer.steps(False))))

    def _run_jax(self, _: str) -> Figures:
        from ..frontends.jax_peer import make_step

        step = make_step(self.network, self.inputs)
        start = time.perf_counter()
        results = step()
        first = time.perf_counter() - start
        if fault := disagreement(flatten(results), flatten(self.answers), PEER_TOLERANCE):
            raise ArithmeticError(f"JAX disagrees: {fault}")
        seconds = median_seconds(step, self.budget)
        return Figures(seconds, first - seconds)


def flatten(arrays: Sequence[Any]) -> list[list[float]]:
    return [np.ravel(array).tolist() for array in arrays]
