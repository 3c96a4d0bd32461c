"""What earlier backward passes have shown of the next one."""

from __future__ import annotations

from functools import cached_property

from .computation import Positions


class Habits:
    """How a function has been differentiated. Its code for other sizes expects the same."""

    def __init__(self, is_pullback: bool = False) -> None:
        # By the inputs that require gradients: the outputs that got cotangents, or None if a
        # backward pass was recorded. The positions of a pullback's operands depend on the sizes.
        self._given: dict[Positions, Positions | None] = {}
        self._is_pullback = is_pullback

    @cached_property
    def of_pullbacks(self) -> Habits:
        return Habits(is_pullback=True)

    def expect(self, wanted: Positions, otherwise: Positions) -> Positions | None:
        return self._given.get(() if self._is_pullback else wanted, otherwise)

    def note(self, wanted: Positions, given: Positions | None) -> None:
        if not self._is_pullback or given is None:
            self._given[() if self._is_pullback else wanted] = given
