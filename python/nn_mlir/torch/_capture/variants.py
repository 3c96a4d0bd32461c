"""A capture that is ready to be called."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch.fx import Node

from .._internals import copy_each, storage_of
from .._internals.transforms import is_under_transform
from .._nodes import run_node
from .._runtime.autograd import Differentiable
from .._runtime.calls import Target, Tensors
from .._runtime.computation import Computation
from .._runtime.habits import Habits
from .._runtime.transformed import call_transformed
from .exports import Assembly
from .outlines import find_guards
from .runs import Capture
from .symbols import as_function, given_symbol

# The variants that have a program of their own, by their calls' names and their target.
_compiled: dict[Hashable, weakref.WeakSet[Variant]] = {}
forget_variants = _compiled.clear


def _draw_seeds(count: int, device: torch.device) -> torch.Tensor:
    """Each random op advances the generator alike, however many share a part."""
    draw = functools.partial(torch.randint, -(2**63), 2**63 - 1, device=device)
    # A GPU's generator advances by the call, and the CPU's by the number.
    return draw((count,)) if device.type == "cpu" else torch.cat([draw((1,)) for _ in range(count)])


def has_static_variant(family: Hashable, shapes: tuple[Any, ...]) -> bool:
    return any(x.captured.outline.shapes == shapes for x in _compiled.get(family, ()))


class Variant:
    def __init__(
        self, captured: Capture, size_count: int, target: Target, family: Hashable
    ) -> None:
        """It shares the program of another variant of its `family`, if one serves."""
        self.captured, self._guards = captured, dict(captured.guards)
        self._lender = self._borrow(family)
        if self._lender:
            self._op: Differentiable = self._lender._op
        else:
            relatives = _compiled.setdefault(family, weakref.WeakSet())
            self._habits: Habits = next((x._habits for x in relatives), Habits())
            self._op = Differentiable(Computation.of(captured.source, target), self._habits)
            relatives.add(self)
        symbols = list(map(given_symbol, range(size_count)))
        self._check = as_function(list(self._guards), symbols)
        self._compute_numbers = as_function(captured.exports.numbers, [*symbols, *captured.found])

    def _borrow(self, family: Hashable) -> Variant | None:
        ours = self.captured
        # The fewer symbols, the faster the code.
        for other in sorted(_compiled.get(family, ()), key=lambda x: len(x.captured.outline.hints)):
            theirs = other.captured
            if (
                ours.passed
                or theirs.passed
                or (ours.draws, ours.found) != (theirs.draws, theirs.found)
            ):
                continue
            guards = find_guards(theirs.outline, list(theirs.guards), ours.outline)
            if guards is not None:
                self._guards = dict.fromkeys(guards, 0) | self._guards
                return other
        return None

    @property
    def is_new_code(self) -> bool:
        return not self._lender and bool(self.captured.source.outputs)

    def find_objectors(self, sizes: Sequence[int]) -> list[int]:
        """The positions of the nodes whose guards do not hold."""
        checked = zip(self._guards.values(), self._check(*sizes), strict=True)
        return [position for position, holds in checked if not holds]

    def writes_to_shared_memory(self, tensors: Sequence[torch.Tensor]) -> bool:
        if not self.captured.written:
            return False
        if is_under_transform():
            return True
        storages = list(map(storage_of, tensors))
        return len(set(storages)) < len(storages) and any(
            storages.count(storages[position]) > 1 for position in self.captured.written
        )

    def _write(self, tensors: Sequence[torch.Tensor], new_values: Tensors, records: bool) -> None:
        written = self.captured.written.items()
        targets = [tensors[n] if is_counted else tensors[n].data for n, is_counted in written]
        if is_under_transform() or any(x.requires_grad for x in new_values):
            for target, new in zip(targets, new_values, strict=True):
                with torch.set_grad_enabled(
                    new.requires_grad or (is_under_transform() and records)
                ):
                    target.copy_(new)
        else:
            # An optimizer's step writes to hundreds.
            with torch.no_grad():
                copy_each(targets, new_values)

    def __call__(
        self, nodes: Sequence[Node], tensors: Sequence[torch.Tensor], sizes: Sequence[int]
    ) -> dict[Node, Any]:
        captured, op = self.captured, self._op
        operands = [*tensors, *(torch.tensor(sizes[n], device="cpu") for n in captured.passed)]
        if captured.draws:
            operands.append(_draw_seeds(captured.draws, op.computation.target.device))
        assembly = Assembly(captured.exports, nodes, tensors)
        # The nodes may have set a grad mode of their own.
        records = torch.is_grad_enabled()
        with torch.set_grad_enabled(captured.records):
            if captured.exports.tapped_views:
                outputs = op(*operands, take_view=assembly.take_view)
            else:
                outputs = call_transformed(op, operands) if op.computation.outputs else ()
            count = len(outputs) - len(captured.found)
            new_values = outputs[count - len(captured.written) : count]
        if new_values:
            self._write(tensors, new_values, records)
        numbers = self._compute_numbers(*sizes, *map(int, outputs[count:]))
        values = assembly.finish(outputs, numbers)
        for position in captured.switches:
            values[nodes[position]] = run_node(nodes[position], {})
        return values
