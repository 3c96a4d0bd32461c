"""Softmax and its logarithm."""

import math
from collections.abc import Callable

import nn_mlir as nn
from nn_mlir import Array

from .operands import is_empty
from .registry import Result, aten, lowering


def _apply(function: Callable[[Array, int], Array], out: Result, x: Array, dim: int) -> Array:
    """ATen takes a scalar for a vector of one."""
    return function(nn.atleast_1d(x.astype(out.dtype)), dim).reshape(out.shape)


@lowering(aten._softmax.default)
def softmax(out: Result, x: Array, dim: int) -> Array:
    return _apply(nn.softmax, out, x, dim)


@lowering(aten._log_softmax.default)
def log_softmax(out: Result, x: Array, dim: int) -> Array:
    return _apply(nn.log_softmax, out, x, dim)


def is_masked_out(scores: Array, axis: int) -> Array:
    """Which rows are all -inf. The result keeps `axis`."""
    return nn.stop_gradient(scores).max(axis, keepdims=True) == -math.inf


@lowering(aten._safe_softmax.default)
def safe_softmax(out: Result, x: Array, dim: int) -> Array:
    """A row of -inf gives zeros, in every derivative too."""

    def guarded(scores: Array, axis: int) -> Array:
        if is_empty(scores):
            return scores
        is_blind = is_masked_out(scores, axis)
        return nn.where(is_blind, 0, nn.softmax(nn.where(is_blind, 0, scores), axis))

    return _apply(guarded, out, x, dim)
