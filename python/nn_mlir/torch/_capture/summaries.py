"""All that one PyTorch call does, found once for each kind of operands.

A model repeats few kinds of call many times, and a summary is far quicker to apply than to find.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import sympy
import torch

from ..._tracing.fragments import Fragment
from .._errors import UnsupportedError
from .._internals import (
    DATA_DEPENDENT_ERRORS,
    FunctionalTensor,
    TreeSpec,
    base_of,
    function_of,
    mutation_count,
    storage_of,
    tree_flatten,
    unwrap,
    version_of,
)
from .._internals.symbols import SYMBOLIC, GuardOnDataDependentSymNode, SymbolicSizes
from .layouts import Layout
from .recording import functionalized, recording
from .symbols import Hints, substitute
from .translation import NeedsStaticSizes, Translation

# A function, or the name of a method.
Target: TypeAlias = Callable[..., Any] | str
# Gives a call's arguments from stand-ins for its tensors, and a function that converts a number.
Binder: TypeAlias = Callable[[Sequence[Any], Callable[[Any], Any]], tuple[Any, Any]]


class NeedsKnownSizes(Exception):  # noqa: N818
    """What a call does depends on a size that depends on data."""


class Made(NamedTuple):
    """A tensor that a call gives, or the new value of an operand that it writes to."""

    layout: Layout
    # Its position among the fragment's results.
    position: int
    # The operands that its gradient flows to, or None if it requires none.
    reach: frozenset[int] | None
    # The operand whose memory it shares, and whether autograd knows that.
    view_of: int | None = None
    is_known_view: bool = False


class Same(NamedTuple):
    """A result that is the operand at this position."""

    position: int


@dataclass
class Summary:
    # It holds where all of these do.
    guards: list[Any] = field(default_factory=list)
    # If there are any, the call needs some symbols fixed, and nothing else is known.
    replacements: dict[sympy.Symbol, Any] = field(default_factory=dict)
    # Why nothing is known, if so.
    failure: UnsupportedError | NeedsKnownSizes | None = None
    # Each a `Made`, a `Same`, or a Python value. There is no structure if it gives one tensor.
    leaves: list[Any] = field(default_factory=list)
    structure: TreeSpec | None = None
    # By operand, with whether eager counts the write as a new version.
    writes: dict[int, tuple[Made, bool]] = field(default_factory=dict)
    # The operands that eager saves for its backward pass, and that it might change unseen.
    saved: frozenset[int] = frozenset()
    statistics: frozenset[int] = frozenset()
    # Whether it saves a tensor that it has computed.
    saves_result: bool = False

    # It takes the operands, an index for each symbol, and a seed for each draw. It gives the
    # `Made` tensors, and then an index for each new symbol, which depends on data.
    fragment: Fragment | None = None
    # Why there is no fragment, which matters only if a result is needed.
    refusal: str = ""
    # The positions of the results for which it gives mere zeros.
    missing: frozenset[int] = frozenset()
    operand_count: int = 0
    symbols: Sequence[sympy.Symbol] = ()
    new_symbols: Sequence[sympy.Symbol] = ()
    draws: int = 0
    has_effects: bool = False


def apply(target: Target, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if isinstance(target, str):
        return getattr(args[0], target)(*args[1:], **kwargs)
    return target(*args, **kwargs)


class _Source(torch.autograd.Function):
    """Makes an operand require a gradient without being a leaf, which could not change in place."""

    @staticmethod
    def forward(ctx: Any, tensor: torch.Tensor, anchor: torch.Tensor) -> torch.Tensor:
        ctx.mark_dirty(tensor)
        return tensor


def _is_users(function: Any) -> bool:
    if isinstance(function, torch.autograd.function.BackwardCFunction):
        return not hasattr(function_of(function), "is_inlined_by_nn_mlir")
    return "CppNode" in function.name()


class _Experiment:
    """A call on stand-ins for its operands."""

    def __init__(self, sizes: SymbolicSizes, layouts: Sequence[Layout]) -> None:
        self._sizes, self._layouts = sizes, layouts
        self.fakes = [
            torch.empty_strided(
                *(list(map(sizes.to_torch, each)) for each in (x.shape, x.strides)),
                dtype=x.dtype,
                device=x.device,
            )
            for x in layouts
        ]
        # The tensors for the fragment to give, with whether autograd takes each for a constant.
        self.results: list[tuple[torch.Tensor, bool]] = []
        self.numbers: list[Any] = []

    def run(self, target: Target, bind: Binder, active: Sequence[bool], saved: set[int]) -> Summary:
        self._is_active = any(active)
        self._operands = operands = list(map(FunctionalTensor.to_functional, self.fakes))
        anchor = torch.empty((), requires_grad=True, device="cpu")
        # For each node of the autograd graph, the operands that it leads to.
        self._reach: dict[Any, frozenset[int]] = {None: frozenset()}
        for position, tensor in enumerate(operands):
            if active[position]:
                self._reach[_Source.apply(tensor, anchor).grad_fn] = frozenset([position])
        before = [(mutation_count(x), version_of(x), x.grad_fn) for x in operands]
        layouts = list(map(self._layout_of, operands))

        value = apply(target, *bind(operands, self._sizes.to_torch))
        summary = Summary(operand_count=len(operands))
        for position, (tensor, (count, version, history)) in enumerate(
            zip(operands, before, strict=True)
        ):
            if self._layout_of(tensor).shape != layouts[position].replace(self._fixed()).shape:
                raise UnsupportedError("it resizes a tensor")
            if mutation_count(tensor) == count:
                continue
            if self._layouts[position].is_expanded:
                raise UnsupportedError("it writes to an expanded tensor")
            if history is not None and tensor.grad_fn is history:
                raise UnsupportedError("it changes a tensor behind autograd's back")
            summary.writes[position] = self._made(tensor), version_of(tensor) != version
        leaves, summary.structure = (
            ([value], None) if torch.is_tensor(value) else tree_flatten(value)
        )
        summary.leaves = list(map(self._describe, leaves))
        summary.saved = frozenset(n for n, x in enumerate(operands) if storage_of(x) in saved)
        summary.saves_result = bool(saved.difference(map(storage_of, operands)))
        return summary

    def _fixed(self) -> dict[Any, Any]:
        return self._sizes.replacements()

    def _layout_of(self, tensor: torch.Tensor) -> Layout:
        shape, strides = (
            tuple(map(self._sizes.from_torch, each)) for each in (tensor.shape, tensor.stride())
        )
        return Layout(shape, strides, tensor.dtype, tensor.device)

    def _describe(self, leaf: Any) -> Any:
        if isinstance(leaf, SYMBOLIC):
            self.numbers.append(self._sizes.from_torch(leaf))
            return self.numbers[-1]
        if not torch.is_tensor(leaf):
            return leaf
        if not isinstance(leaf, FunctionalTensor) or leaf.layout != torch.strided:
            raise UnsupportedError("it gives a tensor that is not a plain one")
        for position, operand in enumerate(self._operands):
            if leaf is operand:
                return Same(position)
        for position, operand in enumerate(self._operands):
            if storage_of(leaf) == storage_of(operand):
                is_known = base_of(leaf) is operand
                return self._made(leaf)._replace(view_of=position, is_known_view=is_known)
        return self._made(leaf)

    def _made(self, tensor: torch.Tensor) -> Made:
        reach = self._find_reach(tensor.grad_fn) if tensor.requires_grad else None
        self.results.append((unwrap(tensor), self._is_active and reach is None))
        return Made(self._layout_of(tensor), len(self.results) - 1, reach)

    def _find_reach(self, start: Any) -> frozenset[int]:
        pending = [start]
        while pending:
            function = pending[-1]
            if function in self._reach:
                pending.pop()
                continue
            if _is_users(function):
                raise UnsupportedError(f"it has a backward of its own, {function.name()}")
            edges = [edge for edge, _ in function.next_functions]
            if unknown := [edge for edge in edges if edge not in self._reach]:
                pending += unknown
                continue
            reaches = map(self._reach.__getitem__, edges)
            self._reach[function] = functools.reduce(operator.or_, reaches, frozenset())
        return self._reach[start]


def _fixing(summary: Summary, replacements: dict[sympy.Symbol, Any]) -> Summary:
    equalities = [sympy.Eq(*pair) for pair in replacements.items()]
    return Summary([*summary.guards, *equalities], replacements)


def _summarize(
    target: Target, bind: Binder, layouts: Sequence[Layout], active: Sequence[bool], hints: Hints
) -> Summary:
    sizes, saved = SymbolicSizes(hints), set[int]()
    records = any(active) or torch.is_grad_enabled()
    try:
        with recording(sizes.environment, records, lambda x: saved.add(storage_of(x))) as recorder:
            experiment = _Experiment(sizes, layouts)
            recorder.ops.clear()
            with functionalized():
                summary = experiment.run(target, bind, active, saved)
    except (GuardOnDataDependentSymNode, *DATA_DEPENDENT_ERRORS) as error:
        if None in hints.values():
            raise NeedsKnownSizes from None
        cause = f"{error.func}: " if hasattr(error, "func") else ""
        raise UnsupportedError(f"{cause}it gives a data-dependent size or number") from None
    except UnsupportedError:
        raise
    except Exception as error:
        if hints:
            raise NeedsStaticSizes from None
        # If this is the model's own mistake, eager reports it.
        raise UnsupportedError(f"tracing it raised {error!r:.200}") from error
    summary.guards = sizes.guards()
    if replacements := sizes.replacements():
        return _fixing(summary, replacements)

    translation = Translation(recorder.ops, sizes, experiment.results, experiment.numbers)
    summary.symbols, summary.new_symbols = list(hints), translation.new_symbols
    summary.draws, summary.has_effects = translation.draws, translation.has_effects
    summary.statistics = translation.find_statistics(experiment.fakes)
    try:
        summary.fragment = translation.write(experiment.fakes, layouts, hints)
    except UnsupportedError as error:
        summary.refusal = error.message
    summary.missing = frozenset(translation.missing)
    return summary


def summarize(
    target: Target, bind: Binder, layouts: Sequence[Layout], active: Sequence[bool], hints: Hints
) -> Summary:
    """The `active` operands require gradients. `hints` has the symbols of all the arguments."""
    try:
        return _summarize(target, bind, layouts, active, hints)
    except (UnsupportedError, NeedsKnownSizes) as error:
        return Summary(failure=error.with_traceback(None))
    except NeedsStaticSizes:
        if None in hints.values():
            return Summary(failure=NeedsKnownSizes())

    def with_fixed(fixed: dict[Any, Any]) -> Summary:
        def bind_fixed(operands: Sequence[Any], convert: Callable[[Any], Any]) -> Any:
            return bind(operands, lambda number: convert(substitute(number, fixed)))

        rest = {symbol: hint for symbol, hint in hints.items() if symbol not in fixed}
        return summarize(target, bind_fixed, [x.replace(fixed) for x in layouts], active, rest)

    # Mostly only a filter must be static, or else an image's extents. A batch seldom must.
    shape = layouts[0].shape if layouts else ()
    choices = (
        {x: hints[x] for x in hints if x not in kept}
        for kept in (shape[:1] + shape[2:], shape[:1], ())
    )
    fixed = next(filter(None, choices))
    static = with_fixed(fixed)
    # An op that cannot be compiled at all is no reason to fix a size.
    if static.failure or static.refusal:
        return Summary(failure=static.failure or UnsupportedError(static.refusal))
    return _fixing(Summary(), fixed | static.replacements)
