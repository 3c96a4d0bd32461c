"""What the backend says about the parts of a model that it cannot compile."""

from __future__ import annotations

import functools
import re
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch

from ..errors import CompileError, LinAlgError, Location, RunError
from ._nodes import is_whole_function, short_name
from ._report import Event, note

R = TypeVar("R")

_FRAME = re.compile(r'File "(.+)", line (\d+)')
_LIBRARIES = Path(torch.__file__).parent, Path(__file__).parent
# With this, Python's filters show one warning for a line however often it is compiled.
_shown: dict[Any, Any] = {}


class UnsupportedError(CompileError):
    """In strict mode or in an export, an op that would otherwise run in eager."""

    __module__ = "nn_mlir.torch"


class CheckError(RunError, IndexError, RuntimeError):
    """A failed run-time check, which handlers written for eager's errors catch too."""


class MatrixError(CheckError, LinAlgError, torch.linalg.LinAlgError):
    """A matrix is singular, or not positive definite."""


def as_check_error(function: Callable[..., R], *args: object) -> R:
    try:
        return function(*args)
    except RunError as error:
        kind = MatrixError if isinstance(error, LinAlgError) else CheckError
        raise kind(error.message, error.location, error.diagnostics) from None


class FallbackWarning(UserWarning):
    """An op runs in eager, between compiled parts."""

    __module__ = "nn_mlir.torch"


def location_of(node: torch.fx.Node) -> Location | None:
    """The innermost line outside PyTorch that led to one of Dynamo's nodes."""
    return innermost_in(node.stack_trace or "")


@functools.lru_cache(maxsize=4096)
def innermost_in(stack: str) -> Location | None:
    return innermost([Location(file, int(line), 0) for file, line in _FRAME.findall(stack)])


def innermost(frames: Sequence[Location]) -> Location | None:
    own = [x for x in frames if not any(map(Path(x.file).is_relative_to, _LIBRARIES))]
    return next(reversed(own or frames), None)


def name_of(node: torch.fx.Node) -> str:
    if is_whole_function(node):
        return "autograd.Function.apply"
    return f"Tensor.{node.target}" if node.op == "call_method" else short_name(node)


def refusal(node: torch.fx.Node, reason: str) -> UnsupportedError:
    return UnsupportedError(f"cannot compile {name_of(node)}: {reason}", location_of(node))


class Fallbacks:
    """Reports each reason for leaving compiled code once."""

    def __init__(self, strict: bool) -> None:
        self._strict = strict
        self._reported: set[tuple[str, Location | None]] = set()

    def report(self, node: torch.fx.Node, reason: str) -> None:
        if self._strict:
            raise refusal(node, reason)
        location = location_of(node)
        message = f"nn_mlir runs {name_of(node)} in eager: {reason}"
        if (message, location) not in self._reported:
            self._reported.add((message, location))
            note(Event("fallback", f"{name_of(node)} runs in eager: {reason}", location))
            warn_of_fallback(message, location)


def warn_of_fallback(message: str, location: Location | None) -> None:
    file, line, _ = location or Location("<unknown>", 0, 0)
    warnings.warn_explicit(message, FallbackWarning, file, line, registry=_shown)
