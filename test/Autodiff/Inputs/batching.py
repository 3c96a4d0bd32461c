"""Random programs with `nn.vmap`. Each is also written with a loop in its place."""

import re
from dataclasses import replace

import numpy as np
from generator import volume
from nesting import Nesting, bind, call_text, floats
from programs import Value, names, types


def either(batched, looped):
    return f"«{batched}¦{looped}»"


def spelled(text, with_loops):
    return re.sub(r"«(.*?)¦(.*?)»", r"\2" if with_loops else r"\1", text, flags=re.DOTALL)


def inserted(items, axis, item):
    return (*items[:axis], item, *items[axis:])


def stacked(lane, axis, count, is_dynamic):
    dynamic = {a + (a >= axis) for a in lane.dynamic} | ({axis} if is_dynamic else set())
    return Value(np.zeros(inserted(lane.shape, axis, count)), lane.element, frozenset(dynamic))


def slice_text(whole, axis, lane, template):
    """Fills in where a lane of `whole` is, after the lines that give its sizes."""
    lines, sizes = [], [str(n) for n in whole.shape]
    for a in sorted(whole.dynamic - {axis}):
        at, size = whole.twin(), whole.twin()
        lines += [
            f"{at} = arith.constant {a} : index",
            f"{size} = tensor.dim {whole}, {at} : {whole.type}",
        ]
        sizes[a] = size.name
    sizes[axis] = "1"
    offsets = inserted(["0"] * (whole.rank - 1), axis, lane.name)
    where = f"[{', '.join(offsets)}] [{', '.join(sizes)}] {[1] * whole.rank}"
    return [*lines, template.format(where=where, sizes=", ".join(n for n in sizes if n[0] == "%"))]


def is_empty(x):
    """Upstream rejects any slice of a tensor whose type says so."""
    return any(n == 0 and axis not in x.dynamic for axis, n in enumerate(x.shape))


