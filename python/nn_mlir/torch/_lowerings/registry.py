"""The table of the ATen ops that the backend compiles.

A rule gives only the forward pass, written so that its derivatives of every order are eager's.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import torch

from ..._tracing.array import Array, as_extent
from ..._tracing.dtypes import DType
from ..._tracing.errors import TraceError
from ..._tracing.sizes import Shape
from .._errors import UnsupportedError
from .._internals import OpOverloadPacket, has_kernel, schema_of

__all__ = ["Operand", "Result", "UnsupportedError", "aten", "lowering", "prims"]

aten = torch.ops.aten
prims = torch.ops.prims

Operand: TypeAlias = Array | bool | int | float | complex
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Result:
    """A tensor that eager would return. A rule may give None for one that is not `used`."""

    # None if the rule itself must find an extent that depends on data.
    known_sizes: Shape | None
    dtype: DType
    used: bool = True

    @property
    def sizes(self) -> Shape:
        if self.known_sizes is None:
            raise TraceError("its size depends on data")
        return self.known_sizes

    @property
    def shape(self) -> tuple[int, ...]:
        """As an array's, it has traced integers for the extents that are dynamic."""
        return tuple(map(as_extent, self.sizes))

    @property
    def is_empty(self) -> bool:
        """Whether it is known to be."""
        return 0 in self.sizes


@dataclass(frozen=True)
class Rule:
    function: Callable[..., Any]
    random: bool

    def apply(self, result: Any, arguments: Sequence[Any]) -> Any:
        return self.function(*(result, *arguments)[: _parameter_count(self.function)])


@functools.cache
def _parameter_count(function: Callable[..., Any]) -> int | None:
    parameters = inspect.signature(function).parameters.values()
    if any(x.kind == x.VAR_POSITIONAL for x in parameters):
        return None
    return sum(x.kind != x.KEYWORD_ONLY for x in parameters)


RULES: dict[Any, Rule] = {}
TAKES_COMPLEX: set[Any] = set()


def overloads_of(ops: tuple[Any, ...]) -> Iterator[Any]:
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
        for op in overloads_of(ops):
            if op in RULES:
                raise ValueError(f"{op} has two lowerings")
            RULES[op] = Rule(function, random)
        return function

    return register


def allow_complex(*ops: Any) -> None:
    """Says that the rules of `ops` are right for complex numbers too."""
    TAKES_COMPLEX.update(overloads_of(ops))
