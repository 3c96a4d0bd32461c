"""The MLIR text being written: values, blocks, and the trace that holds them.

Ops are appended as text to the current block of this thread's trace. An op with regions is
written after its blocks are complete, so its header can depend on what they turned out to yield.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from numpy.typing import NDArray

from ..errors import Location
from . import syntax
from .errors import TraceError, user_location
from .syntax import Attribute


@dataclass(eq=False)
class Value:
    name: str
    type: str
    block: Block
    location: Location | None
    # Set if the value is an array that the traced function closed over.
    data: NDArray[Any] | None = None


@dataclass(eq=False)
class Block:
    parent: Block | None
    lines: list[str] = field(default_factory=list)
    # The values from enclosing blocks that are used in this one, in order of first use.
    captures: dict[Value, None] = field(default_factory=dict)
    # By their text, the results of ops that are written only once in a block.
    shared: dict[str, Value] = field(default_factory=dict)

    def as_region(self, arguments: Sequence[Value]) -> str:
        return syntax.format_region(((x.name, x.type) for x in arguments), self.lines)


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
    """An argument of the current block, which the caller lists when it closes the block."""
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


# An op with several lists of operands takes a list for each, and states their lengths.
Operands: TypeAlias = Sequence[Value] | Sequence[Sequence[Value]]


def flatten_operands(operands: Operands) -> tuple[list[Value], dict[str, Attribute]]:
    groups = [group for group in operands if not isinstance(group, Value)]
    if not groups:
        return [value for value in operands if isinstance(value, Value)], {}
    return list(itertools.chain(*groups)), {"operandSegmentSizes": syntax.segment_sizes(groups)}


def format_op(
    name: str,
    operands: Operands,
    types: Sequence[str],
    regions: Sequence[str] = (),
    attributes: Mapping[str, Attribute] | None = None,
) -> str:
    """An op for the current block, without its results' names."""
    inputs, segments = flatten_operands(operands)
    head = syntax.format_head(name, map(use, inputs), regions, {**(attributes or {}), **segments})
    return f"{head} : {syntax.function_type((value.type for value in inputs), types)}"


def _append(text: str, types: Sequence[str], location: Location | None) -> list[Value]:
    trace = current_trace()
    location = location or here()
    results = [trace.new_value(type, trace.block, location) for type in types]
    head = f"{', '.join(result.name for result in results)} = " if results else ""
    trace.block.lines.append(head + text + syntax.format_location(location))
    return results


def emit(
    name: str,
    operands: Operands,
    types: Sequence[str] = (),
    *,
    regions: Sequence[str] = (),
    attributes: Mapping[str, Attribute] | None = None,
    location: Location | None = None,
) -> list[Value]:
    """Appends an op to the current block, and returns its results."""
    return _append(format_op(name, operands, types, regions, attributes), types, location)


def emit_one(name: str, operands: Operands, type: str, /, **attributes: Attribute) -> Value:
    return emit(name, operands, [type], attributes=attributes)[0]


def emit_shared(name: str, operands: Operands, type: str, /, **attributes: Attribute) -> Value:
    """For a constant or for index arithmetic, whose repeats would only clutter the text."""
    shared, text = current_trace().block.shared, format_op(name, operands, [type], (), attributes)
    if text not in shared:
        shared[text] = _append(text, [type], None)[0]
    return shared[text]


def close(block: Block, arguments: Sequence[Value], terminator: str, values: Operands) -> str:
    """Ends `block`, and returns it as a region."""
    with inside(block):
        emit(terminator, values)
    return block.as_region(arguments)


def format_function(
    name: str, body: Block, parameters: Sequence[Value], types: Iterable[str], **extra: Attribute
) -> str:
    type = syntax.function_type((value.type for value in parameters), types)
    attributes = {"sym_name": name, "function_type": type, **extra}
    return format_op("func.func", [], [], [body.as_region(parameters)], attributes)
