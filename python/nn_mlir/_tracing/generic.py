"""Writes the expression graph of an Element as a `linalg.generic`."""

from collections.abc import Iterator, Sequence

from . import dtypes, ir, primitives
from .array import Array
from .constants import Constant
from .elements import Computed, Counter, Element, Linear, Loop, Read, linear_form


def _subscripts(read: Read) -> list[Linear] | None:
    """None unless all are linear, and so can be an indexing map."""
    forms = [form for form in map(linear_form, read.operands) if form is not None]
    return forms if len(forms) == len(read.operands) else None


def _operands(node: Array) -> Sequence[Array]:
    is_leaf = not isinstance(node, Element) or (isinstance(node, Read) and _subscripts(node))
    return () if is_leaf else node.operands  # type: ignore[attr-defined]


def _in_order(root: Array) -> Iterator[Array]:
    """Each node once, after its operands. A long sum of terms would be too deep for recursion."""
    seen, stack = set(), [(root, False)]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            yield node
        elif id(node) not in seen:
            seen.add(id(node))
            stack += [(node, True), *((operand, False) for operand in reversed(_operands(node)))]


def _counter(loop: Loop) -> Linear:
    return Linear(0, ((loop, 1),))


class _Writer:
    def __init__(self, loops: Sequence[Loop]) -> None:
        self.loops = list(loops)
        self.body = ir.new_block()
        # From a tensor and its subscripts, to the operand and the body's argument for it.
        self.inputs: dict[tuple[ir.Value, tuple[Linear, ...]], tuple[ir.Value, ir.Value]] = {}
        self.scalars: dict[int, ir.Value] = {}

    def format_map(self, subscripts: Sequence[Linear]) -> str:
        def format_form(form: Linear) -> str:
            terms = [
                f"d{self.loops.index(loop)}" + (f" * {factor}" if factor != 1 else "")
                for loop, factor in form.factors
            ]
            return " + ".join(terms + [str(form.offset)] * (form.offset != 0 or not terms))

        counters = ", ".join(f"d{position}" for position in range(len(self.loops)))
        return f"affine_map<({counters}) -> ({', '.join(map(format_form, subscripts))})>"

    def read(self, tensor: Array, subscripts: Sequence[Linear]) -> ir.Value:
        key = (tensor._value(), tuple(subscripts))
        if key not in self.inputs:
            # An axis that a counter indexes alone must have that loop's extent.
            loops = [form.only_loop() for form in subscripts]
            shape = [x.extent if x else n for x, n in zip(loops, tensor._sizes, strict=True)]
            operand = primitives.extract_slice(tensor, [0] * len(shape), shape)._value()
            with ir.inside(self.body):
                self.inputs[key] = operand, ir.new_parameter(dtypes.format_type(tensor.dtype))
        return self.inputs[key][1]

    def bound_loops(self, output: Sequence[Loop]) -> None:
        """The op takes each loop's extent from an operand, so one may be there for its shape."""
        bounded = {form.only_loop() for _, subscripts in self.inputs for form in subscripts}
        open = [loop for loop in self.loops if loop not in bounded and loop not in output]
        if open:
            extents = primitives.empty([loop.extent for loop in open], dtypes.BOOL)
            self.read(extents, list(map(_counter, open)))

    def scalar(self, node: Array) -> ir.Value:
        if isinstance(node, Constant) and node.is_literal():
            with ir.inside(self.body):
                return primitives.scalar(node)
        if not isinstance(node, Element):
            return self.read(node, ())
        if isinstance(node, Read) and (subscripts := _subscripts(node)):
            return self.read(node.tensor, subscripts)
        tensor = node.tensor._value() if isinstance(node, Read) else None
        operands, type = (
            [self.scalars[id(x)] for x in node.operands],
            dtypes.format_type(node.dtype),
        )
        with ir.inside(self.body):
            if tensor:
                places = [
                    ir.emit_one(f"arith.index_cast {x.name} : i64 to index", "index", node.location)
                    for x in operands
                ]
                text = f"tensor.extract {ir.use(tensor)}[{ir.names(places)}] : {tensor.type}"
            elif isinstance(node, Counter):
                index = ir.emit_one(f"linalg.index {self.loops.index(node.loop)} : index", "index")
                text = f"arith.index_cast {index.name} : index to i64"
            else:
                assert isinstance(node, Computed)
                text = primitives.format_elementwise(node.op, operands, type)
            return ir.emit_one(text, type, node.location)


def write_generic(
    element: Array,
    parallel: Sequence[Loop],
    reduced: Sequence[Loop] = (),
    combiner: str = "",
    start: float = 0,
) -> Array:
    """The result has an axis for each of `parallel`. `combiner` folds `reduced` into `start`."""
    shape = [loop.extent for loop in parallel]
    if any(loop.extent == 0 for loop in (*parallel, *reduced)):
        return primitives.filled(start, shape, element.dtype, element._weak)
    writer = _Writer([*parallel, *reduced])
    for node in _in_order(element):
        writer.scalars[id(node)] = writer.scalar(node)
    writer.bound_loops(parallel)

    output = primitives.empty(shape, element.dtype)._value()
    if reduced:
        first = primitives.scalar(primitives.number(start, element.dtype))
        operands = f"ins({first.name} : {first.type}) outs({output.name} : {output.type})"
        output = ir.emit_one(f"linalg.fill {operands} -> {output.type}", output.type)
    with ir.inside(writer.body):
        value = writer.scalars[id(element)]
        total = ir.new_parameter(value.type)
        if reduced:
            value = ir.emit_one(f"{combiner} {total.name}, {value.name} : {value.type}", value.type)
        ir.terminate("linalg.yield", [value])

    subscripts = [*(forms for _, forms in writer.inputs), list(map(_counter, parallel))]
    maps = ", ".join(map(writer.format_map, subscripts))
    kinds = ", ".join(['"parallel"'] * len(parallel) + ['"reduction"'] * len(reduced))
    inputs = [operand for operand, _ in writer.inputs.values()]
    arguments = ir.declarations([*(argument for _, argument in writer.inputs.values()), total])
    text = (
        f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} "
        + (f"ins({ir.names(inputs)} : {ir.types(inputs)}) " if inputs else "")
        + f"outs({output.name} : {output.type}) {writer.body.text(f' ^bb0({arguments}):')} ->"
    )
    return primitives.result(text, shape, element.dtype, element._weak)
