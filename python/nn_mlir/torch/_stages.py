"""A computation as a forward part that returns residuals and a backward part that takes them."""

from ..program import Program
from ._calls import Argument, Call, Entry, Tensors
from ._computation import Computation, Positions, trace


class Stages:
    """For cotangents of exactly the `given` outputs, and gradients of any `wanted` inputs."""

    def __init__(self, computation: Computation, given: Positions, wanted: Positions) -> None:
        self.given, self.wanted = given, wanted
        self._target, self._inputs = computation.target, computation.inputs
        inputs, outputs = computation.inputs, computation.outputs
        cotangents = [outputs[n] for n in given]
        # The joint function takes the inputs, the cotangents, and then its large constants.
        text, constants = trace(
            computation.joint(given, wanted),
            [*inputs, *cotangents],
            [*outputs, *(inputs[n] for n in wanted)],
        )
        self._parts = parts = Program(text, "<torch>").split(
            late_arguments=range(len(inputs), len(inputs) + len(given)),
            late_results=range(len(outputs), len(outputs) + len(wanted)),
        )
        # The inputs that `backward` reads.
        self.kept: Positions = tuple(n for n in parts.kept_arguments if n < len(inputs))
        arguments: list[Argument] = [*inputs, *cotangents, *constants]
        self._late_arguments = [*(arguments[n] for n in parts.kept_arguments), *cotangents]
        early = Entry(parts.program, parts.early, [*inputs, *constants], outputs)
        self._forward = self._target.compile(early)
        self._backwards: dict[Positions, Call] = {}

    def forward(self, inputs: Tensors) -> tuple[Tensors, Tensors]:
        """Returns the outputs and the residuals, none of which shares memory with another."""
        return self._forward(inputs, ())

    def backward(
        self, kept: Tensors, residuals: Tensors, cotangents: Tensors, wanted: Positions
    ) -> Tensors:
        """Returns the gradients of `wanted`, some of `self.wanted`. It may be called again."""
        if wanted not in self._backwards:
            late = Entry(
                self._parts.program,
                self._parts.late,
                self._late_arguments,
                [self._inputs[n] for n in wanted],
                [self.wanted.index(n) for n in wanted],
            )
            self._backwards[wanted] = self._target.compile(late)
        gradients, _ = self._backwards[wanted]([*kept, *cotangents], residuals)
        return gradients
