"""The MLIR text being written: values, blocks, and the trace that holds them.

Ops are appended as text to the current block of this thread's trace. An op with regions is
written after its blocks are complete, so its header can depend on what they turned out to yield.
"""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from ..errors import Location
from .errors import TraceError, user_location


@dataclass(eq=False)
class Value:
    name: str
    type: str
    block: Block
    location: Location | None
    # Set if the value is an array that the traced function closed over.
    data: NDArray[Any] | None = None

    def declaration(self) -> str:
        return f"{self.name}: {self.type}"


@dataclass(eq=False)
class Block:
    parent: Block | None
    lines: list[str] = field(default_factory=list)
    # The values from enclosing blocks that are used in this one, in order of first use.
    captures: dict[Value, None] = field(default_factory=dict)
    # By their text, the results of ops that are written only once in a block.
    shared: dict[str, Value] = field(default_factory=dict)

    def text(self, label: str = "") -> str:
        body = "\n".join(self.lines).replace("\n", "\n  ")
        return f"{{{label}\n  {body}\n}}"


@dataclass(eq=False)
class Trace:
    # Runs once, so its numbers are passed as arguments and the code is shared by later calls.
    is_eager: bool = False
    # If not, every op has one location, and no array can change before the program runs.
    runs_user_code: bool = True
    # Makes every float an f64, for finite differences.
    widens_floats: bool = False
    # Stands for the user's line, where another program is being translated.
    location: Location | None = None
    root: Block = field(default_factory=lambda: Block(None))
    # By the id of the array, which the value keeps alive.
    constants: dict[int, Value] = field(default_factory=dict)
    # The copy taken of each array that the user's code has passed, by the id of the original.
    snapshots: dict[int, NDArray[Any]] = field(default_factory=dict)
    # The text of each private function, by name.
    functions: dict[str, str] = field(default_factory=dict)
    _numbers: Iterator[int] = field(default_factory=itertools.count)

    def __post_init__(self) -> None:
        self.block = self.root

    def new_value(self, type: str, block: Block, location: Location | None = None) -> Value:
        return Value(f"%{next(self._numbers)}", type, block, location)


class _Thread(threading.local):
    trace: Trace | None = None


thread = _Thread()


def current_trace() -> Trace:
    if thread.trace is None:
        raise TraceError("a traced value is used after its trace has ended")
    return thread.trace


@contextmanager
def tracing(trace: Trace) -> Iterator[Trace]:
    outer, thread.trace = thread.trace, trace
    try:
        yield trace
    finally:
        thread.trace = outer


def new_block() -> Block:
    return Block(current_trace().block)


@contextmanager
def inside(block: Block) -> Iterator[Block]:
    trace = current_trace()
    outer, trace.block = trace.block, block
    try:
        yield block
    finally:
        trace.block = outer


@contextmanager
def located(location: Location | None) -> Iterator[None]:
    trace = current_trace()
    outer, trace.location = trace.location, location
    try:
        yield
    finally:
        trace.location = outer


def here() -> Location | None:
    trace = current_trace()
    return trace.location or (user_location() if trace.runs_user_code else None)


def new_parameter(type: str) -> Value:
    """An argument of the current block, which the caller declares in its op's header."""
    trace = current_trace()
    return trace.new_value(type, trace.block, here())


def _open_blocks() -> Iterator[Block]:
    block = thread.trace.block if thread.trace else None
    while block:
        yield block
        block = block.parent


def is_visible(value: Value) -> bool:
    return value.block in _open_blocks()


def use(value: Value) -> str:
    """Returns the name of `value`, for an op in the current block."""
    for block in _open_blocks():
        if block is value.block:
            return value.name
        block.captures[value] = None
    made = f" at {value.location.file}:{value.location.line}" if value.location else ""
    raise TraceError(
        f"a traced array ({value.type}, made{made}) has leaked out of the function that "
        "was being traced; return it from that function instead of storing it"
    )


def quote(text: str) -> str:
    def escape(byte: int) -> str:
        return chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:02X}"

    return f'"{"".join(map(escape, text.encode(errors="replace")))}"'


@functools.lru_cache(maxsize=1024)
def format_location(location: Location | None) -> str:
    return f" loc({quote(location.file)}:{location.line}:{location.column})" if location else ""


def emit(text: str, types: Iterable[str] = (), location: Location | None = None) -> list[Value]:
    """Appends an op, given from its name on, and returns its results."""
    trace = current_trace()
    location = location or here()
    results = [trace.new_value(type, trace.block, location) for type in types]
    head = f"{', '.join(result.name for result in results)} = " if results else ""
    trace.block.lines.append(head + text + format_location(location))
    return results


def emit_one(text: str, type: str, location: Location | None = None) -> Value:
    return emit(text, [type], location)[0]


def emit_shared(text: str, type: str) -> Value:
    """For a constant or for index arithmetic, whose repeats would only clutter the text."""
    shared = current_trace().block.shared
    if text not in shared:
        shared[text] = emit_one(text, type)
    return shared[text]


def names(values: Iterable[Value]) -> str:
    return ", ".join(map(use, values))


def types(values: Iterable[Value]) -> str:
    return ", ".join(value.type for value in values)


def declarations(values: Iterable[Value]) -> str:
    return ", ".join(value.declaration() for value in values)


def terminate(op: str, values: Sequence[Value]) -> None:
    emit(f"{op} {names(values)} : {types(values)}" if values else op)
