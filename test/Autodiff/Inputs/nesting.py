"""Random programs that nest control flow, calls and derivatives in each other."""

import re
from dataclasses import dataclass, field

import numpy as np
from generator import volume
from layers import Layers
from programs import NUMBERS, Program, Value, names, types


def bind(arguments, inputs):
    return ", ".join(f"{a} = {x} : {x.type}" for a, x in zip(arguments, inputs, strict=True))


def parameters(values):
    return ", ".join(f"{value}: {value.type}" for value in values)


def call_text(name, operands, results):
    return f"func.call @{name}({names(operands)}) : ({types(operands)}) -> ({types(results)})"


def floats(values):
    return [value for value in values if value.element == "f64"]


@dataclass
class Nest(Program):
    """A program with the private functions that it may call, by name."""

    functions: dict = field(default_factory=dict)

    def definitions(self):
        arguments, results = parameters(self.arguments()), types(self.body.yielded)
        text = f"func.func private @{self.name}({arguments}) -> ({results}) "
        text += self.body.text("return")
        for name, function in reversed(self.functions.items()):
            if f"@{name}(" in text:
                text = f"{function}\n{text}"
        return text


class Nesting(Layers):
    def __init__(self, seed):
        super().__init__(seed)
        self.functions = {}
        # Forward mode cannot pass through a custom rule, so a program has only one of the two.
        modes = [self.custom_vjp] if self.chance(0.15) else [self.jvp] * 2
        moves = [self.transpose, self.reshape, self.broadcast, self.cast, self.reduce, self.matmul]
        slices = [self.extract, self.insert, self.update, self.pad, self.concat, self.poke]
        users = [self.structured] * 4 + [self.window]
        control = [self.for_loop, self.for_loop, self.branch, self.while_loop, self.call]
        derivatives = [self.custom_jvp] * self.chance(0.3) * (self.jvp in modes) + [
            self.grad,
            self.vjp,
            self.checkpoint,
            *modes,
        ]
        self.steps = [self.binary] * 2
        for family in (moves, slices, users, control, derivatives):
            self.steps += family * self.pick([0, 1, 1])
        self.steps += self.random.sample(self.layer_steps(), self.pick([0, 3, 6]))

    def total(self, x):
        """A sum in which each element has a weight of its own."""
        weighted = self.apply("arith.mulf", x, self.like(x))
        return self.apply("math.asinh", self.layer("sum", [weighted], "", [self.declare(())]))

    def blend(self, x, y):
        """A value like `x` that depends on both."""
        if x.shape != y.shape:
            y = self.repeat(self.total(y), x.shape, range(x.rank))
        name = self.pick(["arith.addf", "arith.mulf"])
        return self.apply(name, x, self.apply("math.sin", self.cast(y, x.dynamic)))

    def nested(self, arguments, wanted, counters=()):
        def body():
            self.pool += reversed(arguments)
            self.grow(self.number(1, 2))
            last, yielded = self.pool[-1], []
            for x in wanted:
                alike = [v for v in arguments if (v.type, v.shape) == (x.type, x.shape)]
                y = self.pick(alike) if alike and self.chance(0.8) else self.like(x)
                if not yielded or self.chance(0.5):
                    y = self.blend(y, last)
                yielded.append(self.update(y) if self.chance(0.15) else y)
            return yielded

        outer = self.counters
        self.counters, self.depth = [*outer, *counters], self.depth + 1
        block = self.build(body)
        self.counters, self.depth = outer, self.depth - 1
        return block

    def condition(self):
        if self.chance(0.5):
            return super().condition()
        total, limit = self.total(self.pick(self.pool)), self.constant(0.123, "f64")
        x = self.add(f"tensor.extract {total}[] : {total.type}", [total], limit)
        return self.scalar(f"arith.cmpf olt, {x}, {limit} : f64", [x, limit], np.less, "i1")

    def for_loop(self, x):
        y = super().for_loop(x)
        op = self.block.ops[-1]
        if op.text.startswith("scf.for") and self.chance(0.25):
            op.text += " {nn.checkpoint}"
        return y

    def region_op(self, x, spell):
        """`spell` gives the op's head, its other operands and its further results."""
        if self.depth > 2:
            return self.binary(x)
        inputs = self.carried(x)
        arguments = [value.twin() for value in inputs]
        wanted, head, operands, derived = spell(inputs)
        body = self.nested(arguments, wanted)
        text = (
            f"{head.format(bind(arguments, inputs))} -> ({types(wanted)}) {body.text('nn.yield')}"
        )
        uses = [*inputs, *operands, *body.uses()]
        self.control(text, [*wanted, *derived], uses, None)
        results = self.block.ops[-1].results
        return results[len(wanted) if derived else 0]

    def outputs(self, inputs):
        return self.random.choices([*inputs, self.pick(self.pool)], k=self.number(1, 2))

    def grad(self, x):
        return self.region_op(x, lambda inputs: ([self.declare(())], "nn.grad ({})", [], inputs))

    def vjp(self, x):
        def spell(inputs):
            seeds = [self.like(y) for y in self.outputs(inputs)]
            return seeds, f"nn.vjp ({{}}) cotangents({names(seeds)})", seeds, inputs

        return self.region_op(x, spell)

    def jvp(self, x):
        def spell(inputs):
            wanted, seeds = self.outputs(inputs), [self.like(value) for value in inputs]
            return wanted, f"nn.jvp ({{}}) tangents({names(seeds)})", seeds, wanted

        return self.region_op(x, spell)

    def checkpoint(self, x):
        return self.region_op(
            x, lambda inputs: (self.outputs(inputs), "nn.checkpoint ({})", [], [])
        )

    def function(self, x):
        """Defines one. What its body would capture, it takes as arguments of the same names."""
        first = next(NUMBERS)
        body = self.nested([], self.outputs([x]))
        arguments = [
            value
            for value in dict.fromkeys(body.uses())
            if value in self.inputs or int(re.sub(r"\D", "", value.name)) < first
        ]
        name = f"f{first}"
        self.functions[name] = (
            f"func.func private @{name}({parameters(arguments)}) -> ({types(body.yielded)}) "
            + body.text("return")
        )
        return name, arguments, body.yielded

    def call(self, x):
        if self.depth > 2:
            return self.binary(x)
        name, operands, wanted = self.function(x)
        y = self.control(call_text(name, operands, wanted), wanted, operands, None)
        if self.chance(0.5):
            return y
        # Again, with other arguments active.
        operands = [
            self.like(v) if v in floats(operands) and not v.is_scalar else v for v in operands
        ]
        return self.blend(
            y, self.control(call_text(name, operands, wanted), wanted, operands, None)
        )

    def custom_vjp(self, x):
        return self.custom_rule(x, "vjp", "backward", "cotangents")

    def custom_jvp(self, x):
        return self.custom_rule(x, "jvp", "tangent", "tangents")

    def custom_rule(self, x, mode, keyword, clause):
        """The rule is the true derivative, so that differences can judge it."""
        if self.depth > 2:
            return self.binary(x)
        name, operands, wanted = self.function(x)
        inputs = floats(operands)
        if not inputs:
            return self.binary(x)

        def twins(values):
            return [value.twin() for value in values]

        def calling(sources):
            bound, results = dict(zip(inputs, twins(inputs), strict=True)), twins(wanted)
            call = call_text(name, [bound.get(v, v) for v in operands], wanted)
            return bind(bound.values(), sources), (
                f"-> ({types(wanted)}) {{\n  {names(results)} = {call}\n"
                f"  nn.yield {names(results)} : {types(wanted)}\n}}"
            )

        seeded, derived = (wanted, inputs) if mode == "vjp" else (inputs, wanted)
        saved, seeds, derivatives = twins(inputs), twins(seeded), twins(derived)
        text = "nn.custom_{} ({}) {}".format(mode, *calling(inputs))
        bindings, body = calling(saved)
        text += (
            f" {keyword} ({parameters([*saved, *twins(wanted), *seeds])}) {{\n"
            f"  {names([*twins(wanted), *derivatives])} = "
            f"nn.{mode} ({bindings}) {clause}({names(seeds)}) {body}\n"
            f"  nn.yield {names(derivatives)} : {types(derived)}\n}}"
        )
        return self.control(text, wanted, operands, None)

    def start(self, x):
        self.grow(self.number(2, 5))

    def nest(self, name):
        shape = self.some_shape()
        x = Value(self.draw(shape, "f64"), "f64", self.axes(len(shape), self.dynamism))
        self.inputs.append(x)
        self.pool.append(x)
        self.start(x)
        used = set(self.block.uses())
        results = [v for v in self.pool[:-1] if v not in used and v not in self.inputs]
        results = [v for v in results if volume(*v.shape) <= self.max_elements]
        body = self.block.yielding([self.pool[-1], *results[:2]])
        return Nest(name, self.inputs, body, functions=self.functions)
