"""A captured run as a pure dataflow graph, with derivatives and maps still as single steps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy
from torch.fx import Node

from .layouts import Layout
from .summaries import Summary


@dataclass(eq=False, slots=True)
class Term:
    """A tensor's value at one time, or a number that depends on data if it has no layout."""

    layout: Layout | None
    step: Step | None = None


@dataclass(eq=False)
class Step:
    # None stands for an operand that is not read.
    operands: Sequence[Term | None]
    results: list[Term] = field(default_factory=list, kw_only=True)
    node: Node | None = field(default=None, kw_only=True)
    # The maps and backward rules whose parameters it depends on, as bits. It runs only in those.
    lanes: int = field(default=0, kw_only=True)
    # The bit of a level of forward mode at which its results have no tangents.
    hides: int = field(default=0, kw_only=True)
    position: int = field(default=0, kw_only=True)

    @property
    def inputs(self) -> Iterable[Term]:
        return filter(None, self.operands)

    @property
    def has_effects(self) -> bool:
        return False


@dataclass(eq=False)
class Call(Step):
    """Its operands are the summary's, then its symbols, then lane numbers to mix into its seeds."""

    summary: Summary
    first_draw: int

    @property
    def has_effects(self) -> bool:
        return self.summary.has_effects


@dataclass(eq=False)
class Alias(Step):
    """The same value, by which a derivative may be taken apart from the original's other uses."""


@dataclass(eq=False)
class Stop(Step):
    """The same value, with a derivative of zero."""


@dataclass(eq=False)
class Check(Step):
    """Fails the call unless a condition holds of the symbols, which are its operands."""

    condition: Any
    symbols: Sequence[sympy.Symbol]

    @property
    def has_effects(self) -> bool:
        return True


@dataclass(eq=False)
class Derivative(Step):
    """Its operands are `outputs`, `primals` and `seeds`.

    It gives a cotangent for each primal, or in forward mode a tangent for each output.
    """

    outputs: Sequence[Term]
    primals: Sequence[Term]
    seeds: Sequence[Term]

    @property
    def is_forward(self) -> bool:
        return bool(self.hides)


@dataclass(eq=False)
class Parameter(Step):
    """Its results are the arguments of a region, whose bit is among its `lanes`."""


@dataclass(eq=False)
class Custom(Step):
    """Gives `values`, with `gradients` for the `primals`, which are None for zeros.

    The gradients come from `parameters`: the primals, the results, and their cotangents.
    """

    primals: Sequence[Term]
    values: Sequence[Term]
    parameters: Sequence[Term]
    gradients: Sequence[Term | None]
    bit: int


@dataclass(eq=False)
class Lane(Parameter):
    """One slice of its operand along `axis`."""

    axis: int


@dataclass(eq=False)
class Stack(Step):
    """Its operands, for all the lanes of the map with this `bit`. The last are the `mapped`."""

    outputs: list[Term]
    axes: list[int]
    mapped: Sequence[Lane]
    bit: int


def steps_behind(
    terms: Iterable[Term], steps: Iterable[Step] = (), start: int = 0, within: int = 0
) -> list[Step]:
    """In order: `steps`, and those that they and `terms` depend on.

    The search ends before position `start`, and outside the region whose bit is `within`.
    """
    found = {*steps, *(x.step for x in terms if x.step)}
    pending = list(found)
    while pending:
        for term in pending.pop().inputs:
            step = term.step
            if step and step not in found and step.position >= start and not within & ~step.lanes:
                found.add(step)
                pending.append(step)
    return sorted(found, key=lambda step: step.position)


def steps_between(derivative: Derivative) -> list[Step]:
    """Those through which its outputs have a derivative by its primals."""
    start = min(x.step.position if x.step else 0 for x in derivative.primals)
    varying, between = set(derivative.primals), []
    for step in steps_behind(derivative.outputs, start=start):
        results = [x for x in step.results if x.layout and x.layout.is_inexact]
        is_constant = isinstance(step, Stop) or step.hides & derivative.hides
        if results and not is_constant and not varying.isdisjoint(step.inputs):
            varying.update(results)
            between.append(step)
    return between


def terms_read_by(derivative: Derivative) -> set[Term]:
    """Those among the terms that it covers on whose values it depends.

    These leave out a term from which the outputs follow by linear steps alone, such as an energy.
    """
    between, read = steps_between(derivative), set[Term]()
    for step in reversed(between):
        if isinstance(step, Call):
            read.update(filter(None, (step.operands[n] for n in step.summary.saved)))
            is_curved = step.summary.saves_result
        else:
            is_curved = isinstance(step, Custom)
        if isinstance(step, Derivative):
            read.update(terms_read_by(step), step.seeds)
        elif is_curved or not read.isdisjoint(step.results):
            read.update(step.inputs)
    return read.intersection(x for step in between for x in step.results)
