"""Turns a whole graph of Dynamo's into a program that needs no PyTorch: no cuts, and no guards.

The weights become constants, and what the trace has assumed of the sizes becomes checks.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
import torch
from torch.fx import Node

from ..._arrays import as_numpy
from ..._tracing import ir, sizes
from ..._tracing.constants import lift
from ..._tracing.entry import Entry
from ..._transforms.signatures import Input, declare_inputs
from ...errors import Location
from .._errors import UnsupportedError, innermost_in, location_of, refusal
from .._internals.symbols import assumptions_of, symbol_of
from .._nodes import example_of, tensors_in
from .._runtime.targets import device_of
from .emission import Emission, as_array
from .runs import HIDDEN_WRITE, find_refusals, follow
from .signatures import Signer, Size
from .steps import Call, steps_behind
from .symbols import Bindings
from .tensors import Origin
from .walk import Walk

# The position of an argument, and one of its axes.
_Axis = tuple[int, int]


@dataclass
class _Assumption:
    """A condition on extents, each of which has the symbol that `_symbol_for` gives."""

    condition: Any
    location: Location | None


def _symbol_for(axis: _Axis) -> sympy.Symbol:
    return sympy.Symbol("a{}_{}".format(*axis), integer=True)


class Standalone:
    def __init__(
        self,
        nodes: Sequence[Node],
        operands: Mapping[Node, Any],
        arguments: Sequence[tuple[torch.Tensor, Input]],
        results: Sequence[Node],
    ) -> None:
        """Every tensor among the `operands` that is not an argument is a weight."""
        self._inputs = [x for _, x in arguments]
        self._tensors = [*{id(x): x for x in tensors_in([*operands.values()])}.values()]
        self._positions = {id(x): n for n, (x, _) in enumerate(arguments)}
        self._dynamic = [
            (position, axis)
            for position, x in enumerate(self._inputs)
            for axis, extent in enumerate(x.shape)
            if not isinstance(extent, int)
        ]
        self._assumptions = list(self._dynamos_assumptions(operands))
        self._refuse_fixed_extents()

        origins = [Origin.LEAF if x.requires_grad else Origin.CONSTANT for x in self._tensors]
        signer = Signer(list(operands))
        signature, numbers = signer.sign(list(operands.values()), origins, (False, False))
        walk, cuts = follow(nodes, operands, signature, numbers, device_of(self._tensors))
        if walk.failure:
            raise refusal(*walk.failure)
        for position, reason in cuts.eager.items():
            raise refusal(nodes[position], reason)
        self._trace = trace = walk.trace
        # Where each of the trace's symbols can be read.
        self._axes = {
            extent.expression: (self._positions[id(tensor)], axis)
            for tensor, form in zip(self._tensors, signature.tensors, strict=True)
            for axis, extent in enumerate(form.shape)
            if isinstance(extent, Size) and id(tensor) in self._positions
        }
        renamed = {symbol: _symbol_for(axis) for symbol, axis in self._axes.items()}
        for guard, node in trace.guards.items():
            self._assumptions.append(
                _Assumption(guard.xreplace(renamed), node and location_of(node))
            )
        self._refuse_fixed_extents()

        self._results = [trace.read(walk.values[node]).term for node in results]
        self._steps = steps_behind(self._results, [x for x in trace.steps if x.has_effects])
        self._read = {*self._results, *(term for step in self._steps for term in step.inputs)}
        for node, reason in self._find_refusals(walk):
            raise refusal(node, reason)

    def _dynamos_assumptions(self, operands: Mapping[Node, Any]) -> Iterator[_Assumption]:
        """They come from Python's branches on sizes, too."""
        examples = {self._positions.get(id(x)): example_of(node) for node, x in operands.items()}
        extents = {axis: examples[axis[0]].shape[axis[1]] for axis in self._dynamic}
        renamed = {symbol_of(x): _symbol_for(axis) for axis, x in extents.items()}
        for condition, stack in assumptions_of(extents.values()):
            yield _Assumption(condition.xreplace(renamed), innermost_in(stack))

    def _describe(self, axis: _Axis) -> str:
        x = self._inputs[axis[0]]
        return str(x.shape[axis[1]] or f"{x.name}.shape[{axis[1]}]")

    def _refuse_fixed_extents(self) -> None:
        for each in self._assumptions:
            for axis in self._dynamic if isinstance(each.condition, sympy.Eq) else ():
                if each.condition.free_symbols == {_symbol_for(axis)} and all(
                    side.is_polynomial() and not side.atoms(sympy.Function)
                    for side in each.condition.args
                ):
                    raise UnsupportedError(
                        f"axis {axis[1]} of {self._inputs[axis[0]].name} cannot be dynamic: "
                        "this line works only for the example's extent",
                        each.location,
                    )

    def _find_refusals(self, walk: Walk) -> Iterator[tuple[Node, str]]:
        for tensor, captured in zip(self._tensors, self._trace.inputs, strict=True):
            if id(tensor) in self._positions:
                reason = "it writes to an argument, which a library only reads; clone that first"
            else:
                reason = (
                    "it changes a weight or a buffer, which a library cannot; call eval() first"
                )
            yield from ((node, reason) for node in captured.storage.writers)
        yield from (
            (node, HIDDEN_WRITE) for node in walk.nodes if node in self._trace.hidden_writers
        )
        for step in self._steps:
            if isinstance(step, Call) and step.node and step.summary.draws:
                yield step.node, "it draws random numbers; call eval() first, or pass them in"
        yield from find_refusals(self._steps, self._read)

    def write(self) -> Entry:
        with ir.tracing(ir.Trace(runs_user_code=False)):
            arrays = declare_inputs(self._inputs)
            extents = {axis: arrays[axis[0]]._sizes[axis[1]] for axis in self._dynamic}
            self._check_assumptions(extents)
            values = {
                term: sizes.index_value(extents[self._axes[symbol]])
                for symbol, term in self._trace.symbols.items()
                if term in self._read and not term.step
            }
            for tensor, term in zip(self._tensors, self._trace.input_terms, strict=True):
                if id(tensor) in self._positions:
                    values[term] = arrays[self._positions[id(tensor)]]._value()
                elif term in self._read:
                    weight = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous()
                    values[term] = lift(as_numpy(weight))._value()
            Emission(self._steps, None, ()).run(values)
            results = [as_array(values[x], x) for x in self._results]
            return Entry.close([x._value() for x in arrays], results)

    def _check_assumptions(self, extents: Mapping[_Axis, sizes.Size]) -> None:
        bindings = Bindings((_symbol_for(axis), size) for axis, size in extents.items())
        names = {_symbol_for(axis): sympy.Symbol(self._describe(axis)) for axis in extents}
        first = {x.condition: x.location for x in reversed(self._assumptions)}
        for condition, location in reversed(first.items()):
            if condition is sympy.true:
                continue
            with sympy.evaluate(False):
                text = str(condition.xreplace(names)).replace("{", "(").replace("}", ")")
            with ir.located(location):
                bindings.require(condition, f"the function was exported for sizes with {text}")
