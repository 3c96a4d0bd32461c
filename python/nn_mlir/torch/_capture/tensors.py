"""What stands for a tensor during a capture: its value, its memory and its place in autograd."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from .._internals import has_hooks, tree_leaves
from .layouts import Layout
from .steps import Term
from .summaries import Target


class Origin(enum.Enum):
    """What lies behind an input for autograd."""

    CONSTANT = enum.auto()
    LEAF = enum.auto()
    COMPUTED = enum.auto()
    # Its gradient must be shown to the user's code.
    WATCHED = enum.auto()

    @staticmethod
    def of(tensor: torch.Tensor) -> Origin:
        if not tensor.requires_grad:
            return Origin.CONSTANT
        if has_hooks(tensor) or tensor.retains_grad:
            return Origin.WATCHED
        return Origin.LEAF if tensor.is_leaf else Origin.COMPUTED


@dataclass(eq=False, slots=True)
class History:
    """A value in the graph that autograd would record."""

    parents: Sequence[History]
    # The leaves that it leads to, as bits. The inputs have the lowest.
    reach: int

    @staticmethod
    def after(parents: Iterable[History | None], own: int = 0) -> History:
        kept = [x for x in parents if x]
        for parent in kept:
            own |= parent.reach
        return History(kept, own)


def histories_behind(histories: Iterable[History | None]) -> set[History]:
    """Those that are one step or more from `histories`."""
    found: set[History] = set()
    pending = [x for x in histories if x]
    while pending:
        new = set(pending.pop().parents) - found
        found |= new
        pending += new
    return found


class State(NamedTuple):
    term: Term
    history: History | None = None
    # The levels of forward mode at which it has a tangent, as bits.
    tangents: int = 0
    # Whether it has no history though its term has a derivative, as after `no_grad`.
    is_loose: bool = False


@dataclass(eq=False)
class Storage:
    writers: list[Node] = field(default_factory=list)
    # Whether eager has counted one of those writes as a new version.
    has_new_version: bool = False
    version: int = 0
    is_saved: bool = False
    # Whether a write would reach an alias of which autograd or functionalization knows nothing.
    has_hidden_alias: bool = False
    # Whether it is also that of a tensor on the other side of a transform.
    is_frozen: bool = False


@dataclass(eq=False)
class View:
    """How a tensor is made from its parent."""

    parent: Tensor
    target: Target
    args: Sequence[Any]
    kwargs: dict[str, Any]
    # Among the call's tensors.
    position: int
    records: bool
    # That of the storage when the tensor's state was found.
    version: int


@dataclass(eq=False, slots=True)
class Tensor:
    layout: Layout
    state: State
    storage: Storage
    # None for an input.
    producer: Node | None = None
    view: View | None = None

    @property
    def root(self) -> Tensor:
        tensor = self
        while tensor.view:
            tensor = tensor.view.parent
        return tensor


def captured_in(value: Any) -> list[Tensor]:
    if type(value) is Tensor:
        return [value]
    return [leaf for leaf in tree_leaves(value) if type(leaf) is Tensor]
