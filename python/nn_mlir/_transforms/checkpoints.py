"""Functions whose backward pass computes them again."""

import functools
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeVar

from .._tracing import ir, trees
from .._tracing.primitives import values
from .._tracing.trees import TracedLeaves
from .derivatives import close_body

P = ParamSpec("P")
R = TypeVar("R")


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
