"""Times whole PyTorch training steps through the backend, in eager and through Inductor.

All run in this process and take turns, so that a change in the machine's speed affects them alike.
"""

import argparse
import copy
import math
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from ..frontends.inductor import allow_vector_code, with_traced_gradients
from ..harness.agreement import PEER_TOLERANCE, judge
from ..harness.memory import keep_freed_memory, peak_bytes
from ..harness.timing import table
from ..workloads.torch_steps import WORKLOADS, Workload

FORMATS = {"contiguous": torch.contiguous_format, "channels last": torch.channels_last}
PEERS = ("eager", "inductor")


@dataclass(frozen=True)
class Contender:
    backend: str
    format: str = "contiguous"
    winograd: bool = False
    autocast: bool = False

    def __str__(self) -> str:
        return f"{self.backend}, {self.format}" + ", Winograd" * self.winograd


class Trainer:
    """Trains a copy of the workload's model."""

    def __init__(self, workload: Workload, contender: Contender) -> None:
        layout = FORMATS[contender.format]
        self._loss, self._autocast = workload.loss, contender.autocast
        self._model = copy.deepcopy(workload.model).to(memory_format=layout)
        self._batch = [x.to(memory_format=layout) if x.ndim == 4 else x for x in workload.batch]
        self._optimizer = workload.optimizer(self._model.parameters())
        self._compiled = self._model
        if contender.backend == "inductor" and workload.variable is not None:
            self._loss = with_traced_gradients(workload.loss, workload.variable)
        elif contender.backend != "eager":
            ours = {"strict": True, "winograd": contender.winograd}
            options = ours if contender.backend == "nn_mlir" else None
            self._compiled = torch.compile(
                self._model, backend=contender.backend, dynamic=False, options=options
            )
        self.seconds: list[float] = []

    def step(self) -> torch.Tensor:
        start = time.perf_counter()
        self._optimizer.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=self._autocast):
            loss = self._loss(self._compiled, *self._batch)
        loss.backward()
        self._optimizer.step()
        self.seconds.append(time.perf_counter() - start)
        return loss

    def peak_bytes(self) -> int:
        self._optimizer.zero_grad()
        return peak_bytes(self.step)

    def step_for_results(self) -> list[torch.Tensor]:
        results = [self.step(), *(parameter.grad for parameter in self._model.parameters())]
        return [result.detach().double() for result in results]


Judge = Callable[[list[torch.Tensor]], str | None]


def judge_for(workload: Workload, autocast: bool) -> Judge:
    """In bf16 no two contenders agree closely, so each may be twice as far from f32 as eager is."""
    wanted = Trainer(workload, Contender("eager")).step_for_results()

    def distances(results: list[torch.Tensor]) -> list[float]:
        return [float(ours.dist(theirs)) for ours, theirs in zip(results, wanted, strict=True)]

    if not autocast:
        return lambda results: judge(
            distances(results), [float(x.norm()) for x in wanted], PEER_TOLERANCE
        )
    rounded = Trainer(workload, Contender("eager", autocast=True)).step_for_results()
    most = 2 * math.hypot(*distances(rounded))
    return lambda results: (
        None if math.hypot(*distances(results)) <= most else "it is over twice as far from f32"
    )


def measure(name: str, options: argparse.Namespace) -> list[list[str]]:
    torch.manual_seed(0)
    torch.compiler.reset()
    workload = WORKLOADS[name](options.reduced)
    has_images = workload.batch[0].ndim == 4
    formats = list(FORMATS)[: 1 + has_images]
    contenders = [Contender("nn_mlir"), Contender("nn_mlir", winograd=True)][: 1 + has_images]
    contenders += [Contender(peer, format) for peer in options.peers for format in formats]
    if options.autocast:
        contenders = [replace(x, autocast=True) for x in contenders if not x.winograd]

    fault_of = judge_for(workload, options.autocast)
    trainers = {contender: Trainer(workload, contender) for contender in contenders}
    for contender, trainer in trainers.items():
        if fault := fault_of(trainer.step_for_results()):
            raise SystemExit(f"error: {name}: {contender} disagrees with eager: {fault}")
        print(f"{name}: {contender}: first step in {trainer.seconds[0]:.1f} s", file=sys.stderr)
        trainer.step()
    if options.memory:
        return [[f"{name}: {key}", f"{x.peak_bytes() / 2**20:.0f}"] for key, x in trainers.items()]
    for _ in range(options.steps):
        for trainer in trainers.values():
            trainer.step()

    times = {key: trainer.seconds[-options.steps :] for key, trainer in trainers.items()}
    best = min(statistics.median(times[key]) for key in times if key.backend != "nn_mlir")
    return [
        [
            f"{name}: {contender}",
            f"{trainers[contender].seconds[0]:.1f}",
            *(f"{pick(seconds) * 1e3:.0f}" for pick in (statistics.median, min, max)),
            f"{best / statistics.median(seconds):.2f}",
        ]
        for contender, seconds in times.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.cpu.time_torch", description=__doc__
    )
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--steps", type=int, default=5, help="timed steps of each contender")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--autocast", action="store_true", help="compute the loss in bf16")
    parser.add_argument("--memory", action="store_true", help="measure memory instead")
    parser.add_argument("--reduced", action="store_true", help="tiny sizes, for tests")
    options = parser.parse_args()
    if options.steps < 1 or options.threads < 1:
        parser.error("--steps and --threads must be at least 1")
    if "eager" not in options.peers:
        parser.error("--peers must include eager")

    allow_vector_code()
    if not options.memory:
        keep_freed_memory()
    torch.set_num_threads(options.threads)
    # Each contender is another version of the same code to Dynamo.
    with torch._dynamo.config.patch(recompile_limit=64, fail_on_recompile_limit_hit=True):
        rows = [row for name in options.workloads for row in measure(name, options)]
    times = ["First (s)", "Median (ms)", "Least", "Most", "Speedup"]
    print(table(["Step", *(["MiB"] if options.memory else times)], rows))


if __name__ == "__main__":
    main()
