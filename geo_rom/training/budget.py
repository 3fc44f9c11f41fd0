"""How long a run may take."""

import math
from dataclasses import dataclass

from geo_rom.errors import InputError

DEFAULT_MINUTES = 2.0


@dataclass(frozen=True)
class Budget:
    """Either seconds or steps."""

    seconds: float | None = None
    steps: int | None = None

    @classmethod
    def of(cls, minutes: float | None, steps: int | None) -> "Budget":
        """From the user's options."""
        if minutes is not None and steps is not None:
            raise InputError("--minutes and --steps are two ways to set the budget. Give one.")
        if steps is not None:
            if steps < 1:
                raise InputError(f"--steps is {steps}. Give 1 or more.")
            return cls(steps=steps)
        minutes = DEFAULT_MINUTES if minutes is None else minutes
        if not 0 < minutes < math.inf:
            raise InputError(f"--minutes is {minutes}. Give a number above 0.")
        return cls(seconds=60 * minutes)

    def used(self, step: int, seconds: float) -> float:
        """The share that is spent. Any budget allows one step."""
        if self.seconds is None:
            assert self.steps is not None
            return step / self.steps
        return seconds / self.seconds if step else 0.0
