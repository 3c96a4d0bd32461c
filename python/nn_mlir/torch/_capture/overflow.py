"""Numbers that do not fit a tensor's dtype. Some ops wrap them around, and others raise."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.fx import Node

from .._errors import UnsupportedError
from .._internals import schema_of, without_dispatch_modes
from .._nodes import tensors_in

# Depending on the version, these raise for such a bound or ignore it.
_BOUNDED = ("clamp", "clamp_max", "clamp_min", "hardtanh")


def _fits(number: float, dtypes: Iterable[torch.dtype]) -> bool:
    for dtype in {x.to_real() for x in dtypes} - {torch.bool}:
        limits = (torch.finfo if dtype.is_floating_point else torch.iinfo)(dtype)
        is_special = dtype.is_floating_point and not math.isfinite(number)
        if not (is_special or limits.min <= number <= limits.max):
            return False
    return True


def _zeros_for(node: Node) -> Any:
    fake = node.meta["val"]
    return torch.zeros(tuple(fake.shape), dtype=fake.dtype, device="cpu")


def refuse_overflow(node: Node, arguments: Sequence[Any]) -> None:
    """Leaves an op to eager if that refuses one of its numbers, which fake tensors do not."""
    given = zip(schema_of(node.target).arguments, arguments, strict=True)
    numbers = [x for slot, x in given if "number" in str(slot.type) and isinstance(x, int | float)]
    tensors = tensors_in([x.meta.get("val") for x in (node, *node.all_input_nodes)])
    if all(_fits(number, (x.dtype for x in tensors)) for number in numbers):
        return
    if node.target.overloadpacket.__name__ in _BOUNDED:
        raise UnsupportedError("a bound does not fit the tensor's dtype")
    with without_dispatch_modes():
        args, kwargs = torch.fx.map_arg((node.args, node.kwargs), _zeros_for)
        try:
            node.target(*args, **{k: v for k, v in kwargs.items() if k != "device"})
        except (IndexError, RuntimeError) as error:
            # Other errors may come from the zeros.
            if "overflow" in str(error).lower():
                raise UnsupportedError(str(error)) from None
