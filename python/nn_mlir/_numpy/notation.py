"""Index notation: an array as a Python function of its indices."""

from collections.abc import Callable, Sequence

import numpy as np

from .._tracing import dtypes, primitives, sizes
from .._tracing.arguments import ShapeLike, as_shape
from .._tracing.array import Array, ArrayLike, as_extent
from .._tracing.constants import lift
from .._tracing.conversion import as_accumulator, as_int64, cast
from .._tracing.elements import Counter, Element, Linear, Loop, Read, linear_form, loops_of
from .._tracing.entry import transformation
from .._tracing.errors import BoundsError, ShapeError, TraceError
from .._tracing.generic import write_generic
from .._tracing.pairs import by_parts, refuse_complex
from .arithmetic import clip
from .factories import choose_op
from .logic import where
from .selection import checked_position


def _as_subscripts(x: Array, parts: Sequence[object]) -> list[Array]:
    if len(parts) != x.ndim or any(isinstance(part, slice | None) or part is ... for part in parts):
        raise BoundsError(f"{x._describe()} needs one integer subscript for each of its axes here")
    return [as_int64(part, "a subscript") for part in parts]


def read_filled(
    x: Array, parts: Sequence[object], fill_value: ArrayLike, read: Callable[[list[Array]], Array]
) -> Array:
    """Calls `read` with subscripts clamped into `x`, and fills in where that changed any."""
    subscripts, fill = _as_subscripts(x, parts), cast(lift(fill_value), x.dtype, x._weak)
    is_inside, safe = lift(True), []
    for subscript, extent in zip(subscripts, x._sizes, strict=True):
        form = linear_form(subscript) if not subscript.ndim else None
        if form and _overhang(form, extent) == (0, 0):
            safe.append(subscript)
        else:
            safe.append(clip(subscript, 0, as_extent(extent) - 1))
            is_inside &= safe[-1] == subscript
    return where(is_inside, fill if 0 in x._sizes else read(safe), fill)


def _overhang(form: Linear, extent: sizes.Size) -> tuple[sizes.Size, sizes.Size]:
    """How far the subscript reaches before and after an axis."""
    low, high = form.span()
    return sizes.largest(-low, 0), sizes.largest(high + 1 - extent, 0)


def read_element(x: Array, parts: Sequence[object], fill_value: ArrayLike | None) -> Array:
    """`x[parts]`, where some of them depend on an index."""
    if dtypes.is_complex(x.dtype) and fill_value is None:
        return by_parts(lambda part: read_element(part, parts, None), x)
    if dtypes.is_complex(x.dtype):
        fill = cast(lift(fill_value), x.dtype, x._weak)
        return by_parts(lambda part, value: read_element(part, parts, value), x, fill)
    subscripts = _as_subscripts(x, parts)
    if any(subscript.ndim for subscript in subscripts):
        raise BoundsError("an array of indices cannot stand beside one of index notation")
    if fill_value is None:
        return Read(x, [_in_range(x, *each) for each in enumerate(subscripts)])
    forms = [form for form in map(linear_form, subscripts) if form]
    if len(forms) < x.ndim or isinstance(fill_value, Element):
        return read_filled(x, parts, fill_value, lambda safe: Read(x, safe))
    # Padding keeps the subscripts linear, so that a contraction stays one.
    before, after = zip(*map(_overhang, forms, x._sizes), strict=True)
    padded = primitives.pad(x, before, after, cast(lift(fill_value), x.dtype))
    shifted = [
        subscript + as_extent(width)
        if isinstance(subscript, Element)
        else lift(form.offset + width)
        for subscript, form, width in zip(subscripts, forms, before, strict=True)
    ]
    return Read(padded, shifted)


