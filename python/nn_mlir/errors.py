"""The package's exceptions, which point at the line that caused them."""

import linecache
import os
import warnings
from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

__all__ = ["CompileError", "Diagnostic", "Error", "LinAlgError", "Location", "RunError"]


class Location(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Diagnostic(NamedTuple):
    severity: str
    """One of "error", "warning", "note" and "remark"."""
    message: str
    locations: tuple[Location, ...] = ()
    """The place itself, then its callers."""


class Error(Exception):
    """An error in a program. `diagnostics` is all that the compiler said about it."""

    def __init__(
        self, message: str, location: Location | None = None, diagnostics: Iterable[Diagnostic] = ()
    ) -> None:
        super().__init__(message)
        self.message = message
        self.location = location
        self.diagnostics = tuple(diagnostics)

    def __str__(self) -> str:
        lines = [_quote(self.message, self.location)]
        for severity, message, locations in self.diagnostics:
            if (severity, message) != ("error", self.message):
                lines.append(_quote(f"{severity}: {message}", next(iter(locations), None)))
        return "\n".join(lines)


class CompileError(Error):
    """A program could not be parsed, derived, compiled or exported."""


class RunError(Error):
    """A run-time check failed, memory ran out, or a device failed or is missing."""


class LinAlgError(RunError, np.linalg.LinAlgError):
    """A matrix is singular, or not positive definite. NumPy's handlers catch it too."""


def _quote(message: str, location: Location | None) -> str:
    if location is None:
        return message
    linecache.checkcache(location.file)
    source = linecache.getline(location.file, location.line).strip()
    if len(source) > 200:
        source = source[:200] + "..."
    return f"{location}: {message}" + (f"\n    {source}" if source else "")


_Entries: TypeAlias = Iterable[tuple[str, str, Iterable[tuple[bytes, int, int]]]]


def _read(entries: _Entries) -> list[Diagnostic]:
    return [
        Diagnostic(severity, message, tuple(Location(os.fsdecode(f), *at) for f, *at in places))
        for severity, message, places in entries
    ]


def _report(entries: _Entries) -> tuple[Diagnostic, ...]:
    """Passes on what the compiler said of a program that it did compile."""
    diagnostics = tuple(_read(entries))
    for severity, message, locations in diagnostics:
        if severity == "warning":
            file, line, _ = locations[0] if locations else ("<unknown>", 0, 0)
            warnings.warn_explicit(message, RuntimeWarning, file, line)
    return diagnostics


def _from_native(kind: str, entries: _Entries) -> Exception:
    """Returns the exception for an error of the C API."""
    diagnostics = _read(entries)
    _, message, locations = next(entry for entry in diagnostics if entry.severity == "error")
    if kind == "option":
        return ValueError(message)
    if kind == "argument":
        return TypeError(message)
    failure = LinAlgError if message.startswith("linalg.") else RunError
    error = CompileError if kind == "compile" else failure
    return error(message, next(iter(locations), None), diagnostics)
