"""One function for each kind of op. Callers have lifted the operands and checked the axes."""

from collections.abc import Collection, Sequence

import numpy as np

from ..errors import Location
from . import dtypes, ir, pairs, sizes, syntax
from .array import Array, tensor_type
from .constants import Constant
from .dtypes import DType
from .elements import Computed, Element
from .errors import ShapeError
from .sizes import Shape, Size
from .syntax import Attribute

# These are linear in their first operand, if no other holds floats.
_LINEAR = {"broadcast", "cumsum", "gather", "mean", "reshape", "scatter_add", "sum", "transpose"}


def values(arrays: Sequence[Array]) -> list[ir.Value]:
    return [array._value() for array in arrays]


def result(
    name: str,
    operands: ir.Operands,
    shape: Sequence[Size],
    dtype: DType,
    weak: bool = False,
    /,
    *,
    regions: Sequence[str] = (),
    **attributes: Attribute,
) -> Array:
    """Writes an op that gives one tensor."""
    types = [tensor_type(tuple(shape), dtype)]
    (value,) = ir.emit(name, operands, types, regions=regions, attributes=attributes)
    return Array(value, tuple(shape), dtype, weak)


def nn_op(
    name: str,
    operands: Sequence[Array],
    shape: Sequence[Size],
    dtype: DType | None = None,
    *,
    takes_sizes: bool = False,
    **attributes: Attribute,
) -> Array:
    """The result has the first operand's dtype, unless one is given."""
    if name in _LINEAR and pairs.any_complex(operands) and not pairs.any_complex(operands[1:]):
        return pairs.by_parts(
            lambda *x: nn_op(name, x, shape, None, takes_sizes=takes_sizes, **attributes), *operands
        )
    pairs.refuse_complex(name, operands)
    inputs = values(operands) + sizes.dynamic_values(shape if takes_sizes else ())
    weak = dtype is None and operands[0]._weak
    dtype = operands[0].dtype if dtype is None else dtype
    (value,) = ir.emit(f"nn.{name}", inputs, [tensor_type(shape, dtype)], attributes=attributes)
    return Array(value, tuple(shape), dtype, weak)


def empty(shape: Sequence[Size], dtype: DType) -> Array:
    return result("tensor.empty", sizes.dynamic_values(shape), shape, dtype)


def number(value: float, dtype: DType, weak: bool = False) -> Constant:
    return Constant(np.array(value, dtype), weak)


def filled(value: float, shape: Sequence[Size], dtype: DType, weak: bool = False) -> Array:
    return broadcast(number(value, dtype, weak), tuple(shape))


def iota(shape: Sequence[Size], axis: int = 0) -> Array:
    return nn_op("iota", [], shape, dtypes.INT64, takes_sizes=True, axis=axis)


def conform(x: Array, shape: Shape) -> Array:
    """Gives `x` the type of `shape`. Where that makes an extent static, it is checked."""
    type = tensor_type(shape, x.dtype)
    if type == x._type():
        return x
    if isinstance(x, pairs.Pair):
        return pairs.by_parts(lambda part: conform(part, shape), x)
    return result("tensor.cast", [x._value()], shape, x.dtype, x._weak)


def reshape(x: Array, shape: Sequence[Size]) -> Array:
    if tuple(shape) == x._sizes:
        return x
    return nn_op("reshape", [x], shape, takes_sizes=True)


def transpose(x: Array, permutation: Sequence[int]) -> Array:
    if list(permutation) == list(range(x.ndim)):
        return x
    shape = [x._sizes[axis] for axis in permutation]
    return nn_op("transpose", [x], shape, permutation=list(permutation))


def common_size(candidates: Sequence[Size]) -> Size | None:
    """The best known of sizes that must agree, or None if they cannot."""
    static = {size for size in candidates if isinstance(size, int)}
    return None if len(static) > 1 else next(iter(static), candidates[0])


