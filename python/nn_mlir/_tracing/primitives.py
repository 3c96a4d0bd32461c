"""One function for each kind of op. Callers have lifted the operands and checked the axes."""

from collections.abc import Collection, Sequence

import numpy as np

from . import dtypes, ir, sizes
from .array import Array, tensor_type
from .constants import Constant
from .dtypes import DType
from .elements import Computed, Element
from .errors import ShapeError
from .sizes import Shape, Size


def values(arrays: Sequence[Array]) -> list[ir.Value]:
    return [array._value() for array in arrays]


def result(text: str, shape: Sequence[Size], dtype: DType, weak: bool = False) -> Array:
    """Writes an op whose text ends with its result type, which `text` leaves out."""
    type = tensor_type(tuple(shape), dtype)
    return Array(ir.emit_one(f"{text} {type}", type), tuple(shape), dtype, weak)


def sizes_clause(shape: Sequence[Size]) -> tuple[str, list[ir.Value]]:
    dynamic = sizes.dynamic_values(shape)
    return (f" sizes({ir.names(dynamic)})" if dynamic else ""), dynamic


def nn_op(
    name: str,
    operands: Sequence[Array],
    clauses: str,
    shape: Sequence[Size],
    dtype: DType | None = None,
    *,
    takes_sizes: bool = False,
) -> Array:
    """The result has the first operand's dtype, unless one is given."""
    inputs = values(operands)
    clause, dynamic = sizes_clause(shape if takes_sizes else ())
    text = f"nn.{name} {ir.names(inputs)} {clauses}{clause} : ({ir.types(inputs + dynamic)}) ->"
    if dtype is not None:
        return result(text, shape, dtype)
    return result(text, shape, operands[0].dtype, operands[0]._weak)


def empty(shape: Sequence[Size], dtype: DType) -> Array:
    return result(f"tensor.empty({ir.names(sizes.dynamic_values(shape))}) :", shape, dtype)


def number(value: float, dtype: DType, weak: bool = False) -> Constant:
    return Constant(np.array(value, dtype), weak)


def filled(value: float, shape: Sequence[Size], dtype: DType, weak: bool = False) -> Array:
    return broadcast(number(value, dtype, weak), tuple(shape))


def iota(shape: Sequence[Size], axis: int = 0) -> Array:
    return nn_op("iota", [], f"axis = {axis}", shape, dtypes.INT64, takes_sizes=True)


def conform(x: Array, shape: Shape) -> Array:
    """Gives `x` the type of `shape`. Where that makes an extent static, it is checked."""
    type = tensor_type(shape, x.dtype)
    if type == x._type():
        return x
    return result(f"tensor.cast {ir.use(x._value())} : {x._type()} to", shape, x.dtype, x._weak)


def reshape(x: Array, shape: Sequence[Size]) -> Array:
    if tuple(shape) == x._sizes:
        return x
    return nn_op("reshape", [x], "", shape, takes_sizes=True)


def transpose(x: Array, permutation: Sequence[int]) -> Array:
    if list(permutation) == list(range(x.ndim)):
        return x
    shape = [x._sizes[axis] for axis in permutation]
    return nn_op("transpose", [x], f"permutation = {list(permutation)}", shape)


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
        return result(f"arith.constant {dtypes.format_elements(x.data)} :", shape, x.dtype, x._weak)
    x = reshape(x, [x._sizes[axis - added] for axis in kept])
    for size, axis in zip(x._sizes, kept, strict=True):
        sizes.require_equal(size, shape[axis], f"{message}: axis {axis} has {{0}}, not {{1}}")
    x = conform(x, tuple(shape[axis] for axis in kept))
    if x.ndim == len(shape):
        return x
    return nn_op("broadcast", [x], f"dimensions = {kept}", shape, takes_sizes=True)


def format_elementwise(op: str, operands: Sequence[ir.Value], result_type: str) -> str:
    """The same text serves tensors and scalars."""
    signature = operands[-1].type
    if op == "arith.select":
        signature = f"{operands[0].type}, {signature}"
    elif signature != result_type and not op.startswith("arith.cmp"):
        signature += f" to {result_type}"
    return f"{op} {ir.names(operands)} : {signature}"


