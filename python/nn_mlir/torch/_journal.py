"""Words what Dynamo and the capture do as events for the report."""

from __future__ import annotations

import re
import traceback
from collections.abc import Sequence
from types import CodeType

from torch.fx import Node

from ..errors import Location
from ._errors import innermost, location_of, name_of, warn_of_fallback
from ._nodes import example_of, tensors_in
from ._report import Event, note
from ._runtime.tensors import TensorType

_SHOWN_SHAPES = 4


def note_cut(node: Node, reason: str) -> None:
    note(Event("cut", f"at {name_of(node).lstrip('_')}: {reason}", location_of(node)))


def note_compiled(
    nodes: Sequence[Node], inputs: Sequence[TensorType], causes: Sequence[Node] | None
) -> None:
    """`causes` is None the first time, and later has the nodes that the old code did not fit."""
    calls = [node for node in nodes if tensors_in(example_of(node))] or nodes
    if causes:
        reason = f"{name_of(causes[0])} is compiled for other sizes"
        note(Event("recompile", reason, location_of(causes[0])))
    elif causes is not None:
        reason = "an operand has another layout, size or value, or a mode has changed"
        note(Event("recompile", reason, location_of(calls[0])))
    dynamic = dict.fromkeys(
        f"[{', '.join(str(n).replace('None', '?') for n in x.shape)}]"
        for x in inputs
        if x.is_dynamic
    )
    sizes = f"any {', '.join(list(dynamic)[:_SHOWN_SHAPES])}" if dynamic else "fixed sizes"
    count = f"{len(calls)} op{'s' * (len(calls) != 1)}"
    end = location_of(calls[-1])
    note(Event("compiled", f"{count} on {sizes}{', ending at' if end else ''}", end))


def _start_of(code: CodeType) -> Location:
    return Location(code.co_filename, code.co_firstlineno, 0)


def gist(message: str) -> str:
    """Dynamo's title and explanation, without its hints."""
    if message.startswith("generic_jump"):
        return "a branch depends on a tensor's value"
    title, _, rest = message.strip().partition("\n")
    explanation = re.search(r"Explanation: (.*)", rest)
    return f"{title}: {explanation[1]}" if explanation else title


def _failed_guard(reason: str) -> str:
    """Without the number of the earlier trace, and without Dynamo's comment."""
    return re.sub(r"^\d+/\d+: |\s+#.*", "", gist(reason))


class DynamoListener:
    def recompiled(self, code: CodeType, reason: str) -> None:
        cause = _failed_guard(reason)
        note(Event("recompile", f"Dynamo traces {code.co_name} again: {cause}", _start_of(code)))

    def broke(self, reason: str, stack: list[traceback.FrameSummary]) -> None:
        location = innermost([Location(x.filename, x.lineno or 0, 0) for x in stack])
        note(Event("cut", f"Dynamo breaks the graph: {gist(reason)}", location))

    def gave_up(self, code: CodeType, reason: str, keeps_changing: bool) -> None:
        cause = gist(reason)
        if keeps_changing:
            cause = f"it would be compiled at each call: {_failed_guard(reason)}"
        note(Event("fallback", f"{code.co_name} runs in eager: {cause}", _start_of(code)))
        if keeps_changing:
            warn_of_fallback(f"nn_mlir runs {code.co_name} in eager: {cause}", _start_of(code))
