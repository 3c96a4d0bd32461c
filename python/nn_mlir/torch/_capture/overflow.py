"""Numbers that do not fit a tensor's dtype. Some ops wrap them around, and others raise."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from .._errors import UnsupportedError
from .._internals import schema_of, tree_map, without_dispatch_modes
from .._internals.symbols import hint_of
from .._nodes import tensors_in
from .recording import Op

# Depending on the version, these raise for such a bound or ignore it.
_BOUNDED = ("clamp", "clamp_max", "clamp_min", "hardtanh")


def _fits(number: float, dtypes: Iterable[torch.dtype]) -> bool:
    for dtype in {x.to_real() for x in dtypes} - {torch.bool}:
        limits = (torch.finfo if dtype.is_floating_point else torch.iinfo)(dtype)
        is_special = dtype.is_floating_point and not math.isfinite(number)
        if not (is_special or limits.min <= number <= limits.max):
            return False
    return True


def _zeros_for(fake: torch.Tensor) -> torch.Tensor:
    return torch.zeros(list(map(hint_of, fake.shape)), dtype=fake.dtype, device="cpu")


def refuse_overflow(op: Op, arguments: Sequence[Any]) -> None:
    """Leaves an op to eager if that refuses one of its numbers, which fake tensors do not."""
    given = zip(schema_of(op.target).arguments, arguments, strict=True)
    numbers = [x for slot, x in given if "number" in str(slot.type) and isinstance(x, int | float)]
    if all(_fits(x, (y.dtype for y in tensors_in((arguments, op.result)))) for x in numbers):
        return
    if op.target.overloadpacket.__name__ in _BOUNDED:
        raise UnsupportedError("a bound does not fit the tensor's dtype")
    with without_dispatch_modes():
        args, kwargs = tree_map(
            lambda x: _zeros_for(x) if torch.is_tensor(x) else hint_of(x), (op.args, op.kwargs)
        )
        try:
            op.target(*args, **{k: v for k, v in kwargs.items() if k != "device"})
        except (IndexError, RuntimeError) as error:
            # Other errors may come from the zeros.
            if "overflow" in str(error).lower():
                raise UnsupportedError(str(error)) from None
