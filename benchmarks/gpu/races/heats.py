"""Contenders compile side by side, each in its own process, and are then timed one at a time."""

import multiprocessing
import statistics
import time
import traceback
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any, TypeAlias, TypeVar

import torch
from numpy.typing import NDArray

K = TypeVar("K", bound=Hashable)
# Queues a step, and returns the loss and then the gradients.
Step: TypeAlias = Callable[[], Sequence[torch.Tensor]]
# Compiling, choosing plans and recording a graph each take a call.
WARM_STEPS = 6
ROUNDS = 5


@dataclass
class Outcome:
    error: str | None = None
    results: Sequence[NDArray[Any]] = ()
    first_seconds: float = 0
    seconds: float = 0
    # The launches and the microseconds of each kernel in a step.
    kernels: dict[str, tuple[int, float]] = field(default_factory=dict)


def _wait() -> None:
    if torch.cuda.is_available():
        torch.cuda.synchronize()


def _seconds_each(step: Step, count: int) -> float:
    """As in training, the host may run ahead of the device."""
    _wait()
    start = time.perf_counter()
    for _ in range(count):
        step()
    _wait()
    return (time.perf_counter() - start) / count


def _profile(step: Step) -> dict[str, tuple[int, float]]:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        _seconds_each(step, 1)
    launches, micros = Counter[str](), Counter[str]()
    for event in profile.events():
        if event.device_type == torch.autograd.DeviceType.CUDA:
            launches[event.name] += 1
            micros[event.name] += event.device_time
    return {name: (launches[name], total) for name, total in micros.most_common()}


def _contend(pipe: Connection, prepare: Callable[[], Step], budget: float, profiles: bool) -> None:
    outcome = Outcome()
    try:
        torch.set_num_threads(1)
        start = time.perf_counter()
        step = prepare()
        step()
        outcome.first_seconds = time.perf_counter() - start
        _seconds_each(step, WARM_STEPS)
        outcome.results = [x.detach().float().cpu().numpy() for x in step()]
        pipe.send(None)
        pipe.recv()
        count = max(int(budget / ROUNDS / _seconds_each(step, 3)), 3)
        outcome.seconds = statistics.median(_seconds_each(step, count) for _ in range(ROUNDS))
        if profiles and torch.cuda.is_available():
            outcome.kernels = _profile(step)
    except Exception:
        outcome.error = traceback.format_exc(limit=-4)
    pipe.send(outcome)


def _receive(pipe: Connection) -> Outcome | None:
    try:
        message: Outcome | None = pipe.recv()
    except EOFError:
        return Outcome("its process died")
    return message


def run_heat(
    contenders: Mapping[K, Callable[[], Step]], budget: float, profiled: Callable[[K], bool]
) -> dict[K, Outcome]:
    """Times each for about `budget` seconds, while all the others wait."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "torch._dynamo"])
    pipes, processes = {}, []
    for key, prepare in contenders.items():
        pipes[key], theirs = context.Pipe()
        arguments = theirs, prepare, budget, profiled(key)
        processes.append(context.Process(target=_contend, args=arguments))
        processes[-1].start()
        theirs.close()
    failures = {key: _receive(pipe) for key, pipe in pipes.items()}
    outcomes = {}
    for key, pipe in pipes.items():
        if not failures[key]:
            pipe.send(None)
        outcomes[key] = failures[key] or _receive(pipe) or Outcome("it gave no time")
    for process in processes:
        process.join()
    return outcomes
