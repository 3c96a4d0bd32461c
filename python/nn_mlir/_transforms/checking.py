"""Compares derivatives with finite differences."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._tracing import dtypes, ir, pairs, sizes, trees
from .._tracing.array import Array
from .._tracing.constants import lift, to_numpy
from .._tracing.conversion import cast
from .._tracing.entry import Entry
from .._tracing.errors import GradientError, ShapeError, TraceError
from .._tracing.trees import Tree
from ..program import Program
from .derivatives import grad, jvp
from .signatures import declare_inputs, describe_input

Mode: TypeAlias = Literal["reverse", "forward", "rev", "fwd"]
_Data: TypeAlias = list[NDArray[Any]]
_Scalar: TypeAlias = Callable[[list[Array]], Array]

_JAX_MODES: dict[str, Mode] = {"rev": "reverse", "fwd": "forward"}

# A step that crosses a kink is too long, and one lost in rounding is too short. One must agree.
_STEPS = (1e-5, 1e-6, 1e-7)


def _inner(a: Sequence[Array], b: Sequence[Array]) -> Array:
    return sum(((x * y).sum() for x, y in zip(a, b, strict=True)), lift(0.0))


def _along(function: _Scalar, direction: list[Array], mode: Mode) -> _Scalar:
    if mode == "reverse":
        return lambda point: _inner(grad(function)(point), direction)
    return lambda point: lift(jvp(function, (point,), (direction,))[1])


class _Subject:
    """The function under test, as one from a list of f64 arrays to another."""

    def __init__(self, function: Callable[..., Any], args: Sequence[Tree]) -> None:
        self._function = function
        self._leaves, self._structure = trees.flatten(tuple(args))
        names = trees.leaf_names(self._structure, "args")
        self._places = [n for n, leaf in enumerate(self._leaves) if self._is_float(leaf)]
        given = [to_numpy(self._leaves[n]) for n in self._places]
        self._is_complex = [dtypes.is_complex(x.dtype) for x in given]
        self.point = [dtypes.stored(x).astype(np.float64) for x in given]
        self.input_names = [names[n] for n in self._places]
        with ir.tracing(ir.Trace(widens_floats=True)) as trace:
            outputs = self(_declare(self.point))
        if not self.point or not outputs:
            raise TraceError("check_gradients needs a float among the arguments and the results")
        if not all(sizes.is_static(x._sizes) for x in outputs):
            raise ShapeError("check_gradients needs results of static shapes")
        self.output_shapes = [x.shape for x in outputs]
        text = "".join([*trace.root.lines, *trace.functions.values()])
        self.has_forward_mode = "nn.custom_vjp" not in text

    @staticmethod
    def _is_float(leaf: object) -> bool:
        is_data = isinstance(leaf, float | complex) or hasattr(leaf, "dtype")
        return is_data and dtypes.is_float(to_numpy(leaf).dtype)

    def __call__(self, point: list[Array]) -> list[Array]:
        leaves = [lift(x) if isinstance(x, np.ndarray) else x for x in self._leaves]
        for place, x, is_complex in zip(self._places, point, self._is_complex, strict=True):
            leaves[place] = pairs.from_interleaved(x) if is_complex else x
        outputs, structure = trees.lift_leaves(self._function(*self._structure.unflatten(leaves)))
        is_float = [dtypes.is_float(x.dtype) for x in outputs]
        self.output_names = list(
            itertools.compress(trees.leaf_names(structure, "result"), is_float)
        )
        return [
            cast(pairs.interleaved(x) if dtypes.is_complex(x.dtype) else x, dtypes.FLOAT64)
            for x in itertools.compress(outputs, is_float)
        ]


def _declare(data: _Data) -> list[Array]:
    return declare_inputs(describe_input(x, "") for x in data)


def _one_at_a_time(data: _Data, names: Sequence[str]) -> Iterator[tuple[str, _Data]]:
    for chosen, name in enumerate(names):
        yield name, [x * (n == chosen) for n, x in enumerate(data)]


def check_gradients(
    function: Callable[..., Any],
    args: Sequence[Tree],
    order: int = 1,
    modes: Sequence[Mode] | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 1e-7,
    target: str = "cpu",
) -> None:
    """Raises `GradientError` unless the derivatives of `function(*args)` match central differences.

    Every float is made a float64 first. Each float in `args` is checked, along random directions,
    at each order up to `order` and in every mix of `modes`. Those are "reverse" and "forward" by
    default, or "reverse" alone for a function that uses `custom_vjp`.
    """
    if not isinstance(args, tuple | list):
        raise TraceError("check_gradients takes the function's arguments as a tuple")
    modes = None if modes is None else [_JAX_MODES.get(mode, mode) for mode in modes]
    if order < 1 or (modes is not None and not (modes and set(modes) <= {"reverse", "forward"})):
        raise ShapeError(
            f'order must be positive, and modes "reverse" or "forward": {order}, {modes}'
        )
    subject = _Subject(function, args)
    if modes is None:
        modes = ["reverse", "forward"] if subject.has_forward_mode else ["reverse"]
    chains = [x for n in range(order + 1) for x in itertools.product(modes, repeat=n)]
    random = np.random.default_rng(0)
    weights = [random.standard_normal(shape) for shape in subject.output_shapes]
    directions = [[random.standard_normal(x.shape) for x in subject.point] for _ in range(order)]
    evaluate = _compile(subject, chains, weights, order, target)

    def compare(chain: tuple[Mode, ...], weights: _Data, direction: _Data, what: str) -> None:
        along = [*directions[: len(chain) - 1], direction, *directions[len(chain) :]]

        def value(chain: tuple[Mode, ...], step: float) -> float:
            point = [x + step * dx for x, dx in zip(subject.point, direction, strict=True)]
            return evaluate(point, weights, along)[chains.index(chain)]

        derived, estimates = value(chain, 0), []
        for step in _STEPS:
            ahead, behind = value(chain[:-1], step), value(chain[:-1], -step)
            estimates.append((ahead - behind) / (2 * step))
            rounding = 2 * math.ulp(ahead) / step
            if (
                abs(derived - estimates[-1])
                <= atol + rtol * abs(estimates[-1]) + rounding
                < math.inf
            ):
                return
        raise GradientError(
            f"the derivative of order {len(chain)} ({' over '.join(reversed(chain))} mode) {what} "
            f"is {derived:.9g} along a random direction, "
            f"but finite differences give {estimates[0]:.9g}"
        )

    for chain in chains[1:]:
        direction = directions[len(chain) - 1]
        for name, alone in _one_at_a_time(direction, subject.input_names):
            compare(chain, weights, alone, f"with respect to {name}")
        # A small result's error must not hide behind a large one.
        for name, alone in _one_at_a_time(weights, subject.output_names):
            compare(chain, alone, direction, f"of {name}")


def _compile(
    subject: _Subject, chains: Sequence[tuple[Mode, ...]], weights: _Data, order: int, target: str
) -> Callable[[_Data, _Data, list[_Data]], list[float]]:
    """For each chain of modes, that derivative of the weighted sum of the subject's results."""
    with ir.tracing(ir.Trace(widens_floats=True)):
        point, traced_weights = _declare(subject.point), _declare(weights)
        directions = [_declare(subject.point) for _ in range(order)]
        scalars: dict[tuple[Mode, ...], _Scalar] = {
            (): lambda x: _inner(subject(x), traced_weights)
        }
        for chain in chains[1:]:
            scalars[chain] = _along(scalars[chain[:-1]], directions[len(chain) - 1], chain[-1])
        parameters = [x._value() for x in itertools.chain(point, traced_weights, *directions)]
        entry = Entry.close(parameters, [scalar(point) for scalar in scalars.values()])
    text, constants = entry.text(largest_embedded=0)
    compiled = Program(text, "<traced>").compile(target=target)
    return lambda point, weights, directions: [
        float(np.asarray(x))
        for x in compiled(*itertools.chain(point, weights, *directions), *constants)
    ]
