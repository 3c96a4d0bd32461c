"""Pytrees of arrays, as in `jax.tree`.

Lists, tuples, named tuples, dicts and None are pytrees. So is a class once it is registered here,
or with optree in the namespace "nn_mlir".
"""

import dataclasses
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

import optree

from ._tracing import trees as _trees
from ._tracing.errors import TraceError
from ._tracing.trees import Tree, flatten, unflatten

__all__ = [
    "flatten",
    "leaves",
    "map",
    "register_dataclass",
    "register_pytree_node",
    "structure",
    "unflatten",
]

T = TypeVar("T")


def leaves(tree: Tree) -> list[Any]:
    return flatten(tree)[0]


def structure(tree: Tree) -> optree.PyTreeSpec:
    return flatten(tree)[1]


def map(
    f: Callable[..., Any], tree: Tree, *rest: Tree, is_leaf: Callable[[Any], bool] | None = None
) -> Tree:
    """A pytree like `tree`, of `f` applied to each leaf and to what `rest` have in its place."""
    return optree.tree_map(f, tree, *rest, is_leaf=is_leaf, namespace=_trees.NAMESPACE)


def register_pytree_node(
    nodetype: type[T],
    flatten_func: Callable[[T], tuple[Iterable[Any], Hashable]],
    unflatten_func: Callable[[Any, Iterable[Any]], T],
) -> None:
    """`unflatten_func(static, children)` undoes `children, static = flatten_func(x)`."""
    optree.register_pytree_node(
        nodetype,  # type: ignore[arg-type]
        flatten_func,  # type: ignore[arg-type]
        unflatten_func,  # type: ignore[arg-type]
        namespace=_trees.NAMESPACE,
    )


def register_dataclass(
    nodetype: type[T],
    data_fields: Sequence[str] | None = None,
    meta_fields: Sequence[str] | None = None,
) -> type[T]:
    """Makes a dataclass a pytree of its fields. It can be a decorator.

    The `meta_fields`, by default those with `metadata={"static": True}`, stay Python values.
    """
    if not dataclasses.is_dataclass(nodetype):
        raise TraceError(f"{nodetype.__name__} is not a dataclass; use register_pytree_node")
    marks = {x.name: x.metadata.get("static") for x in dataclasses.fields(nodetype) if x.init}
    if meta_fields is None:
        meta_fields = [
            name
            for name, is_static in marks.items()
            if (is_static if data_fields is None else name not in data_fields)
        ]
    meta = tuple(meta_fields)
    data = tuple([x for x in marks if x not in meta] if data_fields is None else data_fields)
    if sorted(data + meta) != sorted(marks):
        raise TraceError(f"{data} and {meta} must name each of the fields {tuple(marks)} once")

    def take_apart(x: T) -> tuple[list[Any], object, tuple[str, ...]]:
        static = tuple(getattr(x, name) for name in meta)
        try:
            hash(static)
        except TypeError:
            raise TraceError(f"static fields {meta} must be hashable: {static!r:.60}") from None
        return [getattr(x, name) for name in data], (static, _trees.static_cache_key(static)), data

    def put_together(static: Any, children: Iterable[Any]) -> T:
        return nodetype(**dict(zip(data + meta, (*children, *static[0]), strict=True)))

    optree.register_pytree_node(
        nodetype,  # type: ignore[arg-type]
        take_apart,  # type: ignore[arg-type]
        put_together,  # type: ignore[arg-type]
        path_entry_type=optree.GetAttrEntry,
        namespace=_trees.NAMESPACE,
    )
    return nodetype
