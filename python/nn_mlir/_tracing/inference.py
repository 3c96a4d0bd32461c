"""Writes an nn op whose checks and result shapes come from the dialect itself."""

from collections.abc import Mapping, Sequence

from ..errors import CompileError
from ..program import infer_types
from . import ir, pairs, primitives, sizes, syntax
from .array import Array, tensor_type
from .dtypes import DType
from .errors import ShapeError
from .sizes import Size
from .syntax import Attribute


def inferred_op(
    name: str,
    operands: Sequence[Array],
    *,
    optional: Sequence[Sequence[Array]] = (),
    result_count: int = 1,
    chosen: Sequence[Size | None] | None = None,
    likely: Sequence[Size] = (),
    dtype: DType | None = None,
    is_segmented: bool = False,
    attributes: Mapping[str, Attribute] | None = None,
    **properties: Attribute,
) -> list[Array]:
    """Returns the op's results, which have the first operand's dtype unless one is given.

    Args:
        optional: The further lists of operands, in the order of the op's table.
        chosen: The result's extents where the operands do not determine them, and None elsewhere.
        likely: Formulas for the leading extents of the first result, in case they are dynamic.
        is_segmented: Whether the op has several lists of operands, and so needs their lengths.
        attributes: Those whose names are no Python names.
    """
    given = [*operands, *(x for group in optional for x in group)]
    pairs.refuse_complex(name, given)
    groups = [[value] for value in primitives.values(operands)]
    groups += map(primitives.values, optional)
    if chosen is not None:
        groups.append(sizes.dynamic_values(size for size in chosen if size is not None))
    inputs, segments = ir.flatten_operands(groups)
    properties |= {**(attributes or {}), **(segments if is_segmented else {})}
    text = syntax.format_head(f"nn.{name}", (f"%{n}" for n in range(len(inputs))), (), properties)
    weak = dtype is None and operands[0]._weak
    dtype = operands[0].dtype if dtype is None else dtype
    try:
        placeholders = [tensor_type(chosen or (), dtype)] * result_count
        types = infer_types(text, tuple(value.type for value in inputs), tuple(placeholders))
    except CompileError as error:
        reason = error.message.removeprefix(f"'nn.{name}' op ")
        described = ", ".join(x._describe() for x in given)
        raise ShapeError(f"{name} of {described}: {reason}") from None

    results = ir.emit(f"nn.{name}", inputs, types, attributes=properties)

    def extent(value: ir.Value, axis: int, written: str) -> Size:
        if written != "?":
            return int(written)
        formulas = [*(chosen or ())[axis:][:1], *likely[axis:][: value is results[0]]]
        known = (size for size in formulas if isinstance(size, sizes.Symbolic))
        return next(known, sizes.extent_of(value, axis))

    def shape(value: ir.Value) -> sizes.Shape:
        written = value.type.removeprefix("tensor<").split("x")[:-1]
        return tuple(extent(value, *each) for each in enumerate(written))

    return [Array(value, shape(value), dtype, weak) for value in results]
