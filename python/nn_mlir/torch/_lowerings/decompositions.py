"""PyTorch's decompositions, for the ops that have no rule."""

import functools
from collections.abc import Callable
from typing import Any

from .._internals import decomposition_table, is_composite, schema_of
from .registry import RULES, aten, overloads_of

# Its decomposition reads the memory around a tensor.
_UNFAITHFUL = frozenset(overloads_of((aten.as_strided,)))


@functools.cache
def _find(op: Any) -> Callable[..., Any] | None:
    if op in _UNFAITHFUL or op.namespace != "aten" or schema_of(op).is_mutable:
        return None
    found: Callable[..., Any] | None = decomposition_table.get(op)
    return found or (op.decompose if is_composite(op) else None)


def decomposition_of(op: Any) -> Callable[..., Any] | None:
    return None if op in RULES else _find(op)
