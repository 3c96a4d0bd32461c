"""Writes steps as MLIR. A derivative or a map repeats the steps that it covers in its region."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import TypeAlias

import nn_mlir as nn

from ..._tracing import dtypes, ir, sizes
from ..._tracing.array import Array
from .._errors import location_of
from .._runtime.tensors import numpy_dtype
from .steps import (
    Alias,
    Call,
    Check,
    Custom,
    Derivative,
    Parameter,
    Stack,
    Step,
    Stop,
    Term,
    steps_behind,
    steps_between,
)
from .symbols import Bindings

_Values: TypeAlias = dict[Term, ir.Value]

# Odd, so that each lane of a map gets another seed.
_SEED_STRIDE = 0x2545F4914F6CDD1D


def _type_of(term: Term) -> str:
    return term.layout.mlir_type if term.layout else "index"


def as_array(value: ir.Value, term: Term) -> Array:
    assert term.layout
    shape = tuple(
        extent if isinstance(extent, int) else sizes.extent_of(value, axis)
        for axis, extent in enumerate(term.layout.shape)
    )
    return Array(value, shape, numpy_dtype(term.layout.dtype), False)


class Emission:
    def __init__(self, steps: Sequence[Step], seeds: Array | None, taps: Container[Term]) -> None:
        """A tap keeps a value of its own, so that a pullback can find its gradient."""
        self._steps, self._seeds, self._taps = steps, seeds, taps
        self._checks = [x for x in steps if x.lanes and x.has_effects]
        self._tapped: list[ir.Value] = []

    def run(self, values: _Values) -> None:
        """Takes the values of the inputs, and adds all the others."""
        for step in self._steps:
            self._write([step], values, 0)
            for term in step.results if not step.lanes else ():
                if term in self._taps:
                    operands = [values[term], *self._tapped[-1:]]
                    values[term] = ir.emit_one("nn.barrier", operands, values[term].type)
                    self._tapped.append(values[term])

    def _write(self, steps: Iterable[Step], values: _Values, lanes: int) -> None:
        """Leaves out the steps that belong in a map other than the open ones, which are `lanes`."""
        trace = ir.current_trace()
        for step in steps:
            if not step.lanes & ~lanes and not isinstance(step, Parameter):
                outer, trace.location = trace.location, step.node and location_of(step.node)
                values.update(zip(step.results, self._evaluate(step, values, lanes), strict=True))
                trace.location = outer

    def _evaluate(self, step: Step, values: _Values, lanes: int) -> Sequence[ir.Value]:
        if isinstance(step, Derivative):
            return self._differentiate(step, values, lanes)
        if isinstance(step, Stack):
            return self._map(step, values, lanes)
        if isinstance(step, Custom):
            return self._customize(step, values, lanes)
        if isinstance(step, Call):
            return self._call(step, [values[x] if x else None for x in step.operands])
        operands = [values[x] for x in step.inputs]
        if isinstance(step, Check):
            bindings = Bindings(zip(step.symbols, map(sizes.of_index, operands), strict=True))
            bindings.require(step.condition)
            return []
        if isinstance(step, Stop):
            return [ir.emit_one("nn.stop_gradient", operands, operands[0].type)]
        assert isinstance(step, Alias)
        return operands

    def _call(self, step: Call, operands: list[ir.Value | None]) -> list[ir.Value]:
        summary = step.summary
        assert summary.fragment
        count = summary.operand_count + len(summary.symbols)
        seeds = []
        for draw in range(step.first_draw, step.first_draw + summary.draws):
            assert self._seeds is not None
            seed = self._seeds[draw]
            for lane in operands[count:]:
                seed = (seed + Array(lane, (), dtypes.INT64, False)) * _SEED_STRIDE
            seeds.append(seed._value())
        return summary.fragment.write([*operands[:count], *seeds])

    def _differentiate(self, step: Derivative, values: _Values, lanes: int) -> list[ir.Value]:
        between = steps_between(step)
        # A primal that comes from another must pass its gradient on, so it only gets a nudge.
        # Adding -0 folds away, so that what follows is shared with the forward pass.
        nudged = {x for each in between for x in each.results}.intersection(step.primals)
        primals = [
            nn.full_like(as_array(values[x], x), -0.0)._value() if x in nudged else values[x]
            for x in step.primals
        ]
        with ir.inside(ir.new_block()) as body:
            bound = {x: ir.new_parameter(_type_of(x)) for x in step.primals}
            own = values | bound
            for each in between:
                self._write([each], own, lanes)
                for term in bound.keys() & each.results:
                    own[term] = ir.emit_one(
                        "arith.addf", [own[term], bound[term]], bound[term].type
                    )
        region = ir.close(body, list(bound.values()), "nn.yield", [own[x] for x in step.outputs])
        seeds = [values[x] for x in step.seeds]
        types = list(map(_type_of, (*step.outputs, *step.results)))
        name, operands = (
            ("nn.jvp", primals + seeds) if step.is_forward else ("nn.vjp", [primals, seeds])
        )
        return ir.emit(name, operands, types, regions=[region])[len(step.outputs) :]

    def _customize(self, step: Custom, values: _Values, lanes: int) -> list[ir.Value]:
        with ir.inside(ir.new_block()) as body:
            unused = [ir.new_parameter(_type_of(x)) for x in step.primals]
        forward = ir.close(body, unused, "nn.yield", [values[x] for x in step.values])
        with ir.inside(ir.new_block()) as rule:
            bound = {x: ir.new_parameter(_type_of(x)) for x in step.parameters}
            own = values | bound
            self._write(
                self._inside(step, step.bit, filter(None, step.gradients)), own, lanes | step.bit
            )
            gradients = [
                own[gradient] if gradient else nn.zeros_like(as_array(bound[x], x))._value()
                for gradient, x in zip(step.gradients, step.parameters, strict=False)
            ]
        regions = [forward, ir.close(rule, list(bound.values()), "nn.yield", gradients)]
        types = list(map(_type_of, step.results))
        return ir.emit("nn.custom_vjp", [values[x] for x in step.primals], types, regions=regions)

    def _inside(self, step: Step, bit: int, yielded: Iterable[Term]) -> dict[Step, None]:
        """The steps of the region with this `bit`, in order."""
        checks = [x for x in self._checks if x.lanes & bit and x.position < step.position]
        behind = steps_behind(yielded, checks, within=bit)
        return dict.fromkeys(x for x in behind if x.lanes & bit)

    def _map(self, step: Stack, values: _Values, lanes: int) -> list[ir.Value]:
        inner = self._inside(step, step.bit, step.outputs)
        mapped = [x for x in step.mapped if x in inner] or step.mapped[:1]
        with ir.inside(ir.new_block()) as body:
            bound = {x.results[0]: ir.new_parameter(_type_of(x.results[0])) for x in mapped}
            own = values | bound
            self._write(inner, own, lanes | step.bit)
        region = ir.close(body, list(bound.values()), "nn.yield", [own[x] for x in step.outputs])
        return ir.emit(
            "nn.vmap",
            [values[term] for x in mapped for term in x.inputs],
            list(map(_type_of, step.results)),
            regions=[region],
            attributes={"in_axes": [x.axis for x in mapped], "out_axes": step.axes},
        )