def broadcast_shapes(*shapes: Shape) -> Shape:
    """Only a static 1 stretches."""
    shape = []
    for axis in range(-max(map(len, shapes), default=0), 0):
        found = [each[axis] for each in shapes if -axis <= len(each) and each[axis] != 1]
        size = common_size(found or [1])
        if size is None:
            listed = " and ".join(map(sizes.describe, shapes))
            raise ShapeError(f"shapes {listed} cannot be broadcast together")
        shape.append(size)
    return tuple(shape)


def broadcast(x: Array, shape: Shape) -> Array:
    if x._sizes == shape:
        return x
    message = f"shape {sizes.describe(x._sizes)} cannot be broadcast to {sizes.describe(shape)}"
    added = len(shape) - x.ndim
    kept = [
        axis
        for axis, size in enumerate(x._sizes, added)
        if axis < 0 or size != 1 or shape[axis] == 1
    ]
    if added < 0 or not all(sizes.may_equal(x._sizes[axis - added], shape[axis]) for axis in kept):
        raise ShapeError(message)
    if isinstance(x, Constant) and x.is_literal() and sizes.is_static(shape):
        splat = syntax.typed(dtypes.format_elements(x.data), tensor_type(shape, x.dtype))
        return result("arith.constant", [], shape, x.dtype, x._weak, value=splat)
    x = reshape(x, [x._sizes[axis - added] for axis in kept])
    for size, axis in zip(x._sizes, kept, strict=True):
        sizes.require_equal(size, shape[axis], f"{message}: axis {axis} has {{0}}, not {{1}}")
    x = conform(x, tuple(shape[axis] for axis in kept))
    if x.ndim == len(shape):
        return x
    return nn_op("broadcast", [x], shape, takes_sizes=True, dimensions=kept)


def emit_elementwise(
    op: str, operands: Sequence[ir.Value], type: str, location: Location | None = None
) -> ir.Value:
    """For tensors and scalars. A comparison's name is followed by its predicate."""
    name, _, relation = op.partition(" ")
    attributes = {"predicate": syntax.predicate(name, relation)} if relation else None
    return ir.emit(name, operands, [type], attributes=attributes, location=location)[0]


def elementwise(op: str, *operands: Array, dtype: DType | None = None, weak: bool = False) -> Array:
    """Broadcasts the operands. The result is like the last of them, unless `dtype` is given."""
    if pairs.any_complex(operands):
        if op not in pairs.FORMULAS:
            pairs.refuse_complex(op, operands)
        return pairs.FORMULAS[op](*operands)
    if dtype is None:
        dtype, weak = operands[-1].dtype, operands[-1]._weak
    if any(isinstance(operand, Element) for operand in operands):
        return Computed(op, operands, dtype, weak)
    shape = broadcast_shapes(*(operand._sizes for operand in operands))
    type = tensor_type(shape, dtype)
    value = emit_elementwise(op, values([broadcast(x, shape) for x in operands]), type)
    return Array(value, shape, dtype, weak)


def _slice_op(
    name: str,
    tensors: Sequence[Array],
    shape: Sequence[Size],
    offsets: Sequence[Size],
    extents: Sequence[Size],
    strides: Sequence[int],
) -> Array:
    """The result has the dtype of the last tensor."""
    if isinstance(tensors[-1], pairs.Pair):
        return pairs.by_parts(
            lambda *x: _slice_op(name, x, shape, offsets, extents, strides), *tensors
        )
    lists: Sequence[Sequence[Size]] = (offsets, extents, strides or [1] * len(extents))
    if pairs.any_complex(tensors):
        lists = ([*lists[0], 0], [*lists[1], 2], [*lists[2], 1])
    return result(
        name,
        [*([value] for value in values(tensors)), *map(sizes.dynamic_values, lists)],
        shape,
        tensors[-1].dtype,
        tensors[-1]._weak,
        static_offsets=sizes.static_entries(lists[0]),
        static_sizes=sizes.static_entries(lists[1]),
        static_strides=sizes.static_entries(lists[2]),
    )


