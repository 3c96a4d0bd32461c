"""Keeps captures in the disk cache, beside the code that was compiled from them."""

from __future__ import annotations

import functools
import hashlib
import pickle
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch.fx import Node

from ... import _native
from .._errors import location_of
from .._internals import tree_leaves
from .._nodes import IS_VISIBLE, example_of, full_name, graphs_of, is_reproducible

T = TypeVar("T")


@functools.cache
def _versions() -> str:
    """The package's rules are Python files, which a build of the compiler does not cover."""
    digest = hashlib.sha256(f"{torch.__version__} {torch.version.git_version}".encode())
    for path in sorted(Path(__file__).parents[2].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def describe_nodes(nodes: Sequence[Node], operands: Sequence[Node]) -> str | None:
    """None if what they do may differ in another process."""
    if not all(map(is_reproducible, nodes)):
        return None
    numbers = {node: _Name(number) for number, node in enumerate((*operands, *nodes))}
    lines = [
        (
            full_name(node),
            torch.fx.map_arg((node.args, node.kwargs), numbers.__getitem__),
            [graph.code for graph in graphs_of(node)],
            location_of(node),
            node.meta.get(IS_VISIBLE),
            numbers.keys() >= node.users.keys(),
            [x is None for x in tree_leaves(example_of(node))],
        )
        for node in nodes
    ]
    return hashlib.sha256(repr(lines).encode(errors="replace")).hexdigest()


class _Name(int):
    def __repr__(self) -> str:
        return f"%{int(self)}"


def remembered(description: Any, make: Callable[[], T], fits: Callable[[T], bool]) -> T:
    """What `make` gives, unless an earlier process has left such a thing that `fits`.

    Only the user can write to the cache, which holds machine code too, so its pickles are trusted.
    """
    key = hashlib.sha256(f"{_versions()} {description!r}".encode(errors="replace")).hexdigest()
    stored = _native.cache_lookup(key)
    kept: list[T] = pickle.loads(stored) if stored else []
    for each in filter(fits, kept):
        return each
    made = make()
    _native.cache_store(key, pickle.dumps([made, *kept[:3]]))
    return made
