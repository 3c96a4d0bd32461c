"""Scalars that depend on the indices of `fromfunction` or of a reduction over indices.

They form an expression graph, which becomes the body of a `linalg.generic` once it is complete.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from . import dtypes, ir
from .array import Array
from .dtypes import DType
from .errors import ShapeError, TraceError
from .sizes import Size

_serials = itertools.count()


@dataclass(frozen=True, order=True)
class Loop:
    extent: Size = field(compare=False)
    serial: int = field(default_factory=lambda: next(_serials))


@dataclass(frozen=True)
class Linear:
    """`offset` plus a multiple of each loop's counter."""

    offset: int
    factors: tuple[tuple[Loop, int], ...] = ()

    def plus(self, other: Linear) -> Linear:
        sums = dict(self.factors)
        for loop, factor in other.factors:
            sums[loop] = sums.get(loop, 0) + factor
        return Linear(self.offset + other.offset, _nonzero(sums))

    def times(self, scale: int) -> Linear:
        return Linear(self.offset * scale, _nonzero({loop: n * scale for loop, n in self.factors}))

    def only_loop(self) -> Loop | None:
        """The loop, if this is just its counter."""
        is_counter = self.offset == 0 and [factor for _, factor in self.factors] == [1]
        return self.factors[0][0] if is_counter else None

    def span(self) -> tuple[Size, Size]:
        """The lowest and highest value, if no loop is empty."""
        low: Size = self.offset
        high: Size = self.offset
        for loop, factor in self.factors:
            reach = (loop.extent - 1) * factor
            low, high = (low, high + reach) if factor > 0 else (low + reach, high)
        return low, high


def _nonzero(factors: Mapping[Loop, int]) -> tuple[tuple[Loop, int], ...]:
    return tuple(sorted((loop, factor) for loop, factor in factors.items() if factor))


class Element(Array):
    """`operands` are rank 0; those that are not Elements are the same at every index."""

    def __init__(self, dtype: DType, weak: bool, operands: Sequence[Array] = ()) -> None:
        super().__init__(None, (), dtype, weak)
        self.operands = operands
        self.location = ir.here()
        self.linear: Linear | None = None
        self.loops: frozenset[Loop] = frozenset().union(*map(loops_of, operands))

    def _value(self) -> ir.Value:
        raise TraceError(
            "a value that depends on an index can only be used in elementwise functions (where, "
            "not cond), as a subscript, or as the result of the function that has that index"
        )

    def _describe(self) -> str:
        return f"an index or element ({self.dtype})"


class Counter(Element):
    def __init__(self, loop: Loop) -> None:
        super().__init__(dtypes.INT64, weak=True)
        self.loop = loop
        self.loops = frozenset({loop})
        self.linear = Linear(0, ((loop, 1),))


class Read(Element):
    """One element of `tensor`, whose subscripts are the operands."""

    def __init__(self, tensor: Array, subscripts: Sequence[Array]) -> None:
        super().__init__(tensor.dtype, tensor._weak, subscripts)
        self.tensor = tensor


class Computed(Element):
    def __init__(self, op: str, operands: Sequence[Array], dtype: DType, weak: bool) -> None:
        for operand in operands:
            if operand.ndim:
                raise ShapeError(
                    f"a value that depends on an index meets the array {operand._describe()}; "
                    "give that array a subscript for each axis"
                )
        super().__init__(dtype, weak, operands)
        self.op = op
        if dtype == dtypes.INT64 and len(operands) == 2:
            self.linear = _combine(op, *map(linear_form, operands))


def _combine(op: str, a: Linear | None, b: Linear | None) -> Linear | None:
    if a is None or b is None:
        return None
    if op in ("arith.addi", "arith.subi"):
        return a.plus(b if op == "arith.addi" else b.times(-1))
    if op == "arith.muli" and not (a.factors and b.factors):
        return a.times(b.offset) if a.factors else b.times(a.offset)
    return None


def loops_of(x: Array) -> frozenset[Loop]:
    return x.loops if isinstance(x, Element) else frozenset()


def linear_form(x: Array) -> Linear | None:
    """`x` is an integer of rank 0."""
    if isinstance(x, Element):
        return x.linear
    known = x._known()
    return None if known is None else Linear(int(known))
