"""What the backend has compiled, and why not more."""

from __future__ import annotations

import linecache
import threading
from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..errors import Location

# A run that compiles without end must not grow without end.
_MOST_EVENTS = 10_000


class Event(NamedTuple):
    kind: Literal["compiled", "recompile", "cut", "fallback"]
    reason: str
    location: Location | None


_events: Counter[Event] = Counter()
_lock = threading.Lock()


def note(event: Event) -> None:
    with _lock:
        if event in _events or len(_events) < _MOST_EVENTS:
            _events[event] += 1


@dataclass(frozen=True)
class Report:
    """Print it, or read its events, which are in the order that they first happened."""

    __module__ = "nn_mlir.torch"
    events: tuple[Event, ...]

    def count(self, kind: str) -> int:
        return sum(event.kind == kind for event in self.events)

    def __str__(self) -> str:
        counts = [_counted(self.count(kind), kind) for kind in ("recompile", "cut", "fallback")]
        programs = self.count("compiled")
        done = f"compiled {_counted(programs, 'program')}" if programs else "compiled nothing"
        lines = [f"nn_mlir has {done}, with {', '.join(counts[:-1])} and {counts[-1]}."]
        if not self.events:
            lines.append("No compiled function has been called, or Dynamo has skipped it.")
        for (kind, reason, location), times in Counter(self.events).items():
            lines.append(f"\n{kind}{f' ({times} times)' * (times > 1)}: {reason}")
            if location:
                source = linecache.getline(location.file, location.line).strip()
                lines.append(f"  {location}  {source}".rstrip())
        return "\n".join(lines)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def report(*, clear: bool = False) -> Report:
    """Lists each program, recompile, cut and fallback so far, with its reason and line.

    With `clear`, the next report starts afresh.
    """
    with _lock:
        # Dynamo meets a cut again each time that it starts a trace over.
        events = [
            x for x, times in _events.items() for _ in range(times if x.kind == "compiled" else 1)
        ]
        if clear:
            _events.clear()
    return Report(tuple(events))