def extract_slice(
    x: Array,
    offsets: Sequence[Size],
    shape: Sequence[Size],
    strides: Sequence[int] = (),
    dropped: Collection[int] = (),
) -> Array:
    """The axes in `dropped` have extent 1, and are left out of the result."""
    kept = [size for axis, size in enumerate(shape) if axis not in dropped]
    if 0 in kept:
        return filled(0, kept, x.dtype, x._weak)
    if tuple(shape) == x._sizes and not any(offsets) and set(strides) <= {1}:
        return reshape(x, kept)
    return _slice_op("tensor.extract_slice", [x], kept, offsets, shape, strides)


def insert_slice(
    x: Array,
    part: Array,
    offsets: Sequence[Size],
    shape: Sequence[Size],
    strides: Sequence[int] = (),
) -> Array:
    """`part` has `shape`, but may lack axes of extent 1."""
    if 0 in shape:
        return x
    return _slice_op("tensor.insert_slice", [part, x], x._sizes, offsets, shape, strides)


def replaced(items: Sequence[Size], axis: int, *new: Size) -> Shape:
    return (*items[:axis], *new, *items[axis + 1 :])


def slice_along(x: Array, axis: int, start: Size, count: Size, stride: int = 1) -> Array:
    strides = [stride if each == axis else 1 for each in range(x.ndim)]
    offsets = replaced([0] * x.ndim, axis, start)
    return extract_slice(x, offsets, replaced(x._sizes, axis, count), strides)


def concatenate(parts: Sequence[Array], axis: int, shape: Shape) -> Array:
    if pairs.any_complex(parts):
        return pairs.by_parts(lambda *x: concatenate(x, axis, shape), *parts)
    parts = [
        conform(part, replaced(shape, axis, part._sizes[axis]))
        for part in parts
        if part._sizes[axis] != 0
    ] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    return result("tensor.concat", values(parts), shape, parts[0].dtype, parts[0]._weak, dim=axis)


def scalar(x: Constant) -> ir.Value:
    type = dtypes.format_type(x.dtype)
    value = syntax.typed(dtypes.format_number(x.data.reshape(())), type)
    return ir.emit_one("arith.constant", [], type, value=value)


def pad(x: Array, before: Sequence[Size], after: Sequence[Size], value: Array) -> Array:
    """`value` has rank 0 and the dtype of `x`."""
    if not any(before) and not any(after):
        return x
    if pairs.any_complex([x]):
        return pairs.by_parts(lambda part, fill: pad(part, before, after, fill), x, value)
    shape = tuple(a + size + b for a, size, b in zip(before, x._sizes, after, strict=True))
    if not isinstance(value, Constant):
        return insert_slice(broadcast(value, shape), x, before, x._sizes)
    padding = scalar(value)
    with ir.inside(ir.new_block()) as body:
        positions = [ir.new_parameter("index") for _ in shape]
    return result(
        "tensor.pad",
        [[x._value()], sizes.dynamic_values(before), sizes.dynamic_values(after)],
        shape,
        x.dtype,
        x._weak,
        regions=[ir.close(body, positions, "tensor.yield", [padding])],
        static_low=sizes.static_entries(before),
        static_high=sizes.static_entries(after),
    )


def gather(x: Array, indices: Array, axis: int, batch_dims: int = 0) -> Array:
    shape = replaced(x._sizes, axis, *indices._sizes[batch_dims:])
    return nn_op("gather", [x, indices], shape, axis=axis, batch_dims=batch_dims)


def scatter(
    kind: str, updates: Array, indices: Array, shape: Shape, axis: int, batch_dims: int = 0
) -> Array:
    """`kind` is "add", "max" or "min". The last two take integers for signed."""
    name, operands = f"scatter_{kind}", [updates, indices]
    return nn_op(name, operands, shape, takes_sizes=True, axis=axis, batch_dims=batch_dims)


def scatter_add(
    updates: Array, indices: Array, shape: Shape, axis: int, batch_dims: int = 0
) -> Array:
    return scatter("add", updates, indices, shape, axis, batch_dims)


def check_range(indices: Array, limit: Size, message: str) -> Array:
    """In `message`, `{0}` is an index that is not in [0, limit), and `{1}` is `limit`."""
    operands = [indices._value(), sizes.index_value(limit)]
    return result("nn.check_range", operands, indices._sizes, indices.dtype, message=message)
