"""The exceptions that tracing raises, and the user's line that they name."""

import sys
from collections.abc import Sequence

from ..errors import Diagnostic, Error, Location

# Packages whose frames may stand between the user's code and ours.
_LIBRARIES = frozenset({"nn_mlir", "numpy", "optree", "contextlib", "functools"})


def user_location() -> Location:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return Location(frame.f_code.co_filename, frame.f_lineno or 0, 0)


class _LocatedError(Error):
    def __init__(
        self, message: str, location: Location | None = None, diagnostics: Sequence[Diagnostic] = ()
    ) -> None:
        super().__init__(message, location or user_location(), tuple(diagnostics))


class TraceError(_LocatedError, TypeError):
    """A value of the wrong kind or dtype, or a traced array where it cannot be used."""

    __module__ = "nn_mlir"


class ShapeError(_LocatedError, ValueError):
    """Shapes, axes or options that do not fit together."""

    __module__ = "nn_mlir"


class BoundsError(_LocatedError, IndexError):
    """An index that is wrong whatever the arrays hold."""

    __module__ = "nn_mlir"


class GradientError(_LocatedError, AssertionError):
    """`check_gradients` found a derivative that disagrees with finite differences."""

    __module__ = "nn_mlir"
