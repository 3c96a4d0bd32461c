"""Writes the expression graph of an Element as a `linalg.generic`."""

from collections.abc import Iterator, Sequence

from . import dtypes, ir, primitives, syntax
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
                    primitives.emit_elementwise("arith.index_cast", [x], "index", node.location)
                    for x in operands
                ]
                name, operands = "tensor.extract", [tensor, *places]
            elif isinstance(node, Counter):
                index = ir.emit_one("linalg.index", [], "index", dim=self.loops.index(node.loop))
                name, operands = "arith.index_cast", [index]
            else:
                assert isinstance(node, Computed)
                name = node.op
            return primitives.emit_elementwise(name, operands, type, node.location)


def _fill(tensor: ir.Value, scalar: ir.Value) -> ir.Value:
    with ir.inside(ir.new_block()) as body:
        arguments = [ir.new_parameter(scalar.type) for _ in (scalar, tensor)]
    region = ir.close(body, arguments, "linalg.yield", arguments[:1])
    return ir.emit("linalg.fill", [[scalar], [tensor]], [tensor.type], regions=[region])[0]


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
        output = _fill(output, primitives.scalar(primitives.number(start, element.dtype)))
    with ir.inside(writer.body):
        value = writer.scalars[id(element)]
        total = ir.new_parameter(value.type)
        if reduced:
            value = ir.emit_one(combiner, [total, value], value.type)

    subscripts = [*(forms for _, forms in writer.inputs), list(map(_counter, parallel))]
    kinds = ["parallel"] * len(parallel) + ["reduction"] * len(reduced)
    arguments = [*(argument for _, argument in writer.inputs.values()), total]
    return primitives.result(
        "linalg.generic",
        [[operand for operand, _ in writer.inputs.values()], [output]],
        shape,
        element.dtype,
        element._weak,
        regions=[ir.close(writer.body, arguments, "linalg.yield", [value])],
        indexing_maps=syntax.listed(map(writer.format_map, subscripts)),
        iterator_types=syntax.listed(f"#linalg.iterator_type<{kind}>" for kind in kinds),
    )
