"""MLIR's generic form, which is all the syntax of ops that the package knows.

    "nn.sum"(%x) {axes = array<i64: 0>, keep_dims} : (tensor<2x3xf32>) -> (tensor<1x3xf32>)

It is the same for every op, so no `assemblyFormat` is copied here. The parser moves the attributes
that an op declares into its properties, and fills in their defaults.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ..errors import Location
from . import dtypes


class Verbatim(str):
    """An attribute that is already in MLIR's syntax."""


# None and False leave an attribute out, and True is a unit attribute.
Attribute: TypeAlias = bool | int | float | str | Sequence[int] | None

# Stands in a list of static extents, offsets or strides for one that is an operand.
DYNAMIC = -(2**63)

# In the order of the dialect's enums.
_PREDICATES = {
    "arith.cmpi": "eq ne slt sle sgt sge ult ule ugt uge",
    "arith.cmpf": "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true",
}


def predicate(op: str, name: str) -> int:
    return _PREDICATES[op].split().index(name)


def enum(kind: str, case: str) -> Verbatim:
    """As in `enum("nn.layout", "channels_last")`."""
    dialect, _, name = kind.partition(".")
    return Verbatim(f"#{dialect}<{name} {case}>")


def listed(attributes: Iterable[str]) -> Verbatim:
    return Verbatim(f"[{', '.join(attributes)}]")


def typed(literal: object, type: str) -> Verbatim:
    return Verbatim(literal if type == "i1" else f"{literal} : {type}")


def symbol(name: str) -> Verbatim:
    return Verbatim(f"@{quote(name)}")


def segment_sizes(groups: Iterable[Sequence[object]]) -> Verbatim:
    return Verbatim(f"array<i32: {', '.join(str(len(group)) for group in groups)}>")


def quote(text: str) -> str:
    def escape(byte: int) -> str:
        return chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:02X}"

    return f'"{"".join(map(escape, text.encode(errors="replace")))}"'


def _format_attribute(value: Attribute) -> str:
    if isinstance(value, str):
        return value if isinstance(value, Verbatim) else quote(value)
    if isinstance(value, float):
        return dtypes.format_number(np.array(value)) + " : f64"
    if isinstance(value, Sequence):
        return f"array<i64: {', '.join(map(str, value))}>" if value else "array<i64>"
    return str(value)


def format_attributes(attributes: Mapping[str, Attribute]) -> str:
    entries = [
        name if value is True else f"{name} = {_format_attribute(value)}"
        for name, value in attributes.items()
        if value is not None and value is not False
    ]
    return f" {{{', '.join(entries)}}}" if entries else ""


def format_region(arguments: Iterable[tuple[str, str]], lines: Sequence[str]) -> str:
    """A region of one block, whose arguments are each a name and a type."""
    declared = ", ".join(f"{name}: {type}" for name, type in arguments)
    body = "\n".join(lines).replace("\n", "\n  ")
    return f"{{ ^bb0({declared}):\n  {body}\n}}"


def format_head(
    name: str, operands: Iterable[str], regions: Sequence[str], attributes: Mapping[str, Attribute]
) -> str:
    """An op from its name up to its type."""
    held = f" ({', '.join(regions)})" if regions else ""
    return f'"{name}"({", ".join(operands)}){held}{format_attributes(attributes)}'


def function_type(inputs: Iterable[str], results: Iterable[str]) -> Verbatim:
    return Verbatim(f"({', '.join(inputs)}) -> ({', '.join(results)})")


@functools.lru_cache(maxsize=1024)
def format_location(location: Location | None) -> str:
    return f" loc({quote(location.file)}:{location.line}:{location.column})" if location else ""
