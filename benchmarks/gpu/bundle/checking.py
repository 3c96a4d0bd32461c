"""Runs a case, and compares what it gives with the CPU's answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...harness.agreement import disagreement
from .library import CHECK_FAILED, HostTensor, Library, LibraryError
from .manifest import Case

# A call is first launched kernel by kernel, then captured as a graph, and then replayed.
CALLS = 4
# As shares of a result's largest finite magnitude. That for f32 is too tight for TF32.
TOLERANCES = {"f": 3e-5, "d": 1e-12}


@dataclass(frozen=True)
class Outcome:
    results: Sequence[HostTensor] = ()
    error: str | None = None
    is_repeatable: bool = True


def execute(library: Library, case: Case) -> Outcome:
    call = library.bind(case.function, case.inputs)
    history: list[list[HostTensor]] = []
    try:
        for _ in range(CALLS):
            if history and not call.has_state:
                # Otherwise a replay that wrote nothing would pass.
                for tensor, last in zip(call.results, history[-1], strict=True):
                    library.overwrite(tensor, b"\xff" * len(last.data))
            call.run()
            history.append([library.download(tensor) for tensor in call.results])
    except LibraryError as error:
        if error.status != CHECK_FAILED:
            raise
        return Outcome(error=str(error))
    return Outcome(history[-1], None, call.has_state or history.count(history[0]) == CALLS)


def first_difference(found: HostTensor, wanted: HostTensor) -> str | None:
    answers = wanted.values()
    largest = max(map(abs, filter(math.isfinite, answers)), default=0)
    allowed = TOLERANCES.get(wanted.format, 0) * largest
    for index, (ours, theirs) in enumerate(zip(found.values(), answers, strict=True)):
        same = ours == theirs or (math.isnan(ours) and math.isnan(theirs))
        if not (same or abs(ours - theirs) <= allowed):
            return f"element {index} is {ours:.9g}, not {theirs:.9g}"
    return None


def find_fault(outcome: Outcome, case: Case, is_workload: bool) -> str | None:
    if outcome.error != case.error:
        return f"the run-time error is {outcome.error!r}, not {case.error!r}"
    for index, (found, wanted) in enumerate(zip(outcome.results, case.answers, strict=True)):
        if (found.format, found.shape) != (wanted.format, wanted.shape):
            return (
                f"result {index} is {found.format}{found.shape}, not {wanted.format}{wanted.shape}"
            )
        if not is_workload and (difference := first_difference(found, wanted)):
            return f"in result {index}, {difference}"
    if is_workload:
        return disagreement(
            [tensor.values() for tensor in outcome.results],
            [tensor.values() for tensor in case.answers],
        )
    return None
