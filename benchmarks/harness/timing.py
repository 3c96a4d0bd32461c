"""How a step is timed and how times are shown."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence

ROUNDS = 5


def median_seconds(call: Callable[[], object], budget: float) -> float:
    """Repeats `call`, which is already warm, for `budget` seconds and at least three times."""
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def seconds_in_turns(calls: Mapping[str, Callable[[], object]], budget: float) -> dict[str, float]:
    """They take turns, so that a change in the machine's speed affects them alike."""
    rounds = [
        {key: median_seconds(call, budget / ROUNDS) for key, call in calls.items()}
        for _ in range(ROUNDS)
    ]
    return {key: statistics.median(each[key] for each in rounds) for key in calls}


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:.3f}"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Markdown that also lines up in a terminal. All columns but the first are right-aligned."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = []
    for first, *others in (header, rule, *rows):
        cells = [first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
