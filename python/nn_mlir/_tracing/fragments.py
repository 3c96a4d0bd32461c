"""Ops that are traced once, and written again wherever they are needed."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ..errors import Location
from . import ir, syntax
from .constants import constant_value

# Stands for the line of each use.
HERE = Location("<use>", 0, 0)

_HERE_TEXT = syntax.format_location(HERE)
# A string may hold anything, so it is matched only to be passed over.
_TOKEN = re.compile(rf'{re.escape(_HERE_TEXT)}|"[^"]*"|%\d+|[{{}}]')


@dataclass(frozen=True)
class Fragment:
    """Its text is a format string: field 0 is the location, 1 a prefix, and then come operands."""

    _text: str
    # A result is the position of an operand, or else the number of a value, with its type.
    _results: Sequence[int | tuple[str, str]]
    _constants: Sequence[NDArray[Any]]
    _functions: Mapping[str, str]
    # The positions of the parameters that it reads.
    reads: frozenset[int]

    @staticmethod
    def close(parameters: Sequence[ir.Value], results: Sequence[ir.Value]) -> Fragment:
        """Takes all that the current trace has written."""
        trace = ir.current_trace()
        constants = list(trace.constants.values())
        positions = {x.name: n for n, x in enumerate((*parameters, *constants))}
        reads = {positions[x.name] for x in results if x.name in positions}

        def field(match: re.Match[str]) -> str:
            token = match[0]
            if token in positions:
                reads.add(positions[token])
                return f"{{{positions[token] + 2}}}"
            if token[0] == "%":
                return f"{{1}}{token[1:]}"
            return "{0}" if token == _HERE_TEXT else token.replace("{", "{{").replace("}", "}}")

        return Fragment(
            _TOKEN.sub(field, "\n".join(trace.root.lines)),
            [positions.get(x.name, (x.name[1:], x.type)) for x in results],
            [x.data for x in constants if x.data is not None],
            trace.functions,
            frozenset(n for n in reads if n < len(parameters)),
        )

    def write(self, operands: Sequence[ir.Value | None]) -> list[ir.Value]:
        """An operand that it does not read may be None."""
        trace, location = ir.current_trace(), ir.here()
        trace.functions.update(self._functions)
        given: list[Any] = [*operands, *map(constant_value, self._constants)]
        prefix = f"%f{trace.new_value('', trace.block).name[1:]}_"
        if self._text:
            names = [x and ir.use(x) for x in given]
            trace.block.lines.append(
                self._text.format(syntax.format_location(location), prefix, *names)
            )
        return [
            given[x] if isinstance(x, int) else ir.Value(prefix + x[0], x[1], trace.block, location)
            for x in self._results
        ]
