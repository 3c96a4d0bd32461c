"""Whether two implementations of a training step computed the same thing."""

import math
from collections.abc import Sequence

LOSS_TOLERANCE = 1e-4
# Rounding puts a few of the millions of activations on the other side of a kink, and each
# changes the gradients before it by far more than rounding does.
GRADIENT_TOLERANCE = 1e-2
# Another framework rounds differently throughout. PyTorch's own two memory formats are 1% apart on
# a ResNet, and JAX is 2% from it on the spatial transformer.
PEER_TOLERANCE = 5e-2
# Some gradients, such as that of a key's bias, are zero but for rounding. They are measured
# against this share of the whole gradient's length.
NEGLIGIBLE = 1e-4


def disagreement(
    found: Sequence[Sequence[float]],
    wanted: Sequence[Sequence[float]],
    gradient_tolerance: float = GRADIENT_TOLERANCE,
) -> str | None:
    """Compares the loss and each gradient, all flattened, by the length of their difference."""
    distances = [math.dist(ours, theirs) for ours, theirs in zip(found, wanted, strict=True)]
    return judge(distances, [math.hypot(*values) for values in wanted], gradient_tolerance)


def judge(
    distances: Sequence[float], lengths: Sequence[float], gradient_tolerance: float
) -> str | None:
    """The same, given each result's distance from the wanted one, and that one's length."""
    floor = NEGLIGIBLE * math.hypot(*lengths[1:])
    for index, (distance, length) in enumerate(zip(distances, lengths, strict=True)):
        error = distance / (max(length, floor) or 1)
        if not error <= (gradient_tolerance if index else LOSS_TOLERANCE):
            return f"result {index} has a relative error of {error:.2g}"
    return None
