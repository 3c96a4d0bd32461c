"""OpInfo's samples, as functions of tensors, with what eager gives for them."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal import common_methods_invocations
from torch.testing._internal.common_device_type import (
    onlyCUDA,
    precisionOverride,
    toleranceOverride,
)
from torch.testing._internal.opinfo.core import DecorateInfo
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from .extra import EXTRA_OPS

# Random ops come wrapped so that they leave the generator as it was, which would hide their draws.
common_methods_invocations.wrapper_set_seed = lambda op, *args, **kwargs: op(*args, **kwargs)

OPS = {}
for _op in (*common_methods_invocations.op_db, *EXTRA_OPS):
    # A few names have several entries.
    OPS[_op.full_name + "+" * sum(name.rstrip("+") == _op.full_name for name in OPS)] = _op


@dataclass
class Outcome:
    # The results, and then the arguments as the call left them.
    values: list
    # For each order, a tensor or None for each argument.
    gradients: list

    def labelled(self):
        yield from ((f"value {n}", x) for n, x in enumerate(self.values))
        for order, gradients in enumerate(self.gradients, 1):
            yield from ((f"gradient {n} of order {order}", x) for n, x in enumerate(gradients))


def is_inexact(dtype):
    return dtype.is_floating_point or dtype.is_complex


def widened(tensor):
    return tensor.to(torch.promote_types(tensor.dtype, torch.float64))


def _copy(tensor):
    """Keeps the strides and the offset."""
    if tensor.layout != torch.strided:
        return tensor
    storage = tensor.untyped_storage().clone()
    place = (tensor.storage_offset(), tensor.shape, tensor.stride())
    return tensor.new_empty(0).set_(storage, *place).requires_grad_(tensor.requires_grad)


def _weights(position, order, like):
    """The same for a tensor of any precision. Ones would hide a gradient that is misplaced."""
    generator = torch.Generator().manual_seed(1000 * order + position)
    narrow = torch.complex64 if like.is_complex() else torch.float32
    return torch.randn(like.shape, generator=generator, dtype=narrow).to(like.dtype)


def differentiate(groups, order):
    """Takes pairs of arguments and results, and gives each pair's gradients of every order.

    All go through one backward pass, so that a batch needs one program for each order.
    """
    inputs = [x for arguments, _ in groups for x in arguments if x.requires_grad]
    results, found = [outputs for _, outputs in groups], [[] for _ in groups]
    for level in range(1, order + 1):
        pairs = [
            (y, _weights(position, level, y))
            for outputs in results
            for position, y in enumerate(outputs)
            if y is not None and y.requires_grad
        ]
        by_id = {}
        if pairs:
            outputs, weights = zip(*pairs, strict=True)
            gradients = torch.autograd.grad(
                outputs, inputs, weights, allow_unused=True, create_graph=level < order
            )
            by_id = dict(zip(map(id, inputs), gradients, strict=True))
        results = [[by_id.get(id(x)) for x in arguments] for arguments, _ in groups]
        for orders, gradients in zip(found, results, strict=True):
            orders.append(gradients)
    return found


@dataclass
class Case:
    number: int
    summary: str
    function: Callable
    tensors: list
    order: int
    # Its values are drawn, or are whatever the memory held.
    is_random: bool = False
    is_dynamic: bool = False

    def arguments(self):
        return list(map(_copy, self.tensors))

    @functools.cached_property
    def expected(self):
        state = torch.get_rng_state()
        outcome = self._in_eager(self.arguments())
        self.is_random |= not torch.equal(state, torch.get_rng_state())
        return outcome

    def in_double_precision(self):
        def widen(x):
            wide = widened(x.detach()) if is_inexact(x.dtype) else x.clone()
            return wide.requires_grad_(x.requires_grad)

        return self._in_eager(list(map(widen, self.tensors)))

    def _in_eager(self, arguments):
        results = self.function(*arguments)
        while True:
            try:
                (gradients,) = differentiate([(arguments, results)], self.order)
                return Outcome([*results, *arguments], gradients)
            except RuntimeError:
                # Eager has no derivative of this order to compare with.
                self.order -= 1
                results = self.function(*arguments)


def _case(op, number, sample, order):
    leaves, structure = tree_flatten((sample.input, sample.args, sample.kwargs))
    places = [place for place, leaf in enumerate(leaves) if torch.is_tensor(leaf)]

    def call(*tensors):
        given = dict(zip(places, tensors, strict=True))
        first, args, kwargs = tree_unflatten([given.get(*x) for x in enumerate(leaves)], structure)
        # The backend has PyTorch take a returned view again. A copy of one is compiled.
        return [y.clone() for y in tree_leaves(op(first, *args, **kwargs)) if torch.is_tensor(y)]

    tensors = [leaves[place] for place in places]
    return Case(number, sample.summary(), call, tensors, order, op.has_nondeterministic_output)


def _flattened(case):
    """The ATen ops of the case's first gradients, as `make_fx` lists them. None if it has none."""

    def gradients(*tensors):
        outputs = [y for y in case.function(*tensors) if y.requires_grad]
        inputs, cotangents = (
            [x for x in tensors if x.requires_grad],
            [y.atan() + 2 for y in outputs],
        )
        found = torch.autograd.grad(outputs, inputs, cotangents, allow_unused=True)
        return [x.clone() for x in found if x is not None]

    if not case.expected.gradients or case.is_random:
        return None
    # A cotangent in 16 bits would be held to the tolerance of a wider gradient.
    if any(y.itemsize == 2 for y in case.expected.values if y.is_floating_point()):
        return None
    try:
        graph = make_fx(gradients)(*case.arguments())
        graph(*case.arguments())
    except RuntimeError:
        return None
    return replace(case, function=graph.forward)


FORMS = {
    "plain": lambda case: case,
    "dynamic": lambda case: replace(case, is_dynamic=True),
    "flattened": _flattened,
}


def cases_of(op, dtype, order):
    if dtype not in op.supported_dtypes("cpu") or onlyCUDA in op.decorators:
        return []
    has_gradient = dtype in op.supported_backward_dtypes("cpu") and is_inexact(dtype)
    samples = op.sample_inputs("cpu", dtype, requires_grad=has_gradient)
    return [_case(op, *each, order * has_gradient) for each in enumerate(samples)]


def tolerances_of(op, dtype):
    """`torch.testing`'s defaults, or the widest that the OpInfo sets for a test on the CPU."""
    rtol, atol = torch.testing._comparison.default_tolerances(dtype)
    for entry in op.decorators:
        decorators = [entry]
        if isinstance(entry, DecorateInfo):
            applies = entry.is_active(entry.cls_name, entry.test_name, "cpu", dtype, {})
            decorators = entry.decorators if applies else []
        for decorator in decorators:
            if isinstance(decorator, toleranceOverride) and dtype in decorator.d:
                rtol, atol = max(rtol, decorator.d[dtype].rtol), max(atol, decorator.d[dtype].atol)
            elif isinstance(decorator, precisionOverride):
                atol = max(atol, decorator.d.get(dtype, 0))
    return rtol, atol