def _in_range(x: Array, axis: int, subscript: Array) -> Array:
    """Checks now what can be. The compiled code checks the rest."""
    if not isinstance(subscript, Element):
        return lift(as_extent(checked_position(subscript, x, axis)))
    form = subscript.linear
    if form and all(loop.extent != 0 for loop in subscript.loops):
        overhang = _overhang(form, x._sizes[axis])
        if any(isinstance(width, int) and width for width in overhang):
            low, high = map(as_extent, form.span())
            raise BoundsError(
                f"a subscript runs from {low} to {high} on axis {axis} of {x._describe()}; to read "
                "outside an array use x.at[...].get(fill_value=0)"
            )
    return subscript


def _apply(function: Callable[..., ArrayLike], shape: ShapeLike) -> tuple[Array, list[Loop]]:
    loops = [Loop(extent) for extent in as_shape(shape)]
    element = lift(function(*map(Counter, loops)))
    if element.ndim:
        raise ShapeError(
            f"a function of indices must give a scalar, but gave {element._describe()}"
        )
    return element, loops


@transformation
def fromfunction(function: Callable[..., ArrayLike], shape: ShapeLike) -> Array:
    """The array whose element `[i, j, ...]` is `function(i, j, ...)`.

    The function is traced once, on scalar indices. It may subscript traced arrays, also with
    values that it has read or computed, apply any elementwise function, and reduce with
    `sum_over`, `prod_over`, `max_over` and `min_over`. The result has every derivative.
    """
    return _tabulate(*_apply(function, shape))


def _tabulate(element: Array, loops: list[Loop]) -> Array:
    if dtypes.is_complex(element.dtype):
        return by_parts(lambda part: _tabulate(part, loops), element)
    if not loops_of(element) <= set(loops):
        raise TraceError("fromfunction's result depends on an index that is not its own")
    if isinstance(element, Read) and element.tensor._sizes == tuple(x.extent for x in loops):
        forms = map(linear_form, element.operands)
        if [form and form.only_loop() for form in forms] == loops:
            return cast(element.tensor, element.dtype, element._weak)
    return write_generic(element, loops) if loops else element


def _reduce(element: Array, loops: Sequence[Loop], start: float, **ops: str) -> Array:
    """Becomes an array over the other indices that `element` depends on, and reads from that."""
    if not loops:
        return element
    if dtypes.is_complex(element.dtype) and ops["f"] == "addf":
        return by_parts(lambda part: _reduce(part, loops, start, **ops), element)
    refuse_complex("a product, maximum or minimum over indices", [element])
    free = sorted(loops_of(element) - set(loops))
    combiner = f"arith.{choose_op('a reduction', [element], ops)}"
    table = write_generic(element, free, loops, combiner, start)
    return Read(table, list(map(Counter, free))) if free else table


def _limits(element: Array) -> tuple[float, float]:
    if dtypes.is_integer(element.dtype):
        return np.iinfo(element.dtype).min, np.iinfo(element.dtype).max
    return (-np.inf, np.inf) if dtypes.is_float(element.dtype) else (False, True)


@transformation
def sum_over(function: Callable[..., ArrayLike], shape: ShapeLike) -> Array:
    """The sum of `function(i, j, ...)` over all indices within `shape`. See `fromfunction`."""
    element, loops = _apply(function, shape)
    return _reduce(as_accumulator(element), loops, 0, f="addf", iu="addi")


@transformation
def prod_over(function: Callable[..., ArrayLike], shape: ShapeLike) -> Array:
    """Like `sum_over`, for the product."""
    element, loops = _apply(function, shape)
    return _reduce(as_accumulator(element), loops, 1, f="mulf", iu="muli")


@transformation
def max_over(function: Callable[..., ArrayLike], shape: ShapeLike) -> Array:
    """Like `sum_over`, for the maximum. Ties share the gradient evenly."""
    element, loops = _apply(function, shape)
    return _reduce(element, loops, _limits(element)[0], f="maximumf", i="maxsi", ub="maxui")


@transformation
def min_over(function: Callable[..., ArrayLike], shape: ShapeLike) -> Array:
    """Like `sum_over`, for the minimum. Ties share the gradient evenly."""
    element, loops = _apply(function, shape)
    return _reduce(element, loops, _limits(element)[1], f="minimumf", i="minsi", ub="minui")
