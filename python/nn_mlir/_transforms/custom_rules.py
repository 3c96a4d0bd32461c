"""Functions that come with their own derivative."""

import abc
import contextvars
import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import optree

from .._tracing import dtypes, ir, trees
from .._tracing.array import Array
from .._tracing.constants import lift
from .._tracing.errors import TraceError
from .._tracing.pairs import conjugate
from .._tracing.primitives import elementwise, filled, number, scalar, values
from .._tracing.trees import Tree
from .derivatives import close_body
from .signatures import ArgumentSet, signature_of

R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# A rule that calls its own function on new arguments is traced this many times over.
_HIGHEST_RECURSIVE_ORDER = 4


@dataclass
class _OpenRule:
    """A rule that is being traced, with the arguments of its region."""

    function: object
    # All the function's arguments, and of those the ones that stay Python values and the rest.
    args: list[object]
    static: list[object]
    primals: tuple[Tree, ...]
    output: Tree
    seeds: Tree


_open_rules = contextvars.ContextVar[tuple[_OpenRule, ...]]("open_rules", default=())


def _zeros_like(x: Array) -> Array:
    return filled(0, x._sizes, x.dtype)


class _WithRule(abc.ABC, Generic[R]):
    """Writes an op whose second region is the rule."""

    _op: str
    _is_forward: bool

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
        self._rule: tuple[Callable[..., Any], ...] = ()

    @abc.abstractmethod
    def _apply_rule(self, call: _OpenRule) -> list[Array]:
        """Returns what the rule's region yields."""

    def __call__(self, *args: object, **kwargs: object) -> R:
        if not ir.thread.trace:
            return self._function(*args, **kwargs)
        call = inspect.signature(self._function).bind(*args, **kwargs)
        call.apply_defaults()
        if call.kwargs:
            raise TraceError(f"a {self._op} function cannot have keyword-only arguments")
        if not self._rule:
            setter = self._op.replace("custom_", "def")
            raise TraceError(f"a {self._op} function is used before {setter} has given its rule")
        result: R = self._trace(call.args)
        return result

    def _trace(self, args: tuple[object, ...]) -> Tree:
        own_rules = [rule for rule in _open_rules.get() if rule.function is self]
        leaves, _ = trees.flatten(args)
        for rule in own_rules:
            # A rule usually calls the function itself, whose result the region already has.
            known, _ = trees.flatten(rule.args)
            if len(leaves) == len(known) and all(map(operator.is_, leaves, known)):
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
        with ir.inside(ir.new_block()) as rule_body:
            again = trees.parameters_like(inputs)
            results = trees.results_like([ir.new_parameter(x._type()) for x in outputs], outputs)
            seeds = trees.parameters_like(again if self._is_forward else results)
            if len(own_rules) < _HIGHEST_RECURSIVE_ORDER:
                call = _OpenRule(
                    self,
                    arguments(again),
                    [args[position] for position in self._nondiff],
                    trees.unflatten(structure, again),
                    trees.unflatten(output_structure, results),
                    trees.unflatten(structure if self._is_forward else output_structure, seeds),
                )
                token = _open_rules.set((*_open_rules.get(), call))
                try:
                    yielded = self._apply_rule(call)
                finally:
                    _open_rules.reset(token)
            else:
                never = scalar(number(False, dtypes.BOOL))
                message = (
                    f"a {self._op} whose rule calls it on new arguments has derivatives only up to "
                    f"order {len(own_rules)}"
                )
                ir.emit("nn.assert", [never], attributes={"message": message})
                yielded = list(map(_zeros_like, results if self._is_forward else again))
        regions = [
            close_body(body, bound, outputs),
            close_body(rule_body, [*again, *results, *seeds], yielded),
        ]
        results = trees.emit_like(f"nn.{self._op}", values(inputs), outputs, regions)
        return trees.unflatten(output_structure, results)


def _second_of_pair(pair: object, need: str) -> Tree:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise TraceError(f"{need}, but gave {pair!r:.80}")
    return pair[1]


