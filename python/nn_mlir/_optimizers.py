"""Optimizers whose whole update is one op in the compiled step."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np

from . import tree as pytrees
from ._numpy.creation import zeros, zeros_like
from ._tracing import dtypes, trees
from ._tracing.array import Array, ArrayLike
from ._tracing.constants import lift
from ._tracing.conversion import as_int64, cast
from ._tracing.entry import operation, transformation
from ._tracing.errors import ShapeError, TraceError
from ._tracing.primitives import values

T = TypeVar("T")
LearningRate: TypeAlias = ArrayLike | Callable[[Array], ArrayLike]


@dataclass(frozen=True)
class Optimizer:
    """What `sgd` and `adam` return. It holds no arrays: its state is passed in and out.

    Donate the parameters and the state to the compiled step, and they are updated in place.
    """

    __module__ = "nn_mlir"
    _op: str
    _learning_rate: LearningRate
    # The op's groups of operands that have an array for each parameter.
    _slots: tuple[str, ...]
    _settings: tuple[tuple[str, float], ...]

    def init(self, params: object) -> dict[str, Any]:
        """The first state: "step" counts the updates, and each other entry is like `params`.

        The state of a 16-bit parameter is float32.
        """

        slots = {slot: pytrees.map(_first_state, params) for slot in self._slots}
        return {"step": zeros((), np.int64), **slots}

    @transformation
    def update(self, params: T, grads: T, state: dict[str, Any]) -> tuple[T, dict[str, Any]]:
        """Returns the next parameters and the next state."""
        if not isinstance(state, dict) or state.keys() != {"step", *self._slots}:
            raise TraceError(
                f"update takes (params, grads, state), with a state from this {self._op}'s init"
            )
        parameters, structure = trees.lift_leaves(params)
        names = trees.leaf_names(structure, "params")
        for x, name in zip(parameters, names, strict=True):
            if not dtypes.is_float(x.dtype) or dtypes.is_complex(x.dtype):
                raise TraceError(f"{name} is {x._describe()}, but a parameter must be a real float")

        def like_parameters(tree: object, what: str, fit: Callable[[Array], Array]) -> list[Array]:
            leaves = map(lift, trees.leaves_like(tree, structure, what, "params"))
            found = zip(leaves, parameters, trees.leaf_names(structure, what), names, strict=True)
            return [trees.match(fit(x), fit(model), *both) for x, model, *both in found]

        groups = {"parameters": parameters, "gradients": like_parameters(grads, "grads", lift)}
        for slot in self._slots:
            groups[slot] = like_parameters(state[slot], f"state[{slot!r}]", _widen)
        step = as_int64(state["step"], "the step")
        results = self._emit(groups, step) if parameters else []
        count = len(parameters)
        new, *slots = (
            trees.unflatten(structure, results[n * count :][:count])
            for n in range(1 + len(self._slots))
        )
        return new, {"step": step + 1, **dict(zip(self._slots, slots, strict=True))}

    def _emit(self, groups: dict[str, list[Array]], step: Array) -> list[Array]:
        schedule, parameters = self._learning_rate, groups["parameters"]
        rate = lift(schedule(step) if callable(schedule) else schedule)
        if rate.ndim or step.ndim:
            raise ShapeError(
                f"the rate and step must be scalars: {rate._describe()}, {step._describe()}"
            )
        rate = cast(
            rate, dtypes.join((x.dtype, False) for x in (*parameters, lift(np.float32(0))))[0]
        )
        state = [groups[slot] for slot in self._slots]
        scalars = [[rate], [step]] if self._op == "adam" else [[rate]]
        # Without a momentum, the list of velocities is empty.
        operands = [
            values(x) for x in (*scalars, parameters, groups["gradients"], *(state or [[]]))
        ]
        updated = [x for group in (parameters, *state) for x in group]
        return trees.emit_like(f"nn.{self._op}", operands, updated, (), dict(self._settings))


def _widen(x: Array) -> Array:
    """In 16 bits, a second moment underflows or stops decaying."""
    return cast(x, dtypes.FLOAT32) if dtypes.is_float(x.dtype) and x.itemsize < 4 else x


@operation
def _first_state(parameter: ArrayLike) -> Array:
    return zeros_like(_widen(lift(parameter)))


def _setting(name: str, value: float, limit: float = math.inf) -> tuple[str, float]:
    if not 0 <= float(value) < limit:
        raise ShapeError(f"{name} must lie in [0, {limit}), but is {value}")
    return name, float(value)


def sgd(
    learning_rate: LearningRate,
    momentum: float = 0.0,
    *,
    nesterov: bool = False,
    weight_decay: float = 0.0,
) -> Optimizer:
    """Gradient descent, with PyTorch's momentum and weight decay.

    `learning_rate` is a number, a traced one, or a function of the number of updates made so far.
    """
    if nesterov and not momentum:
        raise ShapeError("nesterov needs a momentum")
    settings = _setting("momentum", momentum), _setting("weight_decay", weight_decay)
    slots = ("velocities",) if momentum else ()
    return Optimizer("sgd", learning_rate, slots, (*settings, ("nesterov", bool(nesterov))))


def adam(
    learning_rate: LearningRate = 1e-3,
    beta1: float = 0.9,
    beta2: float = 0.999,
    *,
    epsilon: float = 1e-8,
    weight_decay: float = 0.0,
) -> Optimizer:
    """Adam, with decoupled weight decay (AdamW). `learning_rate` is as in `sgd`."""
    settings = (
        _setting("beta1", beta1, 1),
        _setting("beta2", beta2, 1),
        _setting("epsilon", epsilon),
        _setting("weight_decay", weight_decay),
    )
    return Optimizer("adam", learning_rate, ("first_moments", "second_moments"), settings)
