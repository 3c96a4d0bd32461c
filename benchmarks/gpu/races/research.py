"""The research steps, on a device."""

import dataclasses

from ...frontends.research_steps import make_step
from ...workloads.research import PROBLEMS, problem
from .heats import WARM_STEPS, Step

__all__ = ["PROBLEMS", "prepare"]


def prepare(name: str, contender: str, reduced: bool, device: str) -> Step:
    """All run with PyTorch's default precision."""
    made = problem(name, reduced)
    batches = [[x.to(device) for x in batch] for batch in made.batches]
    made = dataclasses.replace(made, model=made.model.to(device), batches=batches)
    step = make_step(made, "make_fx" if contender == "inductor" else contender)
    assert step
    for _ in range(WARM_STEPS * (len(batches) - 1)):
        step()
    return step
