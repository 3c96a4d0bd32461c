"""A research problem's training step, in each way that PyTorch can run it."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import torch
from torch import Tensor

from ..workloads.research import Problem
from .inductor import with_traced_gradients

# Gives the loss, and then each weight's gradient. Calls go round the problem's batches.
Step: TypeAlias = Callable[[], Sequence[Tensor]]
# Inductor has no double backward. These are the ways round that.
SPELLINGS = ("make_fx", "trace_autograd_ops", "torch.func")


def _flatten(problem: Problem, batch: Sequence[Tensor]) -> Step:
    """Traces the whole step into one graph first."""
    from torch._decomp import core_aten_decompositions
    from torch.fx.experimental.proxy_tensor import make_fx
    from torch.nn.utils.stateless import _reparametrize_module

    names = [name for name, _ in problem.model.named_parameters()]

    def whole(weights: Sequence[Tensor], *inputs: Tensor) -> list[Tensor]:
        leaves = [weight.detach().requires_grad_() for weight in weights]
        with _reparametrize_module(problem.model, dict(zip(names, leaves, strict=True))):
            loss = problem.loss(problem.model, *inputs)
        return [loss.detach(), *torch.autograd.grad(loss, leaves, materialize_grads=True)]

    weights = [weight.detach() for weight in problem.model.parameters()]
    is_cuda = weights[0].is_cuda
    for tensor in (*weights, *batch) if is_cuda else ():
        torch._dynamo.mark_static_address(tensor)
    graph = make_fx(whole, core_aten_decompositions())(weights, *batch)
    compiled = torch.compile(graph, mode="reduce-overhead" if is_cuda else None, dynamic=False)

    def run() -> Sequence[Tensor]:
        torch.compiler.cudagraph_mark_step_begin()
        results: Sequence[Tensor] = compiled(weights, *batch)
        return results

    return run


def _loss_of(problem: Problem, contender: str) -> Callable[..., Tensor] | None:
    if contender == "nn_mlir":
        import nn_mlir.torch

        return nn_mlir.torch.compile(problem.loss, strict=True)
    if contender == "trace_autograd_ops":
        return with_traced_gradients(problem.loss, problem.variable)
    if contender == "torch.func":
        loss = problem.functional_loss
        return loss and torch.compile(loss, fullgraph=True, dynamic=False)
    return problem.loss


def make_step(problem: Problem, contender: str) -> Step | None:
    """For `nn_mlir`, `eager` or a spelling. None if the problem is not written in that one."""
    weights = list(problem.model.parameters())

    def train(loss: Callable[..., Tensor], batch: Sequence[Tensor]) -> list[Tensor]:
        value = loss(problem.model, *batch)
        value.backward()
        gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
        for weight in weights:
            weight.grad = None
        return [value.detach(), *gradients]

    if contender == "make_fx":
        steps = [_flatten(problem, batch) for batch in problem.batches]
    elif loss := _loss_of(problem, contender):
        steps = [functools.partial(train, loss, batch) for batch in problem.batches]
    else:
        return None
    turns = itertools.cycle(steps)
    return lambda: next(turns)()
