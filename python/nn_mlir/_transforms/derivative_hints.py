"""Functions that say how they are to be differentiated."""

import contextvars
import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, TypeVar

import optree

from .._tracing import dtypes, ir, trees
from .._tracing.array import Array
from .._tracing.constants import lift
from .._tracing.errors import TraceError
from .._tracing.primitives import filled, number, scalar, values
from .._tracing.trees import TracedLeaves, Tree
from .derivatives import close_body
from .signatures import ArgumentSet, signature_of

P = ParamSpec("P")
R = TypeVar("R")

# A rule that calls its own function on new arguments is traced this many times over.
_HIGHEST_RECURSIVE_ORDER = 4


def checkpoint(
    function: Callable[P, R], *, static_argnums: int | Sequence[int] = ()
) -> Callable[P, R]:
    """Returns `function`, but a backward pass computes its body again instead of storing it.

    Arguments that are not traced stay as they are, so `static_argnums` is never needed.
    """

    @functools.wraps(function, updated=())
    def checkpointed(*args: P.args, **kwargs: P.kwargs) -> R:
        if not ir.thread.trace:
            return function(*args, **kwargs)
        inputs = TracedLeaves((args, kwargs), may_miss=True)
        with ir.inside(ir.new_block()) as body:
            bound = trees.parameters_like(inputs.arrays)
            args, kwargs = inputs.replace(bound)
            output = TracedLeaves(function(*args, **kwargs))
        region = close_body(body, bound, output.arrays)
        results = trees.emit_like("nn.checkpoint", values(inputs.arrays), output.arrays, [region])
        result: R = output.replace(results)
        return result

    return checkpointed


@dataclass
class _Backward:
    """A backward region that is being traced."""

    function: object
    arguments: list[object]
    output: Tree


_open_rules = contextvars.ContextVar[tuple[_Backward, ...]]("open_rules", default=())


def _zeros_like(x: Array) -> Array:
    return filled(0, x._sizes, x.dtype)


class custom_vjp(Generic[R]):  # noqa: N801
    """Decorates a function whose reverse-mode derivative is then given by `defvjp`.

    Arguments in `nondiff_argnums` or `nondiff_argnames` stay Python values and have no cotangent.
    """

    __module__ = "nn_mlir"

    def __init__(
        self,
        function: Callable[..., R],
        nondiff_argnums: int | Sequence[int] = (),
        nondiff_argnames: str | Sequence[str] = (),
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function
        nondiff = ArgumentSet(signature_of(function), nondiff_argnums, nondiff_argnames)
        self._nondiff = sorted(key for key in nondiff if isinstance(key, int))
        self._rule: tuple[Callable[..., Any], Callable[..., Any]] | None = None

    def defvjp(self, fwd: Callable[..., tuple[R, Any]], bwd: Callable[..., Sequence[Any]]) -> None:
        """`fwd(*args)` returns `(result, residuals)`, of which only the residuals are used.

        `bwd(*nondiff_args, residuals, cotangent)` returns a tuple with a cotangent for each other
        argument, where None stands for zeros. Higher orders differentiate these two functions.
        """
        self._rule = (fwd, bwd)

    def __call__(self, *args: object, **kwargs: object) -> R:
        if not ir.thread.trace:
            return self._function(*args, **kwargs)
        call = inspect.signature(self._function).bind(*args, **kwargs)
        call.apply_defaults()
        if call.kwargs:
            raise TraceError("a custom_vjp function cannot have keyword-only arguments")
        result: R = self._trace(call.args)
        return result

    def _trace(self, args: tuple[object, ...]) -> Tree:
        if self._rule is None:
            raise TraceError("a custom_vjp function is used before defvjp has given its rule")
        own_rules = [rule for rule in _open_rules.get() if rule.function is self]
        leaves, _ = trees.flatten(args)
        for rule in own_rules:
            # `fwd` usually calls the function itself, whose result the region already has.
            if len(leaves) == len(rule.arguments) and all(
                map(operator.is_, leaves, rule.arguments)
            ):
                return rule.output
        inputs, structure = trees.lift_leaves(
            tuple(x for position, x in enumerate(args) if position not in self._nondiff)
        )

        def arguments(arrays: Sequence[Array]) -> list[object]:
            others = iter(trees.unflatten(structure, arrays))
            return [x if n in self._nondiff else next(others) for n, x in enumerate(args)]

        with ir.inside(ir.new_block()) as body:
            bound = trees.parameters_like(inputs)
            outputs, output_structure = trees.lift_leaves(self._function(*arguments(bound)))
        with ir.inside(ir.new_block()) as backward:
            again = trees.parameters_like(inputs)
            results = trees.results_like([ir.new_parameter(x._type()) for x in outputs], outputs)
            seeds = trees.parameters_like(results)
            if len(own_rules) < _HIGHEST_RECURSIVE_ORDER:
                output, cotangent = map(output_structure.unflatten, (results, seeds))
                cotangents = self._apply_rule(arguments(again), output, cotangent)
                yielded = _check_cotangents(cotangents, structure, again)
            else:
                never = scalar(number(False, dtypes.BOOL))
                message = (
                    "a custom_vjp whose rule calls it on new arguments has derivatives only up to "
                    f"order {len(own_rules)}"
                )
                ir.emit("nn.assert", [never], attributes={"message": message})
                yielded = list(map(_zeros_like, again))
        regions = [
            close_body(body, bound, outputs),
            close_body(backward, [*again, *results, *seeds], yielded),
        ]
        results = trees.emit_like("nn.custom_vjp", values(inputs), outputs, regions)
        return trees.unflatten(output_structure, results)

    def _apply_rule(self, args: list[object], output: Tree, cotangent: Tree) -> Tree:
        assert self._rule
        fwd, bwd = self._rule
        token = _open_rules.set(
            (*_open_rules.get(), _Backward(self, trees.flatten(args)[0], output))
        )
        try:
            pair = fwd(*args)
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise TraceError(f"fwd must return (result, residuals), but gave {pair!r:.80}")
            return bwd(*(args[position] for position in self._nondiff), pair[1], cotangent)
        finally:
            _open_rules.reset(token)


def _check_cotangents(
    cotangents: Tree, structure: optree.PyTreeSpec, inputs: Sequence[Array]
) -> list[Array]:
    if not isinstance(cotangents, tuple | list) or len(cotangents) != structure.num_children:
        raise TraceError(
            f"bwd must return a tuple of {structure.num_children} cotangents, one for each "
            f"argument, but gave {cotangents!r:.80}"
        )
    pytree: Tree = tuple(cotangents)
    try:
        # A None may stand for a whole pytree of zeros.
        given, prefix = optree.tree_flatten(pytree, none_is_leaf=True, namespace=trees.NAMESPACE)
        parts = prefix.flatten_up_to(trees.unflatten(structure, inputs))
    except ValueError as error:
        raise TraceError(
            f"bwd's cotangents are not structured like the arguments: {error}"
        ) from None
    checked = []
    for cotangent, part in zip(given, parts, strict=True):
        if cotangent is not None and not isinstance(part, Array):
            raise TraceError(f"bwd gave one cotangent for the arguments {part!r:.80}")
        checked += [
            trees.match(lift(cotangent), x, "a cotangent from bwd", "its argument")
            if cotangent is not None and dtypes.is_float(x.dtype)
            else _zeros_like(x)
            for x in trees.flatten(part)[0]
        ]
    return checked
