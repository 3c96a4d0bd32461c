"""Reverse and forward mode. Each writes one op with a region, and the compiler derives it.

As in JAX, a complex cotangent is the conjugate of the pair of real ones that the compiler sees.
"""

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import optree

from .._tracing import dtypes, ir, syntax, trees
from .._tracing.array import Array
from .._tracing.constants import constant_value, lift
from .._tracing.conversion import promote
from .._tracing.entry import transformation
from .._tracing.errors import ShapeError, TraceError
from .._tracing.pairs import conjugate
from .._tracing.primitives import elementwise, values
from .._tracing.trees import TracedLeaves, Tree
from .signatures import as_positions

T = TypeVar("T")


def close_body(block: ir.Block, bound: Sequence[Array], yielded: Sequence[Array]) -> str:
    """Ends the region of an nn op."""
    with ir.inside(block):
        return ir.close(block, values(bound), "nn.yield", values(yielded))


def differentiable_leaves(primals: Tree, name: str) -> tuple[list[Array], optree.PyTreeSpec]:
    leaves, structure = trees.lift_leaves(primals)
    for leaf in leaves:
        if not dtypes.is_float(leaf.dtype):
            raise TraceError(
                f"{name} differentiates with respect to floats, but got {leaf._describe()}"
            )
    return leaves, structure


class ChosenArguments:
    """What `argnums` names."""

    def __init__(self, argnums: int | Sequence[int]) -> None:
        self._argnums, self._listed = argnums, as_positions(argnums)

    def split(
        self, function: Callable[..., Any], args: Sequence[Tree], kwargs: Mapping[str, Tree]
    ) -> tuple[tuple[Tree, ...], Callable[..., Any]]:
        """Returns the chosen arguments, and `function` with all the others fixed."""
        positions = [n % len(args) for n in self._listed if -len(args) <= n < len(args)]
        if len(set(positions)) < len(self._listed):
            raise TraceError(
                f"argnums={self._argnums} must name distinct arguments among the {len(args)} that "
                "are passed by position"
            )

        def partial(*given: Tree) -> Tree:
            chosen = dict(zip(positions, given, strict=True))
            return function(*(chosen.get(n, x) for n, x in enumerate(args)), **kwargs)

        return tuple(args[n] for n in positions), partial

    def pack(self, derivatives: tuple[Tree, ...]) -> Tree:
        """There is a tuple only if `argnums` is a sequence."""
        return derivatives if isinstance(self._argnums, Iterable) else derivatives[0]


def split_aux(output: Tree, has_aux: bool) -> tuple[Tree, Tree]:
    if not has_aux:
        return output, None
    if not isinstance(output, tuple | list) or len(output) != 2:
        raise TraceError(f"with has_aux the function must return a pair, but gave {output!r:.80}")
    return output[0], output[1]


def _as_loss(output: Tree) -> Array:
    need = "grad needs a function that returns one float"
    if not trees.flatten(output)[1].is_leaf():
        raise TraceError(f"{need}, but it gave {output!r:.80}; for further results use has_aux")
    loss = lift(output)
    if loss.ndim:
        raise ShapeError(f"{need}, but it gave {loss._describe()}; reduce it, or use vjp")
    if dtypes.is_complex(loss.dtype):
        raise TraceError(f"{need}, but it gave {loss._describe()}; take its real, imag or abs")
    if not dtypes.is_float(loss.dtype):
        raise TraceError(f"{need}, but it gave {loss._describe()}")
    return loss


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """Like `grad`, but the new function returns `(value, gradient)`.

    With `has_aux` it returns `((value, aux), gradient)`.
    """
    chosen = ChosenArguments(argnums)

    @functools.wraps(function, updated=())
    @transformation
    def differentiated(*args: object, **kwargs: object) -> tuple[Any, Any]:
        primals, partial = chosen.split(function, args, kwargs)
        inputs, structure = differentiable_leaves(primals, "grad")
        with ir.inside(ir.new_block()) as body:
            bound = trees.parameters_like(inputs)
            output = partial(*trees.unflatten(structure, bound))
            loss, aux = split_aux(output, has_aux)
            output = TracedLeaves((_as_loss(loss), aux))
        region = close_body(body, bound, output.arrays)
        results = trees.emit_like("nn.grad", values(inputs), output.arrays + inputs, [region])
        value = output.replace(results)
        gradients = trees.unflatten(structure, map(conjugate, results[len(output.arrays) :]))
        return (value if has_aux else value[0]), chosen.pack(gradients)

    return differentiated


def grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """Returns a function that gives the gradient of `function`, which returns one float.

    The gradient has the structure of argument `argnums`, or is a tuple if that names several. With
    `has_aux`, `function` returns `(value, aux)` and the new function `(gradient, aux)`.
    """
    both = value_and_grad(function, argnums, has_aux)

    @functools.wraps(function, updated=())
    def gradient_of(*args: object, **kwargs: object) -> Tree:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return gradient_of


