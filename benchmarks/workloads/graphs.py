"""Graphs of a given number of ops, in the shapes that strain a compiler differently."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

ROWS = "tensor<8x16xf32>"
MATRIX = "tensor<16x16xf32>"
LOSS = "tensor<f32>"


@dataclass
class Graph:
    """The ops that take `%x` and the weights to `result`, which has the type of `%x`."""

    lines: list[str] = field(default_factory=list)
    weights: dict[str, str] = field(default_factory=dict)
    functions: list[str] = field(default_factory=list)
    result: str = "%x"
    has_dynamic_batch: bool = False

    def op(self, text: str) -> str:
        self.result = f"%v{len(self.lines)}"
        self.lines.append(f"{self.result} = {text}")
        return self.result

    def elementwise(self, name: str, *operands: str) -> str:
        return self.op(f"{name} {', '.join(operands)} : {ROWS}")

    def weight(self, type: str) -> str:
        name = f"%w{len(self.weights)}"
        self.weights[name] = type
        return name

    def dense(self, x: str, w: str) -> str:
        return self.op(f"nn.matmul {x}, {w} : ({ROWS}, {MATRIX}) -> {ROWS}")

    def program(self, differentiate: bool) -> str:
        """A function of the loss, and if asked of its gradient in every argument."""
        inputs = {"%x": ROWS, **self.weights}
        body = [*self.lines, f"%loss = nn.mean {self.result} : ({ROWS}) -> {LOSS}"]
        results = {"%loss": LOSS}
        if differentiate:
            results = {f"{name}_out": type for name, type in (results | inputs).items()}
            bound = ", ".join(f"{name} = {name}_in : {type}" for name, type in inputs.items())
            inputs = {f"{name}_in": type for name, type in inputs.items()}
            head = f"{', '.join(results)} = nn.grad ({bound}) -> ({LOSS}) {{"
            body = [head, *body, f"nn.yield %loss : {LOSS}", "}"]
        arguments = ", ".join(f"{name}: {type}" for name, type in inputs.items())
        types = ", ".join(results.values())
        main = [f"func.func @main({arguments}) -> ({types}) {{", *body]
        text = "\n".join([*self.functions, *main, f"return {', '.join(results)} : {types}", "}\n"])
        return text.replace(ROWS, "tensor<?x16xf32>") if self.has_dynamic_batch else text

    def input_flags(self) -> list[str]:
        types = [ROWS, *self.weights.values()]
        return ["--input=random:8x16" if type == ROWS else "--input=random" for type in types]


def chain(ops: int) -> Graph:
    """Elementwise ops, each on the one before."""
    graph = Graph()
    w = graph.weight(ROWS)
    for _ in range(ops // 3):
        scaled = graph.elementwise("arith.mulf", graph.result, w)
        graph.elementwise("math.tanh", graph.elementwise("arith.addf", scaled, "%x"))
    return graph


def wide_sum(ops: int) -> Graph:
    """Terms that all read one tensor, each with a weight of its own."""
    graph = Graph()
    terms = [
        graph.elementwise("nn.relu", graph.elementwise("arith.mulf", "%x", graph.weight(ROWS)))
        for _ in range(ops // 3)
    ]
    graph.result = terms[0]
    for term in terms[1:]:
        graph.elementwise("arith.addf", graph.result, term)
    return graph


def layers(ops: int) -> Graph:
    """Residual dense layers, each with its own weights."""
    graph = Graph()
    for _ in range(ops // 4):
        x = graph.result
        y = graph.elementwise(
            "arith.addf", graph.dense(x, graph.weight(MATRIX)), graph.weight(ROWS)
        )
        graph.elementwise("arith.addf", x, graph.elementwise("nn.relu", y))
    return graph


def dynamic(ops: int) -> Graph:
    """The dense layers with a dynamic batch, and so with checks between them."""
    return replace(layers(ops), has_dynamic_batch=True)


def unrolled(ops: int) -> Graph:
    """A recurrence whose steps share a matrix, and each read a slice of one sequence."""
    graph, steps = Graph(), ops // 4
    sequence = f"tensor<{steps}x8x16xf32>"
    w, frames = graph.weight(MATRIX), graph.weight(sequence)
    for step in range(steps):
        product = graph.dense(graph.result, w)
        where = f"[{step}, 0, 0] [1, 8, 16] [1, 1, 1]"
        frame = graph.op(f"tensor.extract_slice {frames}{where} : {sequence} to {ROWS}")
        graph.elementwise("math.tanh", graph.elementwise("arith.addf", product, frame))
    return graph


def calls(ops: int) -> Graph:
    """Functions of ten ops, each of which calls the next."""
    graph, depth = Graph(), ops // 10
    signature = f"({ROWS}, {MATRIX}) -> {ROWS}"
    for level in range(depth):
        body = Graph()
        for _ in range(3):
            x = body.result
            body.elementwise("arith.addf", x, body.elementwise("nn.relu", body.dense(x, "%w")))
        if level > 0:
            body.op(f"func.call @f{level - 1}({body.result}, %w) : {signature}")
        head = f"func.func private @f{level}(%x: {ROWS}, %w: {MATRIX}) -> {ROWS} {{"
        graph.functions += [head, *body.lines, f"return {body.result} : {ROWS}", "}"]
    graph.op(f"func.call @f{depth - 1}(%x, {graph.weight(MATRIX)}) : {signature}")
    return graph


def callee(ops: int) -> Graph:
    """The dense layers as one function, which takes every weight."""
    body, graph = layers(ops), Graph()
    graph.weights = body.weights
    inputs = {"%x": ROWS, **body.weights}
    arguments = ", ".join(f"{name}: {type}" for name, type in inputs.items())
    head = f"func.func private @model({arguments}) -> {ROWS} {{"
    graph.functions = [head, *body.lines, f"return {body.result} : {ROWS}", "}"]
    graph.op(f"func.call @model({', '.join(inputs)}) : ({', '.join(inputs.values())}) -> {ROWS}")
    return graph


GRAPHS: dict[str, Callable[[int], Graph]] = {
    each.__name__: each for each in (chain, wide_sum, layers, dynamic, unrolled, calls, callee)
}
