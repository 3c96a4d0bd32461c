"""Compares the backend with eager PyTorch."""

import copy

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import nn_mlir.torch


def compiled(function, strict=True, **options):
    return torch.compile(function, backend="nn_mlir", options={"strict": strict}, **options)


def random(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, requires_grad=True)


def _copy(tensor):
    return tensor.detach().clone().requires_grad_(tensor.requires_grad)


def derivatives(outputs, inputs, order):
    """The gradients of a fixed random function of `outputs`, then of one of those, and so on.

    The last are not recorded, and the first are taken both ways, since the two paths differ.
    """
    generator = torch.Generator()
    found = []
    for level in range(order):
        live = {n: x for n, x in enumerate(outputs) if torch.is_tensor(x) and x.requires_grad}
        if not live or not inputs:
            break
        # Seeded by position, since only one side may know that a gradient is constant.
        weights = [
            torch.randn(x.shape, generator=generator.manual_seed(1000 * level + n)).to(x)
            for n, x in live.items()
        ]
        # The square makes the next level depend on this one, even for a linear function.
        loss = sum(
            (x * (w + x * (level > 0))).sum().real
            for x, w in zip(live.values(), weights, strict=True)
        )
        found.append(torch.autograd.grad(loss, inputs, retain_graph=True, allow_unused=True))
        if level + 1 < order:
            outputs = torch.autograd.grad(loss, inputs, create_graph=True, allow_unused=True)
            found.append(outputs)
    return found


def assert_same_derivatives(actual, expected, inputs, **tolerances):
    """Past the first order, one side may know that a gradient is zero where the other does not."""
    assert [x is None for x in tree_leaves(actual[:1])] == [
        x is None for x in tree_leaves(expected[:1])
    ]
    zeros = [torch.zeros_like(x) for x in inputs]
    for level in range(max(len(actual), len(expected))):
        sides = [side[level] if level < len(side) else zeros for side in (actual, expected)]
        filled = [[z if x is None else x for x, z in zip(s, zeros, strict=True)] for s in sides]
        torch.testing.assert_close(*filled, equal_nan=True, **tolerances)


def assert_matches_eager(function, *args, order=2, strict=True, **tolerances):
    """Compares results, changed arguments and buffers, and derivatives up to `order`."""
    torch._dynamo.reset()
    is_module = isinstance(function, torch.nn.Module)
    sides = []
    for wrap in (lambda f: compiled(f, strict), lambda f: f):
        own = copy.deepcopy(function) if is_module else function
        own_args = tree_map_only(torch.Tensor, _copy, args)
        state = [x for x in tree_leaves(own_args) if torch.is_tensor(x)]
        state += [*own.parameters(), *own.buffers()] if is_module else []
        outputs = tree_leaves(wrap(own)(*own_args))
        inputs = [x for x in state if x.requires_grad]
        sides.append((outputs, state, derivatives(outputs, inputs, order)))
    (outputs, state, actual), (eager_outputs, eager_state, expected) = sides
    torch.testing.assert_close(outputs, eager_outputs, equal_nan=True, **tolerances)
    torch.testing.assert_close(state, eager_state, equal_nan=True, **tolerances)
    assert [getattr(x, "requires_grad", None) for x in outputs] == [
        getattr(x, "requires_grad", None) for x in eager_outputs
    ]
    assert_same_derivatives(actual, expected, inputs, **tolerances)


def assert_same_calls(run, function, *args, order=1, weights=(), **tolerances):
    """Compares one call of `run`, which is compiled and may have been called before."""
    inputs = [x for x in (*tree_leaves(args), *weights) if torch.is_tensor(x) and x.requires_grad]
    sides = [tree_leaves(f(*args)) for f in (run, function)]
    torch.testing.assert_close(*sides, equal_nan=True, **tolerances)
    found = [derivatives(outputs, inputs, order) for outputs in sides]
    # A whole step may give zeros for a weight that eager knows to have no part in a gradient.
    assert_same_derivatives([inputs, *found[0]], [inputs, *found[1]], inputs, **tolerances)


def events(kind):
    return [event for event in nn_mlir.torch.report().events if event.kind == kind]
