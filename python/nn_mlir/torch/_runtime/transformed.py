"""Calls under `torch.func`, in forward mode, and with batched cotangents.

Each level's wrappers are taken off in turn, and the function becomes its own map or derivative,
which the compiler derives. At the bottom is a plain call, which autograd records as any other.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from .._errors import UnsupportedError
from .._internals import transforms
from .calls import Tensors
from .families import Op, family_of


def _with_constants(op: Op, tensors: Tensors) -> Tensors:
    return [*tensors, *op.computation.constants]


def _mapped(op: Op, stacks: dict[int, torch.Tensor], tensors: Tensors, anchor: Any) -> Tensors:
    mapped = family_of(op).mapped(tuple(stacks), len(next(iter(stacks.values()))))
    operands = [stacks.get(n, x) for n, x in enumerate(_with_constants(op, tensors))]
    return call_transformed(mapped, operands, anchor, may_be_batched=True)


def _under_vmap(op: Op, tensors: Tensors, anchor: Any, transform: Any) -> Tensors:
    level = transform.level()
    pairs = [transforms.unwrap_batched(x, level) for x in tensors]
    with transform.lower():
        stacks = {n: x.movedim(axis, 0) for n, (x, axis) in enumerate(pairs) if axis is not None}
        if not stacks:
            return call_transformed(op, tensors, anchor)
        outputs = _mapped(op, stacks, tensors, anchor)
    return [transforms.wrap_batched(x, 0, level) for x in outputs]


def _below(op: Op, tensors: Tensors, anchor: Any, transform: Any) -> Tensors:
    """Calls `op` as a constant of the innermost derivative."""
    level = transform.level()
    unwrapped = [transforms.unwrap_for_grad(x, level) for x in tensors]
    with transform.lower():
        outputs = call_transformed(op, unwrapped, anchor)
    return [transforms.wrap_for_grad(x, level) for x in outputs]


def _with_tangents(op: Op, tensors: Tensors, call: Callable[[Op, Tensors], Tensors]) -> Tensors:
    reached = op.computation.reached_from(op.computation.differentiable)
    duals = {n: forward_ad.unpack_dual(tensors[n]) for n in reached if n < len(tensors)}
    duals = {n: dual for n, dual in duals.items() if dual.tangent is not None}
    if not duals:
        return call(op, tensors)
    pushed, moved = family_of(op).pushed_forward(tuple(duals))
    primals = [duals[n].primal if n in duals else x for n, x in enumerate(tensors)]
    results = call(pushed, [*_with_constants(op, primals), *(x.tangent for x in duals.values())])
    outputs = list(results[: len(op.computation.outputs)])
    if any(map(transforms.is_legacy_batched, outputs)):
        # Only a tangent may be batched in this way.
        outputs = list(call(op, primals))
    for position, tangent in zip(moved, results[len(outputs) :], strict=True):
        outputs[position] = forward_ad.make_dual(outputs[position], tangent)
    return outputs


class _Level(transforms.SingleLevelFunction):
    """A call in the graph of one level of `torch.func.grad` or `vjp`."""

    @staticmethod
    def forward(call: tuple[Op, Any, Any], *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # Autograd has turned these off for its own level, but those below need them.
        with torch.enable_grad(), transforms.forward_mode(True):
            return tuple(_below(call[0], tensors, *call[1:]))

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], outputs: Tensors) -> None:
        (ctx.op, _, _), *tensors = inputs
        wanted = {n for n, x in enumerate(tensors) if x.requires_grad}
        reaches = zip(outputs, ctx.op.computation.reaches, strict=True)
        ctx.mark_non_differentiable(*(x for x, reach in reaches if not reach & wanted))
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)

    @staticmethod
    @torch.compiler.disable
    def backward(ctx: Any, *cotangents: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        op, tensors = ctx.op, ctx.saved_tensors
        given = {n: x for n, x in enumerate(cotangents) if x is not None}
        reached = op.computation.reached_from(given)
        wanted = tuple(n for n in reached if n < len(tensors) and ctx.needs_input_grad[n + 1])
        gradients: Tensors = ()
        if wanted:
            operands = map(
                transforms.unwrap_if_dead, (*_with_constants(op, tensors), *given.values())
            )
            pullback = family_of(op).pulled_back(tuple(given), wanted)
            gradients = call_transformed(pullback, list(operands), may_be_batched=True)
        return None, *map(dict(zip(wanted, gradients, strict=True)).get, range(len(tensors)))


def _under_functorch(op: Op, tensors: Tensors, anchor: Any) -> Tensors:
    tensors, transform = (
        list(map(transforms.unwrap_if_dead, tensors)),
        transforms.innermost_transform(),
    )
    if transform.key() == transforms.Kind.Vmap:
        return _under_vmap(op, tensors, anchor, transform)
    if transform.key() == transforms.Kind.Jvp:
        return _with_tangents(op, tensors, lambda op, x: _below(op, x, anchor, transform))
    if transform.key() != transforms.Kind.Grad:
        raise UnsupportedError("compiled code cannot run under torch.func.functionalize")
    tensors, _ = transform.lift(tensors, {})
    if not (torch.is_grad_enabled() and any(x.requires_grad for x in tensors)):
        return _below(op, tensors, anchor, transform)
    with transforms.enable_single_level_autograd_function():
        return _Level.apply((op, anchor, transform), *tensors)  # type: ignore[no-any-return]


def _plainly(op: Op, tensors: Tensors, anchor: Any, may_be_batched: bool) -> Tensors:
    batched = {
        n: x
        for n, x in enumerate(tensors if may_be_batched else ())
        if transforms.is_legacy_batched(x)
    }
    if not batched:
        return op(*tensors, anchor=anchor)
    pairs = {n: transforms.unwrap_legacy_batched(x) for n, x in batched.items()}
    level = min(level for _, level in pairs.values())
    stacks = {n: x for n, (x, own) in pairs.items() if own == level}
    return [
        transforms.wrap_legacy_batched(x, 0, level) for x in _mapped(op, stacks, tensors, anchor)
    ]


def call_transformed(
    op: Op, tensors: Tensors, anchor: torch.Tensor | None = None, may_be_batched: bool = False
) -> Tensors:
    """As `op(*tensors)`. Only cotangents and tangents may be batched outside `torch.func`."""
    if transforms.is_under_functorch():
        return _under_functorch(op, tensors, anchor)
    if transforms.is_in_forward_mode():
        return _with_tangents(op, tensors, lambda op, x: _plainly(op, x, anchor, True))
    return _plainly(op, tensors, anchor, may_be_batched)


def is_transformed(tensors: Sequence[torch.Tensor]) -> bool:
    return transforms.is_under_transform() or any(map(transforms.is_legacy_batched, tensors))