@transformation
def jvp(
    function: Callable[..., Any],
    primals: Sequence[Tree],
    tangents: Sequence[Tree],
    has_aux: bool = False,
) -> tuple[Any, ...]:
    """Forward mode: returns `function(*primals)` and its rate of change along `tangents`.

    With `has_aux`, `function` returns `(value, aux)`, and `aux` is a third result.
    """
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise TraceError("jvp takes its primals and its tangents as tuples")
    inputs, structure = differentiable_leaves(tuple(primals), "jvp")
    given = trees.leaves_like(tuple(tangents), structure, "tangents", "primals")
    # A Python number as primal takes the dtype of its tangent.
    inputs = [promote(x, dx)[0] if x._weak else x for x, dx in zip(inputs, given, strict=True)]
    seeds = [
        trees.match(*pair, "a tangent", "its primal") for pair in zip(given, inputs, strict=True)
    ]
    with ir.inside(ir.new_block()) as body:
        bound = trees.parameters_like(inputs)
        output, aux = split_aux(function(*trees.unflatten(structure, bound)), has_aux)
        leaves, output_structure = trees.lift_leaves(output)
    extra = TracedLeaves(aux)
    with ir.inside(body):
        yielded = leaves + stop_gradient(extra.arrays)
    region = close_body(body, bound, yielded)
    results = trees.emit_like("nn.jvp", values(inputs + seeds), yielded * 2, [region])
    value = trees.unflatten(output_structure, results[: len(leaves)])
    tangent = trees.unflatten(output_structure, results[len(yielded) :][: len(leaves)])
    return (value, tangent, extra.replace(results[len(leaves) :]))[: 2 + has_aux]


@dataclass
class _Subroutine:
    """A private function that can be called again later, even from another trace."""

    name: str
    definitions: dict[str, str]
    captures: Sequence[ir.Value]
    outputs: Sequence[Array]

    @staticmethod
    def close(body: ir.Block, bound: Sequence[Array], outputs: Sequence[Array]) -> "_Subroutine":
        with ir.inside(body):
            results = values(outputs)
            ir.emit("func.return", results)
        # A function is isolated, so what it captures can be an argument of the same name.
        parameters, types = [*values(bound), *body.captures], [value.type for value in results]
        name = f"vjp_{hashlib.sha256(body.as_region(parameters).encode()).hexdigest()[:12]}"
        text = ir.format_function(name, body, parameters, types, sym_visibility="private")
        definitions = {**ir.current_trace().functions, name: text}
        return _Subroutine(name, definitions, list(body.captures), outputs)

    def call(self, inputs: Sequence[Array]) -> list[Array]:
        ir.current_trace().functions.update(self.definitions)
        captured = [x if x.data is None else constant_value(x.data) for x in self.captures]
        callee = {"callee": syntax.symbol(self.name)}
        return trees.emit_like("func.call", values(inputs) + captured, self.outputs, (), callee)


@transformation
def vjp(function: Callable[..., Any], *primals: Tree, has_aux: bool = False) -> tuple[Any, ...]:
    """Reverse mode: returns `function(*primals)` and its pullback.

    The pullback takes a cotangent like that value, and returns a tuple with one for each primal.
    It may be called at any later time, any number of times; outside the trace of this call it
    computes `function` again. With `has_aux`, `function` returns `(value, aux)`, and `aux` is a
    third result.
    """
    inputs, structure = differentiable_leaves(primals, "vjp")
    with ir.inside(ir.new_block()) as body:
        bound = trees.parameters_like(inputs)
        output, aux = split_aux(function(*trees.unflatten(structure, bound)), has_aux)
        leaves, output_structure = trees.lift_leaves(output)
    extra = TracedLeaves(aux)
    forward = _Subroutine.close(body, bound, leaves + extra.arrays)
    # Unlike those of `leaves`, their dynamic extents are known outside the body.
    returned = forward.call(inputs)
    outputs = returned[: len(leaves)]
    is_float = [dtypes.is_float(leaf.dtype) for leaf in leaves]

    @transformation
    def pullback(cotangent: Tree) -> Tree:
        given = trees.leaves_like(cotangent, output_structure, "the cotangent", "the value")
        seeds = [
            conjugate(trees.match(*pair, "a cotangent", "its value"))
            for pair in itertools.compress(zip(given, outputs, strict=True), is_float)
        ]
        with ir.inside(ir.new_block()) as region:
            again = trees.parameters_like(inputs)
            yielded = list(itertools.compress(forward.call(again), is_float))
        operands, regions = [values(inputs), values(seeds)], [close_body(region, again, yielded)]
        results = trees.emit_like("nn.vjp", operands, yielded + inputs, regions)
        return trees.unflatten(structure, map(conjugate, results[len(yielded) :]))

    value = trees.unflatten(output_structure, outputs)
    return (value, pullback, extra.replace(returned[len(leaves) :]))[: 2 + has_aux]


def conjugate_vjp(function: Callable[..., Any], *primals: Tree) -> Callable[[Tree], Tree]:
    """The pullback in PyTorch's convention, whose cotangents are the conjugates of JAX's."""
    _, pullback = vjp(function, *primals)

    def conjugated(tree: Tree) -> Tree:
        leaves, structure = trees.lift_leaves(tree)
        return trees.unflatten(structure, map(conjugate, leaves))

    return lambda cotangent: conjugated(pullback(conjugated(cotangent)))


def stop_gradient(x: T) -> T:
    """Returns `x`, an array or a pytree of them, with a derivative of zero."""
    traced = TracedLeaves(x)
    stopped: T = traced.replace(elementwise("nn.stop_gradient", leaf) for leaf in traced.arrays)
    return stopped
