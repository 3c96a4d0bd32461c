"""What long_runs.py watches in Python: `steps|cycles WARM_UP COUNT`, or `loop|product SIZE`."""

import contextlib
import gc
import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import nn_mlir as nn


def make_step(width: int) -> Callable[[], object]:
    """Each `width` brings other types, so no cache can serve two."""
    x, state = np.ones(16 * width, np.float32), {"w": np.ones((), np.float32)}

    @nn.jit
    def update(state: dict[str, Any], x: Any) -> dict[str, Any]:
        gradient = nn.grad(lambda w: nn.relu(x * w).mean())(state["w"])
        return {"w": state["w"] - 0.01 * gradient}

    return lambda: state.update(update(state, x))


def repeat(compiles: bool, counts: list[int]) -> None:
    step, widths = make_step(64), itertools.count(2)
    for count in counts:
        for _ in range(count):
            (make_step(next(widths)) if compiles else step)()
        gc.collect()
        input("paused\n")


def await_interruptions(work: str, size: int) -> None:
    arguments: tuple[Any, ...]
    trial: tuple[Any, ...]
    if work == "loop":
        function = nn.jit(lambda x: nn.while_loop(lambda a: a >= 0, lambda a: nn.sqrt(a + 2), x))
        arguments, trial = (np.float32(1),), (np.float32(-1),)
    else:
        function = nn.jit(lambda x: x @ x)
        arguments = trial = (np.zeros((size, size), np.float32),)
    function(*trial)
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            print("calling", flush=True)
            while True:
                function(*arguments)


if __name__ == "__main__":
    mode, numbers = sys.argv[1], [int(word) for word in sys.argv[2:]]
    if mode in ("steps", "cycles"):
        repeat(mode == "cycles", numbers)
    else:
        await_interruptions(mode, *numbers)
