"""Where the time of compiled code goes, by the line that it came from."""

from __future__ import annotations

import contextlib
import linecache
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from nn_mlir import _native
from nn_mlir.errors import Location


class Kernel(NamedTuple):
    name: str
    loops: str
    """Their extents, as in "32x64 over ?"."""
    op: str
    """The costliest op that went into it."""
    location: Location | None
    """That op's line. A derivative has the line of what it differentiates."""


@dataclass
class Cost:
    launches: int = 0
    seconds: float = 0
    flops: float = 0
    bytes: float = 0

    def add(self, other: Cost) -> None:
        self.launches += other.launches
        self.seconds += other.seconds
        self.flops += other.flops
        self.bytes += other.bytes


class Observer(Protocol):
    def begin(self, kernel: Kernel) -> None: ...
    def end(self, kernel: Kernel, cost: Cost) -> None: ...


_observers: tuple[Observer, ...] = ()
_lock = threading.Lock()


@contextlib.contextmanager
def observing(observer: Observer) -> Iterator[None]:
    global _observers
    with _lock:
        _observers = (*_observers, observer)
        _native.set_profiling(True)
    try:
        yield
    finally:
        with _lock:
            _observers = tuple(x for x in _observers if x is not observer)
            _native.set_profiling(bool(_observers))


def observed(function: _native.Function) -> _native.Function:
    """Has a function that was compiled with `profile` report its kernels."""
    kernels = [
        Kernel(name, loops, op, Location(os.fsdecode(file), line, 0) if file else None)
        for name, loops, op, file, line in function._kernels()
    ]

    def notify(number: int, *measured: float) -> None:
        for observer in _observers:
            if measured:
                observer.end(kernels[number], Cost(1, *measured))
            else:
                observer.begin(kernels[number])

    function._set_observer(notify)
    return function


class Profile:
    """What `profile` has measured. Printing it gives a table by line."""

    __module__ = "nn_mlir"

    def __init__(self) -> None:
        self.kernels: dict[Kernel, Cost] = {}

    def begin(self, kernel: Kernel) -> None:
        """Only a kernel that has ended counts."""

    def end(self, kernel: Kernel, cost: Cost) -> None:
        self.kernels.setdefault(kernel, Cost()).add(cost)

    @property
    def lines(self) -> dict[Location | None, Cost]:
        """The sums for each line, the slowest first."""
        sums: dict[Location | None, Cost] = {}
        for kernel, cost in self.kernels.items():
            sums.setdefault(kernel.location, Cost()).add(cost)
        return dict(sorted(sums.items(), key=lambda item: -item[1].seconds))

    def table(self, *, by_kernel: bool = False) -> str:
        if not self.kernels:
            return "No compiled kernel ran on the CPU."
        rows = [(_quote(line), cost) for line, cost in self.lines.items()]
        if by_kernel:
            ranked = sorted(self.kernels.items(), key=lambda item: -item[1].seconds)
            rows = [(f"{x.op} {x.loops}  {_quote(x.location)}", cost) for x, cost in ranked]
        total = Cost()
        for _, cost in rows:
            total.add(cost)

        def format_row(label: str, cost: Cost) -> str:
            nanoseconds = cost.seconds * 1e9 or 1
            return (
                f"{cost.seconds * 1e3:10.3f} {cost.seconds / (total.seconds or 1):6.1%} "
                f"{cost.launches:7} {cost.flops / nanoseconds:8.1f} "
                f"{cost.bytes / nanoseconds:7.1f}  {label}"
            )

        header = "        ms  share   calls  GFLOP/s    GB/s  source"
        return "\n".join([header, *(format_row(*row) for row in (*rows, ("all kernels", total)))])

    def __str__(self) -> str:
        return self.table()


def _quote(location: Location | None) -> str:
    if location is None:
        return "(no line)"
    text = linecache.getline(location.file, location.line).strip()
    return f"{Path(location.file).name}:{location.line}  {text}".rstrip()


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Times each kernel that runs on the CPU within the block, on any thread.

    A function is compiled once more, with timers, at its first call in such a block.
    """
    result = Profile()
    with observing(result):
        yield result
