"""Nested containers of arrays, and passing them in and out of regions."""

import dataclasses
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import optree

from . import dtypes, ir, sizes
from .array import Array
from .constants import REGISTER_IT, lift
from .conversion import cast
from .errors import ShapeError, TraceError
from .primitives import conform
from .syntax import Attribute

Tree: TypeAlias = Any

NAMESPACE = "nn_mlir"


def flatten(tree: Tree) -> tuple[list[Any], optree.PyTreeSpec]:
    return optree.tree_flatten(tree, namespace=NAMESPACE)


def flatten_exactly(tree: Tree) -> tuple[list[Any], optree.PyTreeSpec, Hashable]:
    """Also gives what a function can see but equal structures need not share: the order and the
    types of the keys of each dict.
    """
    keys: list[Hashable] = []

    def note_keys(node: object) -> bool:
        if isinstance(node, dict):
            keys.append((*node, *map(type, node)))
        return False

    return *optree.tree_flatten(tree, note_keys, namespace=NAMESPACE), tuple(keys)


def static_cache_key(value: object) -> object:
    """Tells apart Python values that are equal but trace differently: 1 and 1.0, 0.0 and -0.0."""
    if isinstance(value, tuple):
        return type(value), *map(static_cache_key, value)
    if isinstance(value, float):
        return type(value), math.copysign(1, value)
    if dataclasses.is_dataclass(value) and type(value).__eq__ is not object.__eq__:
        fields = (x.name for x in dataclasses.fields(value) if x.compare)
        return tuple(static_cache_key(getattr(value, name, None)) for name in fields)
    return type(value)


def unflatten(structure: optree.PyTreeSpec, leaves: Iterable[object]) -> Tree:
    return structure.unflatten(leaves)


def lift_leaves(tree: Tree) -> tuple[list[Array], optree.PyTreeSpec]:
    leaves, structure = flatten(tree)
    return [lift(leaf) for leaf in leaves], structure


def lift_tree(tree: Tree) -> Tree:
    leaves, structure = lift_leaves(tree)
    return unflatten(structure, leaves)


def leaf_names(structure: optree.PyTreeSpec, root: str) -> list[str]:
    """As Python would reach each leaf, such as `params['w'][0]`."""
    return [accessor.codify(root) for accessor in structure.accessors()]


def leaves_like(tree: Tree, structure: optree.PyTreeSpec, what: str, model: str) -> list[Array]:
    leaves, found = lift_leaves(tree)
    if found != structure:
        raise TraceError(f"{what} has the structure {found}, but {model} has {structure}")
    return leaves


def match_type(x: Array, model: Array, what: str, model_name: str) -> Array:
    """Gives `x` exactly the type of `model`. Only a weak array changes its dtype."""
    message = f"{what} is {x._describe()}, but {model_name} is {model._describe()}"
    if not sizes.may_equal_shapes(x._sizes, model._sizes):
        raise ShapeError(message)
    joined, _ = dtypes.join([(x.dtype, x._weak), (model.dtype, False)])
    if x.dtype != model.dtype and not (x._weak and joined == model.dtype):
        raise TraceError(message)
    return conform(cast(x, model.dtype, model._weak), model._sizes)


def match(x: Array, model: Array, what: str, model_name: str) -> Array:
    """Like `match_type`, and dynamic extents must agree too."""
    typed = match_type(x, model, what, model_name)
    for axis, pair in enumerate(zip(x._sizes, model._sizes, strict=True)):
        sizes.require_equal(
            *pair, f"{what} has extent {{0}} on axis {axis}, but {model_name} has {{1}}"
        )
    return typed


def parameters_like(arrays: Iterable[Array]) -> list[Array]:
    """New arguments of the current block."""
    return [Array(ir.new_parameter(x._type()), x._sizes, x.dtype, x._weak) for x in arrays]


def result_of(value: ir.Value, shape: sizes.Shape, model: Array) -> Array:
    """An extent that was computed inside the region is read from the result instead."""
    visible = tuple(
        size if sizes.is_visible(size) else sizes.extent_of(value, axis)
        for axis, size in enumerate(shape)
    )
    return Array(value, visible, model.dtype, model._weak)


def results_like(values: Sequence[ir.Value], models: Sequence[Array]) -> list[Array]:
    return [result_of(value, x._sizes, x) for value, x in zip(values, models, strict=True)]


def emit_like(
    name: str,
    operands: ir.Operands,
    models: Sequence[Array],
    regions: Sequence[str] = (),
    attributes: Mapping[str, Attribute] | None = None,
) -> list[Array]:
    """Writes an op whose results have the types of `models`."""
    types = [model._type() for model in models]
    results = ir.emit(name, operands, types, regions=regions, attributes=attributes)
    return results_like(results, models)


def _hides_traced(leaf: object) -> bool:
    if isinstance(leaf, Array | type):
        return False
    held = dict(getattr(leaf, "__dict__", {}))
    if dataclasses.is_dataclass(leaf):
        held |= {x.name: getattr(leaf, x.name, None) for x in dataclasses.fields(leaf)}
    return any(isinstance(x, Array) for x in flatten(held)[0])


class TracedLeaves:
    """The traced arrays in a tree, which can be swapped while its other leaves stay as they are."""

    def __init__(self, tree: Tree, *, may_miss: bool = False) -> None:
        """Unless `may_miss`, it is an error that a leaf has traced arrays among its attributes."""
        self._leaves, self._structure = flatten(tree)
        for leaf in () if may_miss else filter(_hides_traced, self._leaves):
            raise TraceError(f"a {type(leaf).__name__} holds traced arrays; {REGISTER_IT}")
        self.arrays: list[Array] = [leaf for leaf in self._leaves if isinstance(leaf, Array)]

    def replace(self, arrays: Iterable[Array]) -> Tree:
        new = iter(arrays)
        leaves = [next(new) if isinstance(leaf, Array) else leaf for leaf in self._leaves]
        return unflatten(self._structure, leaves)
