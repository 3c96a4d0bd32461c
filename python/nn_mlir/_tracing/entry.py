"""Ends a trace as a program, and runs functions that are called outside any trace."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..errors import Error
from ..program import Function, Program
from . import dtypes, ir, syntax, trees
from .array import Array
from .dtypes import DType
from .errors import user_location
from .syntax import Attribute

P = ParamSpec("P")
R = TypeVar("R")

# A larger constant stays out of the text, where it would slow the compiler down.
LARGEST_EMBEDDED = 1024


def _names(count: int, names: Mapping[int, str] | None) -> Attribute:
    if not names:
        return None
    return syntax.listed(
        syntax.format_attributes({"nn.name": names.get(n)}) or "{}" for n in range(count)
    )


@dataclass
class Entry:
    """A complete trace. Names are by position."""

    trace: ir.Trace
    parameters: Sequence[ir.Value]
    results: Sequence[ir.Value]
    result_dtypes: Sequence[DType]
    location: str

    @staticmethod
    def close(parameters: Sequence[ir.Value], outputs: Sequence[Array]) -> "Entry":
        results = [output._value() for output in outputs]
        ir.emit("func.return", results)
        location = syntax.format_location(ir.here())
        return Entry(ir.current_trace(), parameters, results, [x.dtype for x in outputs], location)

    def text(
        self,
        largest_embedded: int = LARGEST_EMBEDDED,
        parameter_names: Mapping[int, str] | None = None,
    ) -> tuple[str, list[NDArray[Any]]]:
        """Also returns the constants that are too large to embed, which become last arguments."""
        constants = self._constants()
        passed = {x: data for x, data in constants.items() if data.size > largest_embedded}
        embedded = {x: dtypes.format_elements(constants[x]) for x in constants if x not in passed}
        text = self._format("main", [*self.parameters, *passed], embedded, parameter_names, None)
        return text, list(passed.values())

    def program(
        self, name: str, parameter_names: Mapping[int, str], result_names: Mapping[int, str]
    ) -> Program:
        """Holds all its constants. The large ones are resources, which never become text."""
        elements, resources = {}, dict[str, NDArray[Any]]()
        for value, data in self._constants().items():
            if data.size > LARGEST_EMBEDDED:
                resources[key := f"constant{len(resources)}"] = data
                elements[value] = f"dense_resource<{key}>"
            else:
                elements[value] = dtypes.format_elements(data)
        text = self._format(name, self.parameters, elements, parameter_names, result_names)
        return Program(text, "<traced>", resources)

    def _constants(self) -> dict[ir.Value, NDArray[Any]]:
        values = self.trace.constants.values()
        return {x: dtypes.stored(x.data) for x in values if x.data is not None}

    def _format(
        self,
        name: str,
        parameters: Sequence[ir.Value],
        constants: Mapping[ir.Value, str],
        parameter_names: Mapping[int, str] | None,
        result_names: Mapping[int, str] | None,
    ) -> str:
        lines = []
        for value, elements in constants.items():
            attributes = {"value": syntax.typed(elements, value.type)}
            op = ir.format_op("arith.constant", [], [value.type], (), attributes)
            lines.append(f"{value.name} = {op}")
        function = ir.format_function(
            name,
            ir.Block(None, lines + self.trace.root.lines),
            parameters,
            [value.type for value in self.results],
            arg_attrs=_names(len(parameters), parameter_names),
            res_attrs=_names(len(self.results), result_names),
        )
        return "\n".join([*self.trace.functions.values(), function + self.location])


def _restore_dtype(result: Any, dtype: DType) -> Any:
    if dtypes.is_complex(dtype):
        return np.asarray(result).view(dtype)[..., 0]
    # A donated argument comes back as it went in, which may be a tensor or on a device.
    is_signed = isinstance(result, np.ndarray) and result.dtype.kind == "i"
    return result.view(dtype) if dtype.kind == "u" and is_signed else result


def restore_dtypes(results: Sequence[Any], result_dtypes: Sequence[DType]) -> list[Any]:
    """Undoes `dtypes.stored` for what a compiled function gives."""
    return [_restore_dtype(*each) for each in zip(results, result_dtypes, strict=True)]


@functools.lru_cache(maxsize=256)
def _compile(text: str) -> Function:
    return Program(text, "<traced>").compile()


def _evaluate(thunk: Callable[[], R], trace: ir.Trace) -> R:
    with ir.tracing(trace):
        leaves, tree = trees.flatten(thunk())
        places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, Array)]
        entry = Entry.close([], [leaves[place] for place in places])
    if places:
        text, arguments = entry.text(largest_embedded=0)
        try:
            results = _compile(text)(*arguments)
        except Error as error:
            if trace.runs_user_code:
                raise
            raise type(error)(error.message, user_location()) from None
        for place, result in zip(places, restore_dtypes(results, entry.result_dtypes), strict=True):
            leaves[place] = result
    return tree.unflatten(leaves)  # type: ignore[return-value]


def _eager(function: Callable[P, R], runs_user_code: bool) -> Callable[P, R]:
    @functools.wraps(function)
    def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
        if ir.thread.trace:
            return function(*args, **kwargs)
        trace = ir.Trace(is_eager=True, runs_user_code=runs_user_code)
        return _evaluate(lambda: function(*args, **kwargs), trace)

    return wrapper


def operation(function: Callable[P, R]) -> Callable[P, R]:
    """Outside a trace, a call is traced, compiled unless its text has been before, and run."""
    return _eager(function, runs_user_code=False)


def transformation(function: Callable[P, R]) -> Callable[P, R]:
    """An `operation` that calls a function of the user's."""
    return _eager(function, runs_user_code=True)
