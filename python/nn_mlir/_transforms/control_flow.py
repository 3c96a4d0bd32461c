"""Loops and branches that stay loops and branches in the compiled code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .._tracing import dtypes, ir, primitives, sizes, trees
from .._tracing.arguments import as_size
from .._tracing.array import Array, ArrayLike, Extent
from .._tracing.conversion import as_bool, as_int64, cast
from .._tracing.entry import transformation
from .._tracing.errors import ShapeError, TraceError
from .._tracing.primitives import values
from .._tracing.sizes import Size
from .._tracing.trees import Tree

R = TypeVar("R")


@dataclass
class _Body:
    """A loop's body, still without its terminator."""

    block: ir.Block
    initial: list[Array]
    current: list[Array]
    following: list[Array]
    structure: Any


def _widened(x: Array, other: Array) -> Array:
    """A weak `x`, or a float beside a float, takes the dtype that `x + other` would have."""
    joined = dtypes.join([(x.dtype, x._weak), (other.dtype, other._weak)])
    adapts = x._weak or (dtypes.is_float(x.dtype) and dtypes.is_float(other.dtype))
    return cast(x, *joined) if adapts else x


def _trace_body(step: Callable[[Tree], Tree], init: Tree) -> _Body:
    """Traces `step` again for as long as it widens a carry."""
    initial, structure = trees.lift_leaves(init)
    while True:
        with ir.inside(ir.new_block()) as block:
            current = trees.parameters_like(initial)
            carry = step(trees.unflatten(structure, current))
            following = trees.leaves_like(carry, structure, "the next carry", "the initial one")
        initial = list(map(_widened, initial, following))
        if all(
            (a.dtype, a._weak) == (b.dtype, b._weak) for a, b in zip(initial, current, strict=True)
        ):
            break
    names = trees.leaf_names(structure, "the next carry")
    with ir.inside(block):
        for position, (x, name) in enumerate(zip(current, names, strict=True)):
            following[position] = trees.match(
                _widened(following[position], x), x, name, "the initial one"
            )
    return _Body(block, initial, current, following, structure)


def _close(body: _Body, *counter: ir.Value) -> str:
    with ir.inside(body.block):
        arguments = [*counter, *values(body.current)]
        return ir.close(body.block, arguments, "scf.yield", values(body.following))


def _emit_for(counter: ir.Value, start: Size, stop: Size, body: _Body, mark: bool) -> list[Array]:
    region = _close(body, counter)
    operands = [*map(sizes.index_value, (start, stop, 1)), *values(body.initial)]
    return trees.emit_like(
        "scf.for", operands, body.initial, [region], {"nn.checkpoint": bool(mark)}
    )


def _scan_length(sequences: Sequence[Array], length: int | None) -> Size:
    lengths = [x._sizes[0] for x in sequences if x.ndim]
    if length is not None:
        lengths.insert(0, as_size(length))
    if not sequences and length is None:
        raise TraceError("scan needs xs or a length")
    count = primitives.common_size(lengths) if all(x.ndim for x in sequences) else None
    if count is None:
        shapes = ", ".join(sizes.describe(x._sizes) for x in sequences)
        asked = "" if length is None else f" of {length}"
        raise ShapeError(f"scan needs xs with one leading extent{asked}, but got {shapes}")
    sizes.require_non_negative(count, "scan has the negative length {0}", count)
    for each in lengths:
        sizes.require_equal(each, count, "scan has xs with leading extents {0} and {1}")
    return count


@transformation
def scan(
    f: Callable[[Any, Any], tuple[Any, Any]],
    init: Tree,
    xs: Tree = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: int | bool = 1,
    *,
    checkpoint: bool = False,
) -> tuple[Any, Any]:
    """Runs `carry, y = f(carry, x)` for each `x` along the leading axis of `xs`.

    Returns the last carry and the stacked `y`s. The carry keeps its structure and shapes.
    With `checkpoint`, a backward pass stores about sqrt(length) carries and recomputes the rest.
    `unroll`, a hint in JAX, has no effect.
    """
    sequences, xs_structure = trees.lift_leaves(xs)
    count = _scan_length(sequences, length)
    counter: ir.Value
    position: Size
    ys: Tree

    def slot(item: sizes.Shape) -> tuple[list[Size], list[Size]]:
        return [position, *[0] * len(item)], [1, *item]

    def item_of(x: Array) -> Array:
        if count == 0:
            return primitives.filled(0, x._sizes[1:], x.dtype, x._weak)
        return primitives.extract_slice(x, *slot(x._sizes[1:]), dropped=[0])

    def step(carry: Tree) -> Tree:
        nonlocal counter, position, ys
        counter = ir.new_parameter("index")
        position = count - 1 - sizes.of_index(counter) if reverse else sizes.of_index(counter)
        pair = f(carry, trees.unflatten(xs_structure, map(item_of, sequences)))
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise TraceError(f"scan's function must return (carry, y), but gave {pair!r:.80}")
        ys = trees.lift_leaves(pair[1])
        return pair[0]

    body = _trace_body(step, init)
    carries = len(body.initial)
    items, ys_structure = ys
    for item in items:
        if not all(map(sizes.is_visible, item._sizes)):
            raise ShapeError(
                f"scan cannot stack {item._describe()}, whose shape is set in the loop"
            )
        stack = primitives.empty((count, *item._sizes), item.dtype)._relabel(item.dtype, item._weak)
        body.initial.append(stack)
        with ir.inside(body.block):
            body.current += trees.parameters_like([stack])
            body.following.append(
                primitives.insert_slice(body.current[-1], item, *slot(item._sizes))
            )
    results = body.initial if count == 0 else _emit_for(counter, 0, count, body, checkpoint)
    carry = trees.unflatten(body.structure, results[:carries])
    return carry, trees.unflatten(ys_structure, results[carries:])


