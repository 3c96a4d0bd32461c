"""Extents and offsets that are known only when the program runs.

They are kept as polynomials, so that reshaping [n, 4, 7] to (n, -1) gives the static extent 28,
and become `index` arithmetic only where an op needs them.
"""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from . import ir, syntax
from .errors import ShapeError


@dataclass(frozen=True)
class _Atom:
    """An extent of a tensor, the number in a rank-0 one, an `index`, or a binary op on sizes."""

    op: str
    operands: tuple[Size, ...]
    source: ir.Value | None = None

    def __repr__(self) -> str:
        return f"{self.op}{self.source.name if self.source else ''}{self.operands}"

    def is_non_negative(self) -> bool:
        combine = any if self.op == "arith.maxsi" else all
        return self.op not in ("tensor.extract", "index") and combine(
            map(is_non_negative, self.operands)
        )

    def emit(self) -> ir.Value:
        operands = list(map(index_value, self.operands))
        if self.source is None:
            return ir.emit_shared(self.op, operands, "index")
        if self.op in ("index", "extent"):
            ir.use(self.source)
            return self.source
        if self.op == "tensor.dim":
            return ir.emit_shared(self.op, [self.source, *operands], "index")
        number = ir.emit_shared(self.op, [self.source], "i64")
        return ir.emit_shared("arith.index_cast", [number], "index")


_Monomial: TypeAlias = tuple[_Atom, ...]
_Term: TypeAlias = tuple[_Monomial, int]


@dataclass(frozen=True)
class Symbolic:
    """Equal if the formulas are. Unequal ones may still agree when the program runs."""

    terms: tuple[_Term, ...]

    def __add__(self, other: Size) -> Size:
        return _polynomial([*self.terms, *_terms(other)])

    def __mul__(self, other: Size) -> Size:
        return _polynomial((a + b, m * n) for a, m in self.terms for b, n in _terms(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other


Size: TypeAlias = int | Symbolic
Shape: TypeAlias = tuple[Size, ...]


def _terms(size: Size) -> tuple[_Term, ...]:
    return size.terms if isinstance(size, Symbolic) else (((), size),)


def _polynomial(terms: Iterable[_Term]) -> Size:
    sums: Counter[_Monomial] = Counter()
    for atoms, factor in terms:
        sums[tuple(sorted(atoms, key=repr))] += factor
    kept = sorted(((atoms, factor) for atoms, factor in sums.items() if factor), key=repr)
    return Symbolic(tuple(kept)) if any(atoms for atoms, _ in kept) else sums[()]


def _symbol(op: str, *operands: Size, source: ir.Value | None = None) -> Symbolic:
    return Symbolic((((_Atom(op, operands, source),), 1),))


def extent_of(tensor: ir.Value, axis: int) -> Symbolic:
    return _symbol("tensor.dim", axis, source=tensor)


def number_in(tensor: ir.Value) -> Symbolic:
    """`tensor` is a `tensor<i64>`."""
    return _symbol("tensor.extract", source=tensor)


def of_index(index: ir.Value) -> Symbolic:
    return _symbol("index", source=index)


def of_extent(index: ir.Value) -> Symbolic:
    """`index` is not negative."""
    return _symbol("extent", source=index)


def is_non_negative(size: Size) -> bool:
    """False if it cannot be shown."""
    return all(
        factor >= 0 and all(atom.is_non_negative() for atom in atoms)
        for atoms, factor in _terms(size)
    )


def is_visible(size: Size) -> bool:
    """Whether the current block can compute it."""
    return all(
        ir.is_visible(atom.source) if atom.source else all(map(is_visible, atom.operands))
        for atoms, _ in _terms(size)
        for atom in atoms
    )


def is_static(sizes: Iterable[Size]) -> bool:
    return all(isinstance(size, int) for size in sizes)


def may_equal(a: Size, b: Size) -> bool:
    return a == b or not is_static((a, b))


def may_equal_shapes(a: Shape, b: Shape) -> bool:
    return len(a) == len(b) and all(map(may_equal, a, b))


def product(sizes: Iterable[Size]) -> Size:
    return math.prod(sizes)


def largest(a: Size, b: Size) -> Size:
    if is_non_negative(a - b):
        return a
    return b if is_non_negative(b - a) else _symbol("arith.maxsi", a, b)


def smallest(a: Size, b: Size) -> Size:
    if is_non_negative(a - b):
        return b
    return a if is_non_negative(b - a) else _symbol("arith.minsi", a, b)


def clamp(size: Size, low: Size, high: Size) -> Size:
    return smallest(largest(size, low), high)


def quotient(a: Size, b: Size) -> Size:
    """Rounds down."""
    if b == 0:
        raise ShapeError("an extent is divided by zero")
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    (divisor, scale), *others = _terms(b)
    if not others and all(
        factor % scale == 0 and Counter(divisor) <= Counter(atoms) for atoms, factor in _terms(a)
    ):
        return _polynomial(
            (tuple((Counter(atoms) - Counter(divisor)).elements()), factor // scale)
            for atoms, factor in _terms(a)
        )
    return _symbol("arith.floordivsi", a, b)


def index_value(size: Size) -> ir.Value:
    def combine(op: str, values: Sequence[ir.Value]) -> ir.Value:
        return functools.reduce(lambda a, b: ir.emit_shared(op, [a, b], "index"), values)

    def term(atoms: _Monomial, factor: int) -> ir.Value:
        scale = [] if factor == 1 and atoms else [index_value(factor)]
        return combine("arith.muli", [*(atom.emit() for atom in atoms), *scale])

    if isinstance(size, int):
        return ir.emit_shared("arith.constant", [], "index", value=syntax.typed(size, "index"))
    return combine("arith.addi", [term(*each) for each in size.terms])


def dynamic_values(sizes: Iterable[Size]) -> list[ir.Value]:
    return [index_value(size) for size in sizes if isinstance(size, Symbolic)]


def static_entries(sizes: Iterable[Size]) -> list[int]:
    """With `dynamic_values`, how the tensor dialect takes offsets and sizes."""
    return [size if isinstance(size, int) else syntax.DYNAMIC for size in sizes]


def describe(shape: Sequence[object]) -> str:
    words = [str(size) if isinstance(size, int) else "?" for size in shape]
    return f"({', '.join(words)}{',' * (len(words) == 1)})"


def require_non_negative(
    slack: Size, message: str, *details: Size, error: type[Exception] = ShapeError
) -> None:
    """Fails now if that is certain, and otherwise checks at run time. `{N}` is `details[N]`."""
    if is_non_negative(slack):
        return
    if isinstance(slack, int):
        for number, each in enumerate(details):
            message = message.replace(f"{{{number}}}", str(each) if isinstance(each, int) else "?")
        raise error(message)
    operands, at_least = [index_value(slack), index_value(0)], syntax.predicate("arith.cmpi", "sge")
    holds = ir.emit_shared("arith.cmpi", operands, "i1", predicate=at_least)
    ir.emit("nn.assert", [holds, *map(index_value, details)], attributes={"message": message})


def require_equal(a: Size, b: Size, message: str) -> None:
    """In `message`, `{0}` is `a` and `{1}` is `b`."""
    require_non_negative(smallest(a - b, b - a), message, a, b)
