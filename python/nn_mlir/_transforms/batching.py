"""Mapping a function over an axis. It writes one `nn.vmap`, and the compiler batches the body."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import optree

from .._tracing import ir, sizes, trees
from .._tracing.arguments import as_size
from .._tracing.array import Array, tensor_type
from .._tracing.constants import lift
from .._tracing.entry import transformation
from .._tracing.errors import ShapeError, TraceError
from .._tracing.primitives import iota, values
from .._tracing.sizes import Size
from .._tracing.trees import Tree
from .derivatives import close_body
from .signatures import positional_names, signature_of


@dataclass
class _Mapped:
    """An input, and the axis along which it has its lanes."""

    name: str
    array: Array
    axis: int

    @property
    def count(self) -> Size:
        return self.array._sizes[self.axis]

    def bind(self) -> Array:
        """One lane of it, as an argument of the current block."""
        x = self.array
        shape = x._sizes[: self.axis] + x._sizes[self.axis + 1 :]
        return Array(ir.new_parameter(tensor_type(shape, x.dtype)), shape, x.dtype, x._weak)


def _axis_of_each_leaf(axes: Tree, tree: Tree, what: str, model: str) -> list[int | None]:
    """An entry of `axes` stands for all the leaves that `tree` has in its place."""
    entries, prefix = optree.tree_flatten(axes, none_is_leaf=True, namespace=trees.NAMESPACE)
    try:
        parts = prefix.flatten_up_to(tree)
    except ValueError:
        raise TraceError(
            f"{what}={axes!r:.80} does not fit {model}, whose structure is {trees.flatten(tree)[1]}"
        ) from None
    for entry in entries:
        if entry is not None and (isinstance(entry, bool) or not hasattr(entry, "__index__")):
            raise TraceError(f"{what} must hold integers and None, but holds {entry!r:.80}")
    return [
        None if entry is None else operator.index(entry)
        for entry, part in zip(entries, parts, strict=True)
        for _ in trees.flatten(part)[0]
    ]


def _leaf_names(function: Callable[..., Any], args: Sequence[Tree], kwargs: Tree) -> list[str]:
    parameters = positional_names(signature_of(function))
    roots = [*parameters, *(f"args[{n}]" for n in range(len(parameters), len(args)))]
    named = [*zip(roots, args, strict=False), *sorted(kwargs.items())]
    return [name for root, x in named for name in trees.leaf_names(trees.flatten(x)[1], root)]


def _mapped_input(name: str, leaf: object, axis: int) -> _Mapped:
    x = lift(leaf)
    if not -x.ndim <= axis < x.ndim:
        raise ShapeError(
            f"vmap cannot map axis {axis} of {name}, which is {x._describe()} and so has "
            f"{x.ndim} ax{'i' if x.ndim == 1 else 'e'}s; to pass it whole, give None in in_axes"
        )
    return _Mapped(name, x, axis % x.ndim)


def _shared(leaf: object) -> object:
    """Outside `jit` an argument is still NumPy's, which a lane could not index."""
    return lift(leaf) if isinstance(leaf, np.ndarray) and leaf.dtype.kind in "biufc" else leaf


def _count_lanes(inputs: Sequence[_Mapped]) -> Size:
    first = next((x for x in inputs if isinstance(x.count, int)), inputs[0])
    for other in inputs:
        # A brace in a dict's key must not pass for a place for a size.
        names = [x.name.replace("{", "{ ") for x in (other, first)]
        sizes.require_equal(
            other.count,
            first.count,
            f"vmap's inputs disagree: {names[0]} has extent {{0}} on axis {other.axis}, "
            f"but {names[1]} has {{1}} on axis {first.axis}",
        )
    return first.count


def _stacked(name: str, lane: Array, axis: int | None, count: Size) -> sizes.Shape:
    if axis is None:
        return lane._sizes
    if not -lane.ndim - 1 <= axis <= lane.ndim:
        raise ShapeError(
            f"vmap cannot put the lanes on axis {axis} of {name}, which is {lane._describe()} in "
            f"each lane and so would have {lane.ndim + 1} ax{'e' if lane.ndim else 'i'}s"
        )
    axis %= lane.ndim + 1
    return (*lane._sizes[:axis], count, *lane._sizes[axis:])


def vmap(
    function: Callable[..., Any],
    in_axes: Tree = 0,
    out_axes: Tree = 0,
    *,
    axis_size: int | None = None,
) -> Callable[..., Any]:
    """Returns a function that applies `function` along an axis of its arguments, all at once.

    It gives what a loop over that axis would, with the results stacked.

    Args:
        in_axes: The axis of every positional argument, or a tuple with an entry for each. An entry
            is an axis, None for an argument that is passed whole, or a pytree of those. Keyword
            arguments are mapped along axis 0.
        out_axes: Where each result gets the new axis, in the same way. A result with None must not
            depend on what is mapped.
        axis_size: The number of lanes, which is needed only if no argument is mapped.
    """
    positional_axes = tuple(in_axes) if isinstance(in_axes, list) else in_axes

    @functools.wraps(function, updated=())
    @transformation
    def mapped(*args: object, **kwargs: object) -> Tree:
        leaves, structure = trees.flatten((args, kwargs))
        axes = _axis_of_each_leaf(positional_axes, args, "in_axes", "the positional arguments")
        axes += [0] * (len(leaves) - len(axes))
        inputs = [
            _mapped_input(name, leaf, axis)
            for name, leaf, axis in zip(
                _leaf_names(function, args, kwargs), leaves, axes, strict=True
            )
            if axis is not None
        ]
        if axis_size is not None:
            size = as_size(axis_size)
            sizes.require_non_negative(size, "axis_size is {0}, but must not be negative", size)
            inputs.append(_Mapped("axis_size", iota([size]), 0))
        if not inputs:
            raise TraceError("vmap needs an argument to map, or an axis_size")
        count = _count_lanes(inputs)

        with ir.inside(ir.new_block()) as body:
            bound = [x.bind() for x in inputs]
            lanes = iter(bound)
            passed = [
                _shared(x) if axis is None else next(lanes)
                for x, axis in zip(leaves, axes, strict=True)
            ]
            args, kwargs = trees.unflatten(structure, passed)
            output = function(*args, **kwargs)
            returned, output_structure = trees.flatten(output)
            all_axes = _axis_of_each_leaf(out_axes, output, "out_axes", "the result")
            # An unmapped Python value is returned as it is.
            places = [
                n for n, x in enumerate(returned) if all_axes[n] is not None or isinstance(x, Array)
            ]
            outputs = [lift(returned[n]) for n in places]
        all_names = trees.leaf_names(output_structure, "result")
        names, result_axes = [all_names[n] for n in places], [all_axes[n] for n in places]
        shapes = [_stacked(*each, count) for each in zip(names, outputs, result_axes, strict=True)]

        attributes = {
            "in_axes": [x.axis for x in inputs],
            "out_axes": [
                (n or 0) % (y.ndim + 1) for n, y in zip(result_axes, outputs, strict=True)
            ],
            "unmapped": [n for n, axis in enumerate(result_axes) if axis is None],
        }
        results = ir.emit(
            "nn.vmap",
            values([x.array for x in inputs]),
            [tensor_type(shape, x.dtype) for shape, x in zip(shapes, outputs, strict=True)],
            regions=[close_body(body, bound, outputs)],
            attributes=attributes,
        )
        for place, value, shape, x in zip(places, results, shapes, outputs, strict=True):
            returned[place] = trees.result_of(value, shape, x)
        return trees.unflatten(output_structure, returned)

    return mapped