class custom_vjp(_WithRule[R]):  # noqa: N801
    """Decorates a function whose reverse-mode derivative is then given by `defvjp`.

    Arguments in `nondiff_argnums` or `nondiff_argnames` stay Python values and have no cotangent.
    """

    __module__ = "nn_mlir"
    _op, _is_forward = "custom_vjp", False

    def defvjp(self, fwd: Callable[..., tuple[R, Any]], bwd: Callable[..., Sequence[Any]]) -> None:
        """`fwd(*args)` returns `(result, residuals)`, of which only the residuals are used.

        `bwd(*nondiff_args, residuals, cotangent)` returns a tuple with a cotangent for each other
        argument, where None stands for zeros. Higher orders differentiate these two functions.
        """
        self._rule = (fwd, bwd)

    def _apply_rule(self, call: _OpenRule) -> list[Array]:
        fwd, bwd = self._rule
        residuals = _second_of_pair(fwd(*call.args), "fwd must return (result, residuals)")
        seeds, structure = trees.flatten(call.seeds)
        given = bwd(*call.static, residuals, trees.unflatten(structure, map(conjugate, seeds)))
        return list(map(conjugate, _check_cotangents(given, call.primals)))


class custom_jvp(_WithRule[R]):  # noqa: N801
    """Decorates a function whose derivative, in both modes, is then given by `defjvp`.

    Arguments in `nondiff_argnums` or `nondiff_argnames` stay Python values and have no tangent.
    """

    __module__ = "nn_mlir"
    _op, _is_forward = "custom_jvp", True

    def defjvp(self, jvp: F) -> F:
        """`jvp(*nondiff_args, primals, tangents)` returns `(result, tangent)`.

        Only the tangent is used, and it must be linear in `tangents`. Reverse mode transposes it,
        and higher orders differentiate it. This method can be a decorator.
        """
        self._rule = (jvp,)
        return jvp

    def defjvps(self, *terms: Callable[..., Any] | None) -> None:
        """Gives the rule as one term for each argument: `term(tangent, result, *args)`, or None."""
        if self._nondiff:
            raise TraceError("defjvps cannot be used with nondiff_argnums; use defjvp")

        def jvp(primals: Sequence[Tree], tangents: Sequence[Tree]) -> tuple[R, Tree]:
            if len(terms) != len(primals):
                raise TraceError(f"defjvps has {len(terms)} terms for {len(primals)} arguments")
            result = self(*primals)
            leaves, structure = trees.lift_leaves(result)
            total = list(map(_zeros_like, leaves))
            for term, tangent in zip(terms, tangents, strict=True):
                if term:
                    parts = _check_tangents(term(tangent, result, *primals), result)
                    total = [
                        elementwise("arith.addf", a, b) if dtypes.is_float(a.dtype) else a
                        for a, b in zip(total, parts, strict=True)
                    ]
            return result, trees.unflatten(structure, total)

        self.defjvp(jvp)

    def _apply_rule(self, call: _OpenRule) -> list[Array]:
        pair = self._rule[0](*call.static, call.primals, call.seeds)
        return _check_tangents(
            _second_of_pair(pair, "jvp must return (result, tangent)"), call.output
        )


def _check_tangents(tangents: Tree, output: Tree) -> list[Array]:
    results, structure = trees.flatten(output)
    given = trees.leaves_like(tangents, structure, "the tangent from jvp", "the result")
    return [
        trees.match(tangent, y, "a tangent from jvp", "its result")
        if dtypes.is_float(y.dtype)
        else _zeros_like(y)
        for tangent, y in zip(given, results, strict=True)
    ]


def _check_cotangents(cotangents: Tree, primals: tuple[Tree, ...]) -> list[Array]:
    if not isinstance(cotangents, tuple | list) or len(cotangents) != len(primals):
        raise TraceError(
            f"bwd must return a tuple of {len(primals)} cotangents, one for each "
            f"argument, but gave {cotangents!r:.80}"
        )
    pytree: Tree = tuple(cotangents)
    arguments: Tree = primals
    try:
        # A None may stand for a whole pytree of zeros.
        given, prefix = optree.tree_flatten(pytree, none_is_leaf=True, namespace=trees.NAMESPACE)
        parts: list[Tree] = prefix.flatten_up_to(arguments)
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
