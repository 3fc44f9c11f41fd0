"""The designs that a sample or a search may visit."""

import math
from collections.abc import Mapping

import numpy as np
from scipy.linalg import null_space
from scipy.special import ndtri

from geo_rom.errors import InputError
from geo_rom.surrogate.record import Record

MAX_DESIGNS = 2**22

Bounds = Mapping[str, tuple[float, float]]


class Space:
    """Parameters = `centre` + u · `axes`, between `low` and `high`.

    The first `boxed` entries of u each move one parameter over its range as they go from −1 to 1.
    The others lie in the unit ball, and move the parameters that are tied together in the training
    cases. `fixed` parameters stay put, `bounds` replace ranges, and `box` ignores the ties.
    """

    def __init__(
        self, record: Record, fixed: Mapping[str, float] | None, bounds: Bounds | None, box: bool
    ) -> None:
        self.names, fixed, bounds = list(record.ranges), record.checked(fixed or {}), bounds or {}
        for name, ends in bounds.items():
            low, high = (record.checked({name: end})[name] for end in ends)
            if name in fixed or name not in record.ranges or not low < high:
                raise InputError(
                    f"{name} cannot range from {low:g} to {high:g}. Give the lower end first, "
                    "for a parameter that is not fixed."
                )
        ranges = record.ranges | dict(bounds) | {name: (at, at) for name, at in fixed.items()}
        self.low, self.high = np.reshape([ranges[n] for n in self.names], (-1, 2)).astype(float).T
        free = self.low < self.high
        if not free.any():
            raise InputError("Every parameter is fixed. Leave out at least one --set.")
        self.free = [name for name, moves in zip(self.names, free, strict=True) if moves]
        ties = None if box else record.ties
        self.tied = free & np.isin(self.names, ties["names"] if ties else [])
        self.centre = (self.low + self.high) / 2
        self.axes = np.diag((self.high - self.low) / 2)[free & ~self.tied]
        self.boxed = len(self.axes)
        if ties and self.tied.any():
            columns = np.array([self.names.index(name) for name in ties["names"]])
            self._add_ball(columns, np.array(ties["centre"]), np.array(ties["axes"]))

    def _add_ball(self, columns: np.ndarray, centre: np.ndarray, axes: np.ndarray) -> None:
        """The slice of the training cases' ellipsoid in which the fixed parameters hold."""
        held = ~self.tied[columns]
        nearest = (self.centre[columns] - centre)[held] @ np.linalg.pinv(axes[:, held], rcond=1e-6)
        directions = null_space(axes[:, held].T, rcond=1e-6).T if held.any() else np.eye(len(axes))
        if not len(directions) or nearest @ nearest >= 1:
            raise InputError(
                "The fixed parameters leave the others no room near the training cases, in which "
                "they move together. Fix fewer, or give --box to use the whole of the ranges."
            )
        ball = np.zeros((len(directions), len(self.names)))
        ball[:, columns[~held]] = math.sqrt(1 - nearest @ nearest) * directions @ axes[:, ~held]
        self.centre[columns[~held]] = (centre + nearest @ axes)[~held]
        self.axes = np.vstack([self.axes, ball])

    def designs(self, u: np.ndarray) -> np.ndarray:
        """[..., dimensions] to the parameters [..., p + g]."""
        return (self.centre + u @ self.axes).clip(self.low, self.high)

    def sample(self, count: int, seed: int) -> np.ndarray:
        """[count, dimensions] scrambled Sobol points: even in the box, and normal in the ball."""
        from scipy.stats import qmc

        if not 1 <= count <= MAX_DESIGNS or seed < 0:
            raise InputError(f"Give from 1 to {MAX_DESIGNS:,} samples, and a seed of 0 or more.")
        unit = qmc.Sobol(len(self.axes), seed=seed).random_base2((count - 1).bit_length())[:count]
        ball = ndtri(unit[:, self.boxed :].clip(1e-9)) / (
            2 + math.sqrt(len(self.axes) - self.boxed)
        )
        ball /= np.linalg.norm(ball, axis=1, keepdims=True).clip(min=1)
        return np.hstack([2 * unit[:, : self.boxed] - 1, ball])