class Batching(Nesting):
    def __init__(self, seed):
        super().__init__(seed)
        # Integers from 0 to 4 that differ by lane.
        self.lane_numbers = []
        self.steps += [self.vmap] * self.pick([0, 1, 2])
        if self.jvp in self.steps:
            self.steps.append(self.sum_over_directions)

    def trip_count(self):
        if self.lane_numbers and self.chance(0.6):
            return self.pick(self.lane_numbers)
        return super().trip_count()

    def lane_count(self, beside):
        count = self.pick([1, 2, 2, 3, 3, 5] + [0] * (0 in self.extents))
        return count if count * beside <= 2 * self.max_elements else 1

    def map_lanes(self, inputs, axes, count, fill):
        """`fill(lanes, number)` gives the body. The results get their lanes on random axes."""
        is_dynamic = all(axis in x.dynamic for x, axis in zip(inputs, axes, strict=True))
        numbers = Value(self.arrays.integers(0, 5, count), "i64", frozenset([0] * is_dynamic))
        self.inputs.append(numbers)
        inputs, axes = [*inputs, numbers], [*axes, 0]
        lanes = [
            Value(
                np.zeros(x.shape[:axis] + x.shape[axis + 1 :]),
                x.element,
                frozenset(a - (a > axis) for a in x.dynamic - {axis}),
            )
            for x, axis in zip(inputs, axes, strict=True)
        ]
        number, raw = (Value(np.array(0), element, is_scalar=True) for element in ("index", "i64"))
        body = fill(lanes[:-1], number)
        out_axes = [self.number(0, y.rank) for y in body.yielded]
        results = [
            stacked(y, axis, count, is_dynamic)
            for y, axis in zip(body.yielded, out_axes, strict=True)
        ]

        inits = [Value(self.draw(y.shape, "f64"), "f64", y.dynamic) for y in results]
        self.inputs += inits
        bounds = [self.constant(n, "index") for n in (0, count, 1)]
        i, carries, updated = number.twin(), [y.twin() for y in inits], [y.twin() for y in inits]
        pairs = ", ".join(map("{} = {}".format, carries, inits))
        head = ["scf.for {} = {} to {} step {}".format(i, *bounds)]
        head[0] += f" iter_args({pairs}) -> ({types(inits)}) {{"
        for lane, x, axis in zip(lanes, inputs, axes, strict=True):
            text = f"tensor.extract_slice {x}{{where}} : {x.type} to"
            text = "tensor.empty({sizes}) :" if is_empty(x) else text
            head += slice_text(x, axis, i, f"{lane} = {text} {lane.type}")
        tail = []
        for new, y, old, axis in zip(updated, body.yielded, carries, out_axes, strict=True):
            text = f"tensor.insert_slice {y} into {old}{{where}} : {y.type} into"
            text = f"tensor.cast {old} : {old.type} to" if is_empty(old) else text
            tail += slice_text(old, axis, i, f"{new} = {text} {old.type}")
        tail += [f"scf.yield {names(updated)} : {types(updated)}"]

        vmap = f"nn.vmap ({bind(lanes, inputs)}) in_axes = {axes} out_axes = {out_axes}"
        *steps, ending, _ = body.text("nn.yield").split("\n")
        text = [
            either(f"{vmap} -> ({types(results)}) {{", "\n  ".join(head)),
            f"  {raw} = tensor.extract {lanes[-1]}[] : tensor<i64>",
            f"  {number} = arith.index_cast {raw} : i64 to index",
            *steps[1:],
            either(ending, "  " + "\n  ".join(tail)),
            "}",
        ]
        self.control("\n".join(text), results, [*inputs, *inits, *bounds, *body.uses()], None)
        return self.block.ops[-1].results[0], out_axes[0]

    def vmap(self, x, is_whole=False):
        """The body of a whole program is longer, and may nest as deep as any."""
        if self.depth > 2:
            return self.binary(x)
        x = self.ranked(x, 1, 4) if x.rank == 0 else x
        axis = self.number(0, x.rank - 1)
        if not 0 < x.shape[axis] <= 9 or is_whole:
            axis = self.number(0, x.rank)
            count = self.lane_count(volume(*x.shape))
            x = self.some(inserted(x.shape, axis, count), "f64")
        inputs, axes, count = [x], [axis], x.shape[axis]
        if self.chance(0.5):
            axes.append(self.number(0, x.rank - 1))
            shape = x.shape[:axis] + x.shape[axis + 1 :]
            inputs.append(self.some(inserted(shape, axes[-1], count), "f64"))

        def fill(lanes, number):
            def body():
                self.pool += reversed(lanes)
                self.grow(self.number(2, 5) if is_whole else self.number(1, 3))
                small = [
                    v for v in self.pool if v.rank < 5 and volume(*v.shape) <= self.max_elements
                ]
                return [small[-1], *self.random.choices(small[-4:], k=self.number(0, 1))]

            outer = self.counters, self.lane_numbers, self.depth
            self.counters = [*self.counters, number]
            self.lane_numbers = [*self.lane_numbers, number]
            self.depth += not is_whole
            block = self.build(body)
            self.counters, self.lane_numbers, self.depth = outer
            return block

        return self.map_lanes(inputs, axes, count, fill)[0]

    def sum_over_directions(self, x):
        """A Laplacian along random directions, which the compiler collapses."""
        if self.depth > 1:
            return self.binary(x)
        name, operands, wanted = self.function(x)
        points = [v for v in floats(operands) if not v.is_scalar]
        if not points:
            return self.binary(x)
        point, count = self.pick(points), self.number(1, 3)
        directions = stacked(point, 0, count, self.chance(self.dynamism))
        directions = replace(directions, sample=self.draw(directions.shape, "f64"))
        self.inputs.append(directions)

        def derive(order, at, direction):
            if order == 0:
                arguments = [at if v is point else v for v in operands]
                self.control(call_text(name, arguments, wanted), wanted, arguments, None)
                return self.block.ops[-1].results
            bound = at.twin()
            body = self.build(lambda: derive(order - 1, bound, direction))
            text = f"nn.jvp ({bind([bound], [at])}) tangents({direction}) -> ({types(wanted)}) "
            uses = [at, direction, *body.uses()]
            self.control(text + body.text("nn.yield"), wanted * 2, uses, None)
            return self.block.ops[-1].results[len(wanted) :]

        def fill(lanes, _):
            return self.build(lambda: derive(self.pick([1, 2, 2]), point, lanes[0])[:1])

        y, axis = self.map_lanes([directions], [0], count, fill)
        self.pool.remove(y)
        total = self.declare(wanted[0].shape, wanted[0].dynamic)
        return self.layer(self.pick(["sum", "sum", "mean"]), [y], f"axes = [{axis}]", [total])

    def start(self, x):
        if self.chance(0.5):
            self.pool.append(self.vmap(x, is_whole=True))
        else:
            super().start(x)