def elementwise(op: str, *operands: Array, dtype: DType | None = None, weak: bool = False) -> Array:
    """Broadcasts the operands. The result is like the last of them, unless `dtype` is given."""
    if dtype is None:
        dtype, weak = operands[-1].dtype, operands[-1]._weak
    if any(isinstance(operand, Element) for operand in operands):
        return Computed(op, operands, dtype, weak)
    shape = broadcast_shapes(*(operand._sizes for operand in operands))
    type = tensor_type(shape, dtype)
    text = format_elementwise(op, values([broadcast(x, shape) for x in operands]), type)
    return Array(ir.emit_one(text, type), shape, dtype, weak)


def _format_slice(offsets: Sequence[Size], shape: Sequence[Size], strides: Sequence[int]) -> str:
    return " ".join(map(sizes.format_list, (offsets, shape, strides or [1] * len(shape))))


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
    text = f"{ir.use(x._value())}{_format_slice(offsets, shape, strides)} : {x._type()} to"
    return result(f"tensor.extract_slice {text}", kept, x.dtype, x._weak)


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
    source, destination = values([part, x])
    place = f"{ir.use(destination)}{_format_slice(offsets, shape, strides)}"
    text = f"tensor.insert_slice {ir.use(source)} into {place} : {source.type} into"
    return result(text, x._sizes, x.dtype, x._weak)


def replaced(items: Sequence[Size], axis: int, *new: Size) -> Shape:
    return (*items[:axis], *new, *items[axis + 1 :])


def slice_along(x: Array, axis: int, start: Size, count: Size, stride: int = 1) -> Array:
    strides = [stride if each == axis else 1 for each in range(x.ndim)]
    offsets = replaced([0] * x.ndim, axis, start)
    return extract_slice(x, offsets, replaced(x._sizes, axis, count), strides)


def concatenate(parts: Sequence[Array], axis: int, shape: Shape) -> Array:
    parts = [
        conform(part, replaced(shape, axis, part._sizes[axis]))
        for part in parts
        if part._sizes[axis] != 0
    ] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    inputs = values(parts)
    text = f"tensor.concat dim({axis}) {ir.names(inputs)} : ({ir.types(inputs)}) ->"
    return result(text, shape, parts[0].dtype, parts[0]._weak)


def scalar(x: Constant) -> ir.Value:
    type = dtypes.format_type(x.dtype)
    suffix = "" if type == "i1" else f" : {type}"
    return ir.emit_one(f"arith.constant {dtypes.format_number(x.data.reshape(()))}{suffix}", type)


def pad(x: Array, before: Sequence[Size], after: Sequence[Size], value: Array) -> Array:
    """`value` has rank 0 and the dtype of `x`."""
    if not any(before) and not any(after):
        return x
    shape = tuple(a + size + b for a, size, b in zip(before, x._sizes, after, strict=True))
    if not isinstance(value, Constant):
        return insert_slice(broadcast(value, shape), x, before, x._sizes)
    padding = scalar(value)
    with ir.inside(ir.new_block()) as body:
        positions = [ir.new_parameter("index") for _ in shape]
        ir.terminate("tensor.yield", [padding])
    region = body.text(f" ^bb0({ir.declarations(positions)}):")
    widths = f"low{sizes.format_list(before)} high{sizes.format_list(after)}"
    text = f"tensor.pad {ir.use(x._value())} {widths} {region} : {x._type()} to"
    return result(text, shape, x.dtype, x._weak)


def gather(x: Array, indices: Array, axis: int, batch_dims: int = 0) -> Array:
    shape = replaced(x._sizes, axis, *indices._sizes[batch_dims:])
    return nn_op("gather", [x, indices], f"axis = {axis} batch_dims = {batch_dims}", shape)


def scatter_add(
    updates: Array, indices: Array, shape: Shape, axis: int, batch_dims: int = 0
) -> Array:
    clauses = f"axis = {axis} batch_dims = {batch_dims}"
    return nn_op("scatter_add", [updates, indices], clauses, shape, takes_sizes=True)


def check_range(indices: Array, limit: Size, message: str) -> Array:
    """In `message`, `{0}` is an index that is not in [0, limit), and `{1}` is `limit`."""
    operands = ir.names([indices._value(), sizes.index_value(limit)])
    text = f"nn.check_range {operands}, {ir.quote(message)} :"
    return result(text, indices._sizes, indices.dtype)