@transformation
def fori_loop(
    lower: int | Array,
    upper: int | Array,
    body_fun: Callable[[Array, Any], Any],
    init_val: Tree,
    *,
    unroll: int | bool | None = None,
    checkpoint: bool = False,
) -> Tree:
    """Runs `value = body_fun(i, value)` for `i` in `range(lower, upper)`. See `scan`."""
    counter: ir.Value

    def step(carry: Tree) -> Tree:
        nonlocal counter
        counter = ir.new_parameter("index")
        return body_fun(Extent(sizes.of_index(counter)), carry)

    body = _trace_body(step, init_val)
    results = _emit_for(counter, as_size(lower), as_size(upper), body, checkpoint)
    return trees.unflatten(body.structure, results)


def _as_condition(predicate: object) -> ir.Value:
    flag = as_bool(predicate)
    if flag.ndim:
        raise ShapeError(
            f"a condition must be one bool, but has shape {sizes.describe(flag._sizes)}; "
            "use any, all or where"
        )
    return ir.emit_one("tensor.extract", [flag._value()], "i1")


@transformation
def while_loop(
    cond_fun: Callable[[Any], ArrayLike], body_fun: Callable[[Any], Any], init_val: Tree
) -> Tree:
    """Runs `value = body_fun(value)` while `cond_fun(value)`. Both modes differentiate it."""
    body = _trace_body(body_fun, init_val)
    if not body.initial:
        raise TraceError("while_loop needs a value with at least one array")
    after = _close(body)
    with ir.inside(ir.new_block()) as block:
        current = trees.parameters_like(body.initial)
        proceed = _as_condition(cond_fun(trees.unflatten(body.structure, current)))
    before = ir.close(block, values(current), "scf.condition", [proceed, *values(current)])
    results = trees.emit_like("scf.while", values(body.initial), body.initial, [before, after])
    return trees.unflatten(body.structure, results)


@transformation
def cond(
    pred: ArrayLike, true_fun: Callable[..., R], false_fun: Callable[..., R], *operands: Tree
) -> R:
    """Returns `true_fun(*operands)` if `pred`, and otherwise `false_fun(*operands)`.

    Only one of them runs, but both are traced, and their results have the same types.
    """
    flag = _as_condition(pred)
    operands = trees.lift_tree(operands)
    with ir.inside(ir.new_block()) as then:
        first, structure = trees.lift_leaves(true_fun(*operands))
    with ir.inside(ir.new_block()) as otherwise:
        second = trees.leaves_like(false_fun(*operands), structure, "one branch", "the other")
    with ir.inside(then):
        first = list(map(_widened, first, second))
        regions = [ir.close(then, [], "scf.yield", values(first))]
    shapes = [x._sizes for x in second]
    with ir.inside(otherwise):
        second = [
            trees.match_type(_widened(x, model), model, "one branch", "the other")
            for x, model in zip(second, first, strict=True)
        ]
        regions.append(ir.close(otherwise, [], "scf.yield", values(second)))
    results = trees.emit_like("scf.if", [flag], first, regions)
    for result, shape in zip(results, shapes, strict=True):
        # The branches may give a dynamic axis different extents.
        result._sizes = tuple(
            a if a == b or isinstance(a, int) else sizes.extent_of(result._value(), axis)
            for axis, (a, b) in enumerate(zip(result._sizes, shape, strict=True))
        )
    output: R = trees.unflatten(structure, results)
    return output


@transformation
def switch(index: ArrayLike, branches: Sequence[Callable[..., R]], *operands: Tree) -> R:
    """Returns `branches[index](*operands)`, with `index` clamped into range. See `cond`."""
    if not branches:
        raise TraceError("switch needs at least one branch")
    position = as_int64(index)

    def choose(start: int, stop: int) -> R:
        middle = (start + stop) // 2
        if middle == start:
            return branches[start](*operands)
        return cond(position < middle, lambda: choose(start, middle), lambda: choose(middle, stop))

    operands = trees.lift_tree(operands)
    return choose(0, len(branches))
