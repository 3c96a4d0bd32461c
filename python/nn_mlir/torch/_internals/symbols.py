"""PyTorch's symbolic sizes, translated to and from plain SymPy expressions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import sympy
import torch
from torch._dynamo.source import ConstantSource
from torch.fx.experimental.symbolic_shapes import DimDynamic, GuardOnDataDependentSymNode, ShapeEnv
from torch.utils._sympy.printers import PythonPrinter

__all__ = ["GuardOnDataDependentSymNode"]

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
to_python = PythonPrinter().doprint


def expression_of(number: Any) -> Any:
    """A plain number, if that is all it is."""
    if not isinstance(number, SYMBOLIC):
        return number
    expression = number.node.expr
    if expression.free_symbols:
        return expression
    return number.node.pytype(expression)


def hint_of(value: Any) -> Any:
    """What a symbolic number is at present, without assuming that it stays so. 1 if unknown."""
    if not isinstance(value, SYMBOLIC):
        return value
    return 1 if value.node.hint is None else value.node.hint


def is_mere_range(condition: Any) -> bool:
    """Whether it says only what the op that gave a size promises, and no one has asked for."""
    if not isinstance(condition, torch.SymBool):
        return False
    symbols, asked = (
        condition.node._expr.free_symbols,
        condition.node.shape_env.deferred_runtime_asserts,
    )
    return len(symbols) == 1 and all(
        x.expr.free_symbols != symbols for each in asked.values() for x in each
    )


class SymbolicSizes:
    """Has PyTorch reason about some symbols, and collects what it assumes of them.

    A symbol's hint is its present value, which is at least 2, or None if it depends on data.
    """

    def __init__(self, hints: Mapping[sympy.Symbol, int | None]) -> None:
        self.environment = environment = ShapeEnv(duck_shape=False)
        self._hints = hints
        self._theirs = {
            symbol: environment.create_unbacked_symint().node.expr
            if hint is None
            else environment.create_symbol(hint, ConstantSource(symbol.name), DimDynamic.DYNAMIC)
            for symbol, hint in hints.items()
        }
        environment.pending_fresh_unbacked_symbols.clear()
        self._ours = {theirs: ours for ours, theirs in self._theirs.items()}

    def to_torch(self, number: Any) -> Any:
        if not isinstance(number, sympy.Basic):
            return number
        theirs, environment = number.xreplace(self._theirs), self.environment
        if not isinstance(number, sympy.Expr):
            return environment.create_symboolnode(theirs)
        is_known = all(self._hints[x] is not None for x in number.free_symbols)
        if number.is_integer:
            hint = int(number.xreplace(self._hints)) if is_known else None
            return environment.create_symintnode(theirs, hint=hint)
        value = float(number.xreplace(self._hints)) if is_known else None
        return environment.create_symfloatnode(theirs, hint=value)

    def from_torch(self, number: Any) -> Any:
        """A symbol that PyTorch has made for a value in a tensor keeps its name."""
        expression = expression_of(number)
        return (
            expression.xreplace(self._ours) if isinstance(expression, sympy.Basic) else expression
        )

    def is_given(self, symbol: sympy.Symbol) -> bool:
        return symbol in self._hints

    def guards(self) -> list[Any]:
        return [guard.expr.xreplace(self._ours) for guard in self.environment.guards]

    def assertions(self) -> list[Any]:
        """What it has assumed of the symbols without hints, which the program must check."""
        groups = self.environment.deferred_runtime_asserts.values()
        return [each.expr.xreplace(self._ours) for group in groups for each in group]

    def replacements(self) -> dict[sympy.Symbol, Any]:
        """The symbols with hints that have turned out to follow from the others."""
        found = {
            ours: self.environment.replace(theirs).xreplace(self._ours)
            for ours, theirs in self._theirs.items()
            if self._hints[ours] is not None
        }
        return {symbol: value for symbol, value in found.items() if value != symbol}


def symbol_of(extent: torch.SymInt) -> sympy.Symbol:
    """The symbol that an input's extent started with, whatever it has since been found to equal."""
    return extent.node._expr


def assumptions_of(extents: Iterable[torch.SymInt]) -> Iterator[tuple[Any, str]]:
    """The guards of the trace that these belong to, each with the stack that needed it."""
    for environment in {x.node.shape_env for x in extents}:
        for guard in environment.guards:
            yield guard.expr, guard.sloc.maybe_user_loc or ""
