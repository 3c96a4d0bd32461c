"""Makes random programs. Every float is a small whole number, so results compare exactly."""

import math
import random

import numpy as np
from programs import DTYPES, Block, Op, Program, Value, names, types

# Around the sizes of vectors, register tiles, chunks of a sum and blocks of a product.
SHORT = [1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9]
MEDIUM = [15, 16, 17, 24, 25, 31, 33, 64, 65]
LONG = [255, 257, 513, 1025, 2049, 4099, 16385, 33000]

FLOAT_OPS = {"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "maximumf": np.maximum}
INTEGER_OPS = {"addi": np.add, "subi": np.subtract, "muli": np.multiply, "minsi": np.minimum}
BIT_OPS = {"andi": np.bitwise_and, "ori": np.bitwise_or, "xori": np.bitwise_xor}


def volume(*extents):
    """Counts an empty axis as 1, since a sum or a pad may make it so."""
    return math.prod(max(extent, 1) for extent in extents)


def is_float(value):
    return value.element[0] == "f"


def binary_ops(value):
    if is_float(value):
        return FLOAT_OPS
    return BIT_OPS if value.element == "i1" else INTEGER_OPS | BIT_OPS


def affine_map(loops, results):
    return f"affine_map<({', '.join(f'd{i}' for i in range(loops))}) -> ({', '.join(results)})>"


class Generator:
    max_elements = 150_000

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.arrays = np.random.default_rng(self.random.getrandbits(32))
        self.pick, self.number = self.random.choice, self.random.randint
        self.element = self.pick(["f32"] * 5 + ["f64", "f64", "i1", "i8", "i32", "i64", "index"])
        self.dynamism = self.pick([0, 0, 0.3, 1])
        self.extents = SHORT + self.pick([[], MEDIUM, MEDIUM + LONG]) + self.pick([[], [], [0, 0]])
        self.inputs, self.pool, self.counters, self.block = [], [], [], Block()
        self.depth = 0
        moves = [self.transpose, self.reshape, self.broadcast, self.cast]
        sums = [self.reduce, self.reduce, self.matmul, self.matmul, self.window, self.fold]
        slices = [self.extract, self.insert, self.insert, self.update, self.pad, self.concat]
        control = [self.for_loop, self.for_loop, self.branch, self.while_loop, self.poke]
        self.steps = [self.binary] * 3 + [self.select, self.convert]
        for family in (moves, sums, slices, control):
            self.steps += family * self.pick([0, 1, 1, 2])

    def chance(self, probability):
        return self.random.random() < probability

    def axes(self, rank, probability):
        return frozenset(axis for axis in range(rank) if self.chance(probability))

    def extent(self, beside):
        return self.pick([n for n in self.extents if n * beside <= self.max_elements or n == 1])

    def emit(self, text, operands, function, element=None, dynamic=(), is_scalar=False):
        """Adds an op. In `text`, `$` stands for the result's type."""
        element = element or operands[0].element
        sample = np.asarray(function(*(v.sample for v in operands))).astype(DTYPES[element])
        result = Value(sample, element, frozenset(dynamic), is_scalar)

        def run(arrays):
            return [function(*(arrays[v] for v in operands))]

        self.block.ops.append(Op([result], text.replace("$", result.type), operands, run))
        return result

    def scalar(self, text, operands, function, element):
        return self.emit(text, operands, function, element, is_scalar=True)

    def constant(self, number, element):
        literal = float(number) if element[0] == "f" else int(number)
        return self.scalar(f"arith.constant {literal} : $", [], lambda: number, element)

    def unknown(self, number):
        """An index that is not known until the program runs."""
        x = Value(np.array(number, np.int64), "i64", is_scalar=True)
        self.inputs.append(x)
        return self.scalar(f"arith.index_cast {x} : i64 to index", [x], np.copy, "index")

    def index(self, number):
        return self.unknown(number) if self.chance(0.5) else self.constant(number, "index")

    def size(self, number):
        known = [(v, a) for v in self.pool for a in v.dynamic if v.shape[a] == number]
        if not known or self.chance(0.3):
            return self.unknown(number)
        x, axis = self.pick(known)
        at = self.constant(axis, "index")
        text = f"tensor.dim {x}, {at} : {x.type}"
        return self.scalar(text, [x, at], lambda *_: number, "index")

    def sizes(self, shape, dynamic):
        return [self.size(shape[axis]) for axis in sorted(dynamic)]

    def draw(self, shape, element):
        low, high = (0, 2) if element == "i1" else (-3, 4)
        return self.arrays.integers(low, high, shape).astype(DTYPES[element])

    def fresh(self, shape, element):
        dynamic = self.axes(len(shape), self.dynamism)
        array = self.draw(shape, element)
        if self.chance(0.12):
            x, sizes = self.constant(self.number(0, 1), element), self.sizes(shape, dynamic)
            text = f"tensor.splat {x}" + (f"[{names(sizes)}]" if sizes else "") + " : $"
            return self.emit(text, [x, *sizes], lambda a, *_: np.full(shape, a), None, dynamic)
        if self.chance(0.1) and 0 < array.size < 50:
            literal = str(array.tolist()).lower()
            return self.emit(f"arith.constant dense<{literal}> : $", [], lambda: array, element)
        self.inputs.append(Value(array, element, dynamic))
        return self.inputs[-1]

    def cast(self, x, dynamic=None):
        dynamic = self.axes(x.rank, self.dynamism and 0.5) if dynamic is None else dynamic
        if dynamic == x.dynamic:
            return x
        return self.emit(f"tensor.cast {x} : {x.type} to $", [x], np.copy, None, dynamic)

    def some(self, shape, element):
        """An old value of this shape if there is one, so that values have several users."""
        shape = tuple(shape)
        alike = [v for v in self.pool if v.shape == shape and v.element == element]
        if alike and self.chance(0.85):
            return self.pick(alike[-4:] + alike)
        x = self.fresh(shape, element)
        self.pool.append(x)
        if self.chance(0.5):
            self.pool.append(self.binary(x))
        return self.pool[-1]

    def like(self, x):
        return self.cast(self.some(x.shape, x.element), x.dynamic)

    def tame(self, x):
        if not is_float(x) or np.all(np.abs(x.sample) <= 12):
            return x
        seven = self.emit(
            "arith.constant dense<7.0> : $", [], lambda: np.full(x.shape, 7), x.element
        )
        seven = self.cast(seven, x.dynamic)
        return self.emit(f"arith.remf {x}, {seven} : $", [x, seven], np.fmod, None, x.dynamic)

    def binary(self, x, y=None):
        y = self.cast(y, x.dynamic) if y else self.like(x)
        name, function = self.pick(list(binary_ops(x).items()))
        return self.emit(f"arith.{name} {x}, {y} : $", [x, y], function, None, x.dynamic)

    def compare(self, x):
        y, name = self.like(x), "cmpf oeq" if is_float(x) else "cmpi eq"
        return self.emit(f"arith.{name}, {x}, {y} : {x.type}", [x, y], np.equal, "i1", x.dynamic)

    def select(self, x):
        mask, y = self.compare(x), self.like(x)
        self.pool.append(mask)
        text = f"arith.select {mask}, {x}, {y} : {mask.type}, $"
        return self.emit(text, [mask, x, y], np.where, x.element, x.dynamic)

    def convert(self, x):
        name, element = self.pick(
            {
                "i1": [("uitofp", "f32"), ("extui", "i32")],
                "i8": [("sitofp", "f32"), ("extsi", "i64")],
                "i32": [("trunci", "i8"), ("index_cast", "index")],
                "i64": [("trunci", "i32"), ("index_cast", "index")],
                "index": [("index_cast", "i32"), ("index_cast", "i64")],
                "f32": [("extf", "f64"), ("fptosi", "i32")],
                "f64": [("truncf", "f32"), ("fptosi", "i64")],
            }[x.element]
        )
        return self.emit(f"arith.{name} {x} : {x.type} to $", [x], np.copy, element, x.dynamic)

    def nn(self, name, operands, function, dynamic, clauses="", sizes=()):
        if sizes:
            clauses += f" sizes({names(sizes)})"
        text = f"nn.{name} {names(operands)} {clauses} : ({types([*operands, *sizes])}) -> $"
        count = len(operands)
        return self.emit(text, [*operands, *sizes], lambda *a: function(*a[:count]), None, dynamic)

    def transpose(self, x):
        order = self.random.sample(range(x.rank), x.rank)
        dynamic = [new for new, old in enumerate(order) if old in x.dynamic]
        return self.nn(
            "transpose", [x], lambda a: a.transpose(order), dynamic, f"permutation = {order}"
        )

    def reshape(self, x):
        shape, at = self.random.sample(x.shape, x.rank), self.number(0, x.rank)
        if self.chance(0.5):
            shape = list(x.shape)
        shape[at : at + 2] = self.pick([[math.prod(shape[at : at + 2])], [1, *shape[at : at + 2]]])
        dynamic = self.axes(len(shape), self.dynamism)
        sizes = self.sizes(shape, dynamic)
        return self.nn("reshape", [x], lambda a: a.reshape(shape), dynamic, sizes=sizes)

    def repeat(self, x, shape, added):
        kept = [axis for axis in range(len(shape)) if axis not in added]
        dynamic = {kept[a] for a in x.dynamic} | {a for a in added if self.chance(self.dynamism)}

        def function(array):
            return np.broadcast_to(np.expand_dims(array, tuple(added)), shape)

        sizes = self.sizes(shape, dynamic)
        return self.nn("broadcast", [x], function, dynamic, f"dimensions = {kept}", sizes)

    def broadcast(self, x):
        at = self.number(0, x.rank)
        return self.repeat(x, (*x.shape[:at], self.extent(volume(*x.shape)), *x.shape[at:]), [at])

    def reduce(self, x):
        if x.element in ("i1", "index"):
            return self.fold(x)
        axes = sorted(self.axes(x.rank, 0.5))
        name = self.pick(["sum", "sum", "max", "min"]) if x.sample.size else "sum"
        kept = [axis for axis in range(x.rank) if axis not in axes]
        dynamic = [new for new, old in enumerate(kept) if old in x.dynamic]
        y = self.nn(name, [x], lambda a: getattr(a, name)(tuple(axes)), dynamic, f"axes = {axes}")
        if self.chance(0.6):
            return y
        self.pool.append(self.tame(y))
        return self.binary(x, self.repeat(self.pool[-1], x.shape, axes))

    def matmul(self, x):
        if not is_float(x) or x.rank < 2:
            return self.broadcast(x)
        *batch, rows, inner = x.shape
        columns = self.extent(volume(*batch, max(rows, inner)))
        w = self.some((*batch, inner, columns), x.element)
        dynamic = (x.dynamic - {x.rank - 1}) | (w.dynamic & {x.rank - 1})
        y = self.nn("matmul", [x, w], np.matmul, dynamic)
        if self.chance(0.3):
            self.pool.append(self.tame(y))
        return self.binary(y) if self.chance(0.6) else y

    def generic(self, inputs, init, maps, iterators, body, function):
        """`maps` has a list of positions for each input and then for the init."""
        e, kinds = init.element, ", ".join(f'"{kind}"' for kind in iterators)
        maps = ", ".join(affine_map(len(iterators), positions) for positions in maps)
        arguments = "".join(f"%x{i}: {e}, " for i in range(len(inputs)))
        text = (
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} "
            f"ins({names(inputs)} : {types(inputs)}) outs({init} : {init.type}) {{\n"
            f"^bb0({arguments}%old: {e}):\n  {body}\n  linalg.yield %new : {e}\n}} -> $"
        )
        return self.emit(text, [*inputs, init], function, None, init.dynamic)

    def fold(self, x):
        """A user's reduction, with its loops in any order. `x - old` depends on that order."""
        loops = self.random.sample(range(x.rank), x.rank)
        kept = [axis for axis in self.random.sample(loops, x.rank) if self.chance(0.5)]
        reduced = [axis for axis in loops if axis not in kept]
        init = self.some([x.shape[axis] for axis in kept], x.element)
        name, combine = self.pick([op for op in binary_ops(x).items() if op[0] != "mulf"])

        def function(array, total):
            count = math.prod(x.shape[axis] for axis in reduced)
            for term in array.transpose(reduced + kept).reshape(count, *total.shape):
                total = combine(term, total)
            return total

        maps = [[f"d{loops.index(axis)}" for axis in axes] for axes in (range(x.rank), kept)]
        iterators = ["parallel" if axis in kept else "reduction" for axis in loops]
        body = f"%new = arith.{name} %x0, %old : {x.element}"
        return self.generic([x], init, maps, iterators, body, function)

    def window(self, x):
        """A user's convolution along the last axis: strided, dilated and perhaps flipped."""
        if not is_float(x) or x.rank < 2 or not x.shape[-1]:
            return self.broadcast(x)
        *batch, channels, width = x.shape
        stride, dilation = self.number(1, 3), self.number(1, 2)
        taps = self.number(1, min(3, (width - 1) // dilation + 1))
        reach, is_flipped = (taps - 1) * dilation, self.chance(0.3)
        count = self.number(1, (width - 1 - reach) // stride + 1)
        filters = self.extent(max(volume(*batch, count), volume(channels, taps)))
        w = self.some((filters, channels, taps), x.element)
        init = self.some((*batch, filters, count), x.element)
        *outer, f, i, c, k = (f"d{loop}" for loop in range(x.rank + 2))
        tap = f"{reach} - {k} * {dilation}" if is_flipped else f"{k} * {dilation}"
        position = f"{i} * {stride} + {tap}"
        if stride == 1 and taps == 1:
            position = f"{i} + {k}"

        def function(image, weights, total):
            for step in range(taps):
                start = reach - step * dilation if is_flipped else step * dilation
                total = total + weights[..., step] @ image[..., start::stride][..., :count]
            return total

        maps = [[*outer, c, position], [f, c, k], [*outer, f, i]]
        iterators = ["parallel"] * x.rank + ["reduction"] * 2
        body = f"%p = arith.mulf %x0, %x1 : {x.element}\n  %new = arith.addf %old, %p : {x.element}"
        return self.generic([x, w], init, maps, iterators, body, function)

    def offset(self, most):
        """A position up to `most`, which may differ in each iteration of a loop."""
        if self.counters and self.chance(0.6):
            i, n = self.pick(self.counters), self.constant(most + 1, "index")
            return self.scalar(f"arith.remui {i}, {n} : index", [i, n], np.mod, "index")
        number = self.pick([0, most, self.number(0, most)])
        return self.unknown(number) if self.chance(0.2) else self.constant(number, "index")

    def region(self, x):
        """A random slice of `x`: its text, operands, NumPy key, shape and dynamic axes."""
        offsets, sizes, extents, strides, shape, dynamic = [], [], [], [], [], set()
        operands = []
        for whole in x.shape:
            stride = self.pick([1, 1, 1, 2, 3])
            most = -(-whole // stride)
            n = min(
                most, self.pick([most, most, 1, self.number(1, max(most, 1)), *self.extents[-1:]])
            )
            offsets.append(self.offset(whole - (n - 1) * stride - 1 if n else 0))
            extents.append(n)
            strides.append(stride)
            if self.chance(self.dynamism / 2):
                dynamic.add(len(shape))
                operands.append(self.size(n))
            sizes.append(operands[-1] if len(shape) in dynamic else n)
            if sizes[-1] != 1 or self.chance(0.5):
                shape.append(n)

        def key(starts):
            bounds = zip(map(int, starts[: x.rank]), extents, strides, strict=True)
            return (*(slice(at, at + n * step, step) for at, n, step in bounds), ...)

        text = f"[{names(offsets)}] [{', '.join(map(str, sizes))}] {strides}"
        return text, [*offsets, *operands], key, extents, shape, frozenset(dynamic)

    def extract(self, x, region=None):
        text, bounds, key, _, shape, dynamic = region or self.region(x)
        text = f"tensor.extract_slice {x}{text} : {x.type} to $"
        return self.emit(
            text, [x, *bounds], lambda a, *at: a[key(at)].reshape(shape), None, dynamic
        )

    def insert(self, x, region=None, part=None):
        text, bounds, key, extents, shape, dynamic = region or self.region(x)
        part = self.cast(part or self.some(shape, x.element), dynamic)

        def function(whole, source, *at):
            whole = np.array(whole)
            whole[key(at)] = source.reshape(extents)
            return whole

        text = f"tensor.insert_slice {part} into {x}{text} : {part.type} into $"
        return self.emit(text, [x, part, *bounds], function, None, x.dynamic)

    def update(self, x):
        region = self.region(x)
        self.pool.append(self.extract(x, region))
        self.pool.append(self.tame(self.binary(self.pool[-1])))
        return self.insert(x, region, self.pool[-1])

    def poke(self, x):
        """Moves one element."""
        if not x.sample.size:
            return x
        y, source = self.like(x), [self.offset(n - 1) for n in x.shape]
        text = f"tensor.extract {y}[{names(source)}] : {y.type}"
        element = self.scalar(text, [y, *source], lambda a, *at: a[at], x.element)
        target = [self.offset(n - 1) for n in x.shape]

        def function(whole, new, *at):
            whole = np.array(whole)
            whole[at] = new
            return whole

        text = f"tensor.insert {element} into {x}[{names(target)}] : $"
        return self.emit(text, [x, element, *target], function, None, x.dynamic)

    def pad(self, x):
        if not x.rank:
            return x
        widths = [[self.pick([0, 0, 1, 2]) for _ in range(2)] for _ in x.shape]
        unknown = {a: self.unknown(widths[a][0]) for a in self.axes(x.rank, self.dynamism / 2)}
        low = ", ".join(str(unknown.get(axis, pair[0])) for axis, pair in enumerate(widths))
        filler = self.constant(self.number(0, 1), x.element)
        arguments = ", ".join(f"%i{axis}: index" for axis in range(x.rank))
        text = (
            f"tensor.pad {x} low[{low}] high{[pair[1] for pair in widths]} {{\n"
            f"^bb0({arguments}):\n  tensor.yield {filler} : {x.element}\n}} : {x.type} to $"
        )
        return self.emit(
            text,
            [x, filler, *unknown.values()],
            lambda a, value, *_: np.pad(a, widths, constant_values=value),
            None,
            x.dynamic | unknown.keys(),
        )

    def concat(self, x):
        if not x.rank:
            return x
        axis = self.number(0, x.rank - 1)
        parts = [x, *(self.like(x) for _ in range(self.number(1, 2)))]
        self.random.shuffle(parts)
        text = f"tensor.concat dim({axis}) {names(parts)} : ({types(parts)}) -> $"
        return self.emit(text, parts, lambda *a: np.concatenate(a, axis), None, x.dynamic)

    def grow(self, count):
        for _ in range(count):
            usable = [v for v in self.pool if volume(*v.shape) <= self.max_elements and v.rank < 5]
            x = self.pick(usable[-1:] * 3 + usable[-4:] + [self.pick(usable)])
            self.pool.append(self.tame(self.pick(self.steps)(x)))

    def nested(self, arguments, wanted, counters=()):
        """A block that sees `arguments` and yields values of the types of `wanted`."""
        outer = self.block, self.pool, self.counters
        self.block, self.pool = Block(), [*self.pool, *(v for v in arguments if self.chance(0.9))]
        self.counters = [*self.counters, *counters]
        self.depth += 1
        self.grow(self.number(0, 3))
        for x in wanted:
            y = self.pick(
                [self.like(x), *(v for v in arguments if (v.type, v.shape) == (x.type, x.shape))]
            )
            step = self.pick([self.binary, self.update, self.insert, self.branch, None, None])
            self.pool.append(self.tame(step(y)) if step else y)
            self.block.yielded.append(self.pool[-1])
        self.depth -= 1
        block = self.block.yielding(self.block.yielded)
        self.block, self.pool, self.counters = outer
        return block

    def carried(self, x):
        others = [x, self.like(x), self.like(x), self.pick(self.pool)]
        return [x, *self.random.sample(others, self.number(0, 2))]

    def control(self, text, inits, uses, run):
        results = [init.twin() for init in inits]
        self.block.ops.append(Op(results, text, uses, run))
        self.pool += results
        return results[0]

    def condition(self):
        at, zero = self.offset(1), self.unknown(self.number(0, 1))
        return self.scalar(f"arith.cmpi eq, {at}, {zero} : index", [at, zero], np.equal, "i1")

    def branch(self, x):
        if self.depth > 1:
            return self.binary(x)
        wanted, test = self.carried(x), self.condition()
        then, otherwise = self.nested([], wanted), self.nested([], wanted)
        text = f"scf.if {test} -> ({types(wanted)}) {then.text()} else {otherwise.text()}"
        uses = [test, *then.uses(), *otherwise.uses()]
        return self.control(
            text, wanted, uses, lambda arrays: (then if arrays[test] else otherwise).run(arrays)
        )

    def trip_count(self):
        return self.index(self.pick([0, 1, 2, 3, 3, 4]))

    def loop(self, x, spell):
        inits, bounds = self.carried(x), [self.constant(0, "index")]
        bounds += [self.trip_count(), self.constant(1, "index")]
        counter, carries = bounds[0].twin(), [init.twin() for init in inits]
        body = self.nested(carries, inits, [counter])

        def run(arrays):
            state = [arrays[init] for init in inits]
            for step in range(arrays[bounds[1]]):
                arrays.update({counter: np.array(step), **dict(zip(carries, state, strict=True))})
                state = body.run(arrays)
            return state

        text = spell(bounds, counter, inits, carries, body)
        return text, inits, [*bounds, *inits, *body.uses()], run

    def for_loop(self, x):
        if self.depth > 1:
            return self.update(x)

        def spell(bounds, counter, inits, carries, body):
            pairs = ", ".join(map("{} = {}".format, carries, inits))
            head = "scf.for {} = {} to {} step {}".format(counter, *bounds)
            return f"{head} iter_args({pairs}) -> ({types(inits)}) {body.text()}"

        return self.control(*self.loop(x, spell))

    def while_loop(self, x):
        if self.depth > 1:
            return self.insert(x)

        def spell(bounds, counter, inits, carries, body):
            start, end, one = bounds
            state, following = [counter, *carries], counter.twin()
            pairs = ", ".join(map("{} = {}".format, state, [start, *inits]))
            advance = Op([following], f"arith.addi {counter}, {one} : index", [], None)
            after = Block([*body.ops, advance], [following, *body.yielded]).text()
            return (
                f"scf.while ({pairs}) : ({types(state)}) -> ({types(state)}) {{\n"
                f"  %more = arith.cmpi slt, {counter}, {end} : index\n"
                f"  scf.condition(%more) {names(state)} : {types(state)}\n"
                f"}} do {{\n^bb0({', '.join(f'{v}: {v.type}' for v in state)}):{after[1:]}"
            )

        text, inits, uses, run = self.loop(x, spell)
        results = [uses[0].twin(), *(init.twin() for init in inits)]
        self.block.ops.append(Op(results, text, uses, lambda arrays: [0, *run(arrays)]))
        self.pool += results[1:]
        return results[1]

    def some_shape(self):
        shape = []
        for _ in range(self.pick([1, 2, 2, 2, 3, 3, 4])):
            shape.insert(self.number(0, len(shape)), self.extent(volume(*shape)))
        return tuple(shape)

    def program(self, name, has_state):
        self.pool.append(self.fresh(self.some_shape(), self.element))
        self.grow(self.number(2, 12))
        used = set(self.block.uses())
        results = [v for v in self.pool if v not in used or self.chance(0.1)]
        results += self.random.choices(self.pool, k=self.number(0, 2))
        state = {}
        if has_state:
            state = dict(enumerate(v for v in self.inputs if not v.is_scalar))
            results = [
                self.pick([self.like, self.like, self.update, self.binary])(v)
                for v in state.values()
            ]
            results = [self.tame(v) for v in results]
        return Program(name, self.inputs, self.block.yielding(results), state)
