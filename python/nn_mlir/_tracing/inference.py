"""Writes an nn op whose checks and result shapes come from the dialect itself."""

import re
from collections.abc import Sequence

import numpy as np

from ..errors import CompileError
from ..program import infer_types
from . import dtypes, ir, primitives, sizes
from .array import Array, tensor_type
from .dtypes import DType
from .errors import ShapeError
from .sizes import Size


def _format_clause(name: str, value: object) -> str:
    if value is True:
        return name
    if isinstance(value, float):
        return f"{name} = {dtypes.format_number(np.array(value))}"
    return f"{name} = {list(value) if isinstance(value, tuple) else value}"


def inferred_op(
    name: str,
    operands: Sequence[Array],
    *,
    optional: dict[str, Sequence[Array]] | None = None,
    result_count: int = 1,
    chosen: Sequence[Size | None] | None = None,
    likely: Sequence[Size] = (),
    dtype: DType | None = None,
    attributes: str = "",
    **clauses: object,
) -> list[Array]:
    """Returns the op's results, which have the first operand's dtype unless one is given.

    Args:
        optional: The operands that are written as clauses, in the order of the op's table.
        chosen: The result's extents where the operands do not determine them, and None elsewhere.
        likely: Formulas for the leading extents of the first result, in case they are dynamic.
        clauses: None and False leave one out.
    """
    inputs = primitives.values(operands)
    words = [f"nn.{name}", ", ".join(f"%{n}" for n in range(len(inputs)))]
    words += [_format_clause(*x) for x in clauses.items() if x[1] is not None and x[1] is not False]
    groups = {key: primitives.values(group) for key, group in (optional or {}).items()}
    groups["sizes"] = sizes.dynamic_values(size for size in chosen or () if size is not None)
    for key, group in groups.items():
        if group:
            words.append(f"{key}({', '.join(f'%{len(inputs) + n}' for n in range(len(group)))})")
            inputs += group
    text = " ".join([*words, attributes])
    weak = dtype is None and operands[0]._weak
    dtype = operands[0].dtype if dtype is None else dtype
    try:
        placeholders = [tensor_type(chosen or (), dtype)] * result_count
        types = infer_types(text, tuple(value.type for value in inputs), tuple(placeholders))
    except CompileError as error:
        given = [*operands, *(x for group in (optional or {}).values() for x in group)]
        reason = error.message.removeprefix(f"'nn.{name}' op ")
        described = ", ".join(x._describe() for x in given)
        raise ShapeError(f"{name} of {described}: {reason}") from None

    text = re.sub(r"%(\d+)", lambda match: ir.use(inputs[int(match[1])]), text)
    results = ir.emit(f"{text} : ({ir.types(inputs)}) -> ({', '.join(types)})", types)

    def extent(value: ir.Value, axis: int, spelled: str) -> Size:
        if spelled != "?":
            return int(spelled)
        formulas = [*(chosen or ())[axis:][:1], *likely[axis:][: value is results[0]]]
        known = (size for size in formulas if isinstance(size, sizes.Symbolic))
        return next(known, sizes.extent_of(value, axis))

    def shape(value: ir.Value) -> sizes.Shape:
        spelled = value.type.removeprefix("tensor<").split("x")[:-1]
        return tuple(extent(value, *each) for each in enumerate(spelled))

    return [Array(value, shape(value), dtype, weak) for value in results]
