"""The table of the ATen ops that the backend compiles.

A rule gives only the forward pass, written so that its derivatives of every order are eager's.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import torch

from ..._tracing.array import Array
from ..._tracing.dtypes import DType
from .._errors import UnsupportedError
from .._internals import OpOverloadPacket, decomposition_table, has_kernel, schema_of

__all__ = ["Operand", "Result", "UnsupportedError", "aten", "decompose", "lowering", "prims"]

aten = torch.ops.aten
prims = torch.ops.prims

Operand: TypeAlias = Array | bool | int | float | complex
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Result:
    """A tensor that eager would return. A rule may give None for one that is not `used`."""

    shape: tuple[int, ...]
    dtype: DType
    used: bool = True


@dataclass(frozen=True)
class Rule:
    function: Callable[..., Any]
    random: bool


RULES: dict[Any, Rule] = {}
DECOMPOSITIONS: dict[Any, Callable[..., Any]] = {}
TAKES_COMPLEX: set[Any] = set()


def _overloads(ops: tuple[Any, ...]) -> Iterator[Any]:
    for op in ops:
        if isinstance(op, OpOverloadPacket):
            every = (getattr(op, name) for name in op.overloads())
            yield from (x for x in every if _is_functional(x))
        else:
            yield op


def _is_functional(op: Any) -> bool:
    """Leaves out TorchScript's overloads for Python's types too."""
    return not schema_of(op).is_mutable and has_kernel(op)


def lowering(*ops: Any, random: bool = False) -> Callable[[F], F]:
    """Registers a rule for overloads, or for all the functional overloads of a packet.

    The rule takes the op's `Result`, or a sequence of them, then a key if it is `random`, and then
    the schema's arguments in order, as far as it has parameters for them. It may raise
    `UnsupportedError`.
    """

    def register(function: F) -> F:
        for op in _overloads(ops):
            if op in RULES:
                raise ValueError(f"{op} has two lowerings")
            RULES[op] = Rule(function, random)
        return function

    return register


def allow_complex(*ops: Any) -> None:
    """Says that the rules of `ops` are right for complex numbers too."""
    TAKES_COMPLEX.update(_overloads(ops))


def decompose(*ops: Any) -> None:
    """Compiles `ops` through PyTorch's own decompositions, where they have no rule."""
    for op in _overloads(ops):
        if op in decomposition_table:
            DECOMPOSITIONS[op] = decomposition_table[op]


def decompositions() -> dict[Any, Callable[..., Any]]:
    return {op: function for op, function in DECOMPOSITIONS.items() if op not in RULES}
