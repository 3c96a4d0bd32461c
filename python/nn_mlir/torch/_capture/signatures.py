"""The operands of a run of nodes, apart from the sizes that Dynamo has seen change."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from .._internals import tree_leaves, tree_map
from .._internals.symbols import expression_of
from .._nodes import example_of
from .layouts import Layout
from .symbols import given_symbol, is_symbolic, substitute
from .tensors import Origin


class Size(NamedTuple):
    """Stands for the size with this number, or for its negative."""

    number: int
    sign: int = 1

    @property
    def expression(self) -> Any:
        return self.sign * given_symbol(self.number)


class TensorForm(NamedTuple):
    shape: tuple[int | Size, ...]
    # Plain strides if the shape is static. Otherwise the axes from the innermost, each with the
    # gap before it: 0 or 1, or None if it has no stride at all.
    strides: tuple[Any, ...]
    dtype: torch.dtype
    device: torch.device
    origin: Origin

    def layout(self) -> Layout:
        shape = tuple(x.expression if isinstance(x, Size) else x for x in self.shape)
        if shape == self.shape:
            return Layout(shape, self.strides, self.dtype, self.device)
        strides, step = [0] * len(shape), 1
        for axis, gap in self.strides:
            if gap is not None:
                strides[axis] = step * (1 + gap)
                step = strides[axis] * (shape[axis] or 1)
        return Layout(shape, tuple(strides), self.dtype, self.device)


class Signature(NamedTuple):
    """Calls with one signature can share a capture, if its guards hold of their sizes."""

    tensors: tuple[TensorForm, ...]
    # For each leaf of the operands: a tensor's position, a `Size`, or a description.
    leaves: tuple[Hashable, ...]
    # Whether a transform is open around the call, and whether forward mode is.
    is_transformed: bool
    has_tangents: bool

    @property
    def has_only_extents(self) -> bool:
        """Whether the tensors' shapes decide all the sizes."""
        extents = {extent for tensor in self.tensors for extent in tensor.shape}
        return all(leaf in extents for leaf in self.leaves if isinstance(leaf, Size))


def describe_leaf(leaf: Any) -> Hashable:
    if isinstance(leaf, float):
        return leaf.hex()
    return (type(leaf), leaf) if isinstance(leaf, Hashable) else repr(leaf)


def _gaps(tensor: torch.Tensor) -> tuple[tuple[int, int | None], ...]:
    shape, strides = tensor.shape, tensor.stride()
    axes = range(len(shape) - 1, -1, -1)
    if tensor.is_contiguous():
        return tuple((axis, 0) for axis in axes)
    gaps: list[tuple[int, int | None]] = []
    step = 1
    for axis in sorted(axes, key=lambda axis: (strides[axis], shape[axis] != 1)):
        if shape[axis] == 1:
            gaps.append((axis, 0))
        elif strides[axis] == 0:
            gaps.append((axis, None))
        else:
            gaps.append((axis, int(strides[axis] != step)))
            step = strides[axis] * shape[axis]
    return tuple(gaps)


def _labels_of(example: Any) -> Any:
    """Dynamo's expression for a number or for each extent, or None if all is static."""
    numbers = example.shape if torch.is_tensor(example) else [example]
    labels = [expression_of(x) if isinstance(x, torch.SymInt) else None for x in numbers]
    return (
        [x if is_symbolic(x) else None for x in labels] if any(map(is_symbolic, labels)) else None
    )


class Signer:
    def __init__(self, operands: Sequence[Node]) -> None:
        self._labels = [list(map(_labels_of, tree_leaves(example_of(x)))) for x in operands]

    def sign(
        self,
        values: Sequence[Any],
        origins: Sequence[Origin],
        transforms: tuple[bool, bool],
        is_static: bool = False,
    ) -> tuple[Signature, list[int]]:
        """Also returns the sizes. As in PyTorch, 0 and 1 are never symbolic."""
        numbers: dict[Any, int] = {}
        positions: dict[int, int] = {}
        tensors: list[TensorForm] = []
        leaves: list[Hashable] = []

        def form_of(value: int, label: Any) -> int | Size:
            if label is None or abs(value) < 2:
                return value
            return Size(numbers.setdefault((label, abs(value)), len(numbers)), value // abs(value))

        for value, own in zip(values, self._labels, strict=True):
            parts = [value] if torch.is_tensor(value) else tree_leaves(value)
            own = own if len(own) == len(parts) and not is_static else [None] * len(parts)
            for leaf, labels in zip(parts, own, strict=True):
                if not torch.is_tensor(leaf):
                    form = form_of(leaf, labels[0]) if labels and type(leaf) is int else None
                    leaves.append(form if isinstance(form, Size) else describe_leaf(leaf))
                    continue
                leaves.append(position := positions.setdefault(id(leaf), len(tensors)))
                if position == len(tensors):
                    shape, strides = tuple(leaf.shape), leaf.stride()
                    if labels and len(labels) == len(shape):
                        shape = tuple(map(form_of, shape, labels))
                        strides = strides if shape == leaf.shape else _gaps(leaf)
                    tensors.append(
                        TensorForm(shape, strides, leaf.dtype, leaf.device, origins[position])
                    )
        return Signature(tuple(tensors), tuple(leaves), *transforms), [x for _, x in numbers]


def bind_operands(
    signature: Signature,
    operands: Mapping[Node, Any],
    tensors: Sequence[Any],
    sizes: Mapping[Any, Any],
) -> dict[Node, Any]:
    """The operands with stand-ins for their tensors, and expressions for their sizes."""
    forms = iter(signature.leaves)

    def replace(leaf: Any) -> Any:
        form = next(forms)
        if isinstance(form, Size):
            return substitute(form.expression, sizes)
        return tensors[form] if isinstance(form, int) else leaf

    return {node: tree_map(replace, value) for node, value in operands.items()}
