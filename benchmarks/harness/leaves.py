"""Compares the arrays that two libraries gave in one process."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .agreement import GRADIENT_TOLERANCE, judge


def require_same_leaves(name: str, found: Sequence[Any], wanted: Sequence[Any]) -> None:
    """Ends the process unless a peer's arrays, of any library, agree with the `wanted` ones."""
    pairs = [(np.asarray(a), np.asarray(b)) for a, b in zip(found, wanted, strict=True)]
    distances = [float(np.linalg.norm(a - b)) for a, b in pairs]
    if fault := judge(distances, [float(np.linalg.norm(b)) for _, b in pairs], GRADIENT_TOLERANCE):
        raise SystemExit(f"error: {name} disagrees with nn-mlir: {fault}")
