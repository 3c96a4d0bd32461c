"""Sizes that change between calls, as SymPy expressions: in traced code, and at a call."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import sympy
import torch

import nn_mlir as nn

from ..._tracing import dtypes, sizes
from ..._tracing.arguments import as_size
from ..._tracing.array import Array, as_extent
from ..._tracing.conversion import cast
from ..._tracing.errors import TraceError
from ..._tracing.sizes import Size
from .._internals.symbols import to_python
from .._lowerings.operands import require

# An int, or an expression.
Extent: TypeAlias = Any
# A symbol's value when it was captured, or None if that depends on what a tensor holds.
Hints: TypeAlias = dict[sympy.Symbol, int | None]


@functools.cache
def given_symbol(number: int) -> sympy.Symbol:
    """A size that a call brings with it. PyTorch reasons about it as if it were at least 2."""
    return sympy.Symbol(f"n{number}", integer=True, positive=True)


def data_symbol(number: int) -> sympy.Symbol:
    return sympy.Symbol(f"d{number}", integer=True)


def is_symbolic(value: object) -> bool:
    return isinstance(value, sympy.Basic)


def symbols_in(values: Iterable[Any]) -> list[sympy.Symbol]:
    found = {symbol for x in values if is_symbolic(x) for symbol in x.free_symbols}
    return sorted(found, key=str)


def substitute(value: Any, replacements: Mapping[sympy.Symbol, Any]) -> Any:
    """Gives a plain number if no symbol is left."""
    if not is_symbolic(value):
        return value
    result = sympy.sympify(value.xreplace(replacements))
    if result.free_symbols:
        return result
    if not isinstance(result, sympy.Expr):
        return bool(result)
    return int(result) if result.is_integer else float(result)


def as_function(values: Sequence[Any], symbols: Sequence[sympy.Symbol]) -> Callable[..., Any]:
    """Takes a number for each symbol, and gives a tuple. SymPy itself is too slow for each call."""
    parameters = ", ".join(x.name for x in symbols)
    body = "".join(f"{to_python(x) if is_symbolic(x) else x}, " for x in values)
    return eval(f"lambda {parameters}: ({body})", {"math": math, "torch": torch})  # type: ignore[no-any-return]


def _remainder(a: Size, b: Size) -> Size:
    return a - sizes.quotient(a, b) * b


def _as_float(x: Any) -> Array:
    return cast(nn.asarray(x), dtypes.FLOAT64, True)


# By the name of a function of SymPy's or PyTorch's.
_ON_SIZES: dict[str, Callable[[Size, Size], Size]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Max": sizes.largest,
    "Min": sizes.smallest,
    **dict.fromkeys(("FloorDiv", "CleanDiv"), sizes.quotient),
    **dict.fromkeys(("Mod", "PythonMod"), _remainder),
}
_ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: functools.reduce(operator.add, terms),
    "Mul": lambda *factors: functools.reduce(operator.mul, factors),
    "And": lambda *terms: functools.reduce(nn.logical_and, terms),
    "Or": lambda *terms: functools.reduce(nn.logical_or, terms),
    "Max": lambda *terms: functools.reduce(nn.maximum, terms),
    "Min": lambda *terms: functools.reduce(nn.minimum, terms),
    "Not": nn.logical_not,
    "Abs": abs,
    "Equality": nn.equal,
    "Unequality": nn.not_equal,
    "LessThan": nn.less_equal,
    "StrictLessThan": nn.less,
    "GreaterThan": nn.greater_equal,
    "StrictGreaterThan": nn.greater,
    "ToFloat": _as_float,
    "TruncToInt": nn.trunc,
    "RoundToInt": nn.rint,
    "CeilToInt": nn.ceil,
    "FloorToInt": nn.floor,
    **dict.fromkeys(("IntTrueDiv", "FloatTrueDiv"), lambda a, b: _as_float(a) / _as_float(b)),
    **dict.fromkeys(("Pow", "FloatPow", "PowByNatural"), lambda a, b: _as_float(a) ** b),
    **{
        f"OpaqueUnaryFn_{name}": lambda x, name=name: getattr(nn, name)(_as_float(x))
        for name in ("sqrt", "log", "log2", "exp", "sin", "cos", "tanh")
    },
}


class Bindings(dict[Any, Size]):
    """What each symbol is in the code that is being traced."""

    def size(self, extent: Extent) -> Size:
        if isinstance(extent, int):
            return extent
        if extent not in self:
            self[extent] = self._compute(extent)
        return self[extent]

    def _compute(self, extent: Any) -> Size:
        name = type(extent).__name__
        if extent.is_Integer:
            return int(extent)
        if name in _ON_SIZES and all(x.is_integer for x in extent.args):
            return functools.reduce(_ON_SIZES[name], map(self.size, extent.args))
        if name == "Pow" and extent.exp.is_Integer and extent.exp > 0:
            return sizes.product([self.size(extent.base)] * int(extent.exp))
        return as_size(cast(self._apply(extent), dtypes.INT64))

    def _apply(self, expression: Any) -> Array:
        name = type(expression).__name__
        if name == "Piecewise":
            values, conditions = (
                list(map(self.operand, x)) for x in zip(*expression.args, strict=True)
            )
            return nn.select(conditions[:-1], values[:-1], values[-1])
        if name not in _ON_ARRAYS:
            raise TraceError(f"a size is computed with {name}")
        result: Array = _ON_ARRAYS[name](*map(self.operand, expression.args))
        return result

    def operand(self, number: Any) -> Any:
        """A number, or a weak array that stands for one."""
        number = substitute(number, {})
        if not is_symbolic(number):
            return number
        return as_extent(self.size(number)) if number.is_integer else self._apply(number)

    def require(
        self, condition: Any, message: str = "a size that depends on data does not fit"
    ) -> None:
        if isinstance(condition, sympy.Eq | sympy.Ge | sympy.Le) and all(
            x.is_integer for x in condition.args
        ):
            left, right = map(self.size, condition.args)
            message += f": {{0}} {condition.rel_op} {{1}} is false"
            slack = {"==": sizes.smallest(left - right, right - left), ">=": left - right}
            sizes.require_non_negative(
                slack.get(condition.rel_op, right - left), message, left, right
            )
        else:
            require(nn.asarray(self.operand(condition)), message)
