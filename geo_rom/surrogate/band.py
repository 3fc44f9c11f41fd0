"""An error band from an ensemble's spread, calibrated on geometries that training left out."""

import warnings
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from torch import Tensor

from geo_rom import metrics
from geo_rom.surrogate.evaluation import case_parts
from geo_rom.team import ALONE, Team

if TYPE_CHECKING:
    from geo_rom.datasets.dataset import MeshDataset
    from geo_rom.surrogate.trained import Surrogate

LEVEL = 0.9
LEAST_GEOMETRIES = 9
"""Of n + 1 exchangeable geometries, a new one is the worst with a chance of 1 / (n + 1)."""

_MOST_GEOMETRIES, _VALUES_PER_GEOMETRY, _THRESHOLDS = 300, 4096, 2000
_FLOORS = (0.03, 0.1, 0.3, 1.0, 3.0)
"""The candidates, as multiples of the mean absolute error."""


@dataclass(frozen=True, kw_only=True)
class Band:
    """Half-width = factor · (spread + floor), with one factor and floor for each component."""

    level: float
    """The share of a new geometry's values that the band is expected to hold."""
    geometries: int
    """How many geometries calibrated it."""
    factor: tuple[float, ...]
    floor: tuple[float, ...]

    def half_width(self, rom: "Surrogate", basis: Tensor, coefficients: Tensor) -> Tensor:
        """[T, n, c] from a basis [n, c, N] and one case's coefficients [T, c, N]."""
        return self.around(member_fields(rom, basis, coefficients))

    def around(self, fields: Tensor) -> Tensor:
        """[T, n, c] half-widths from the members' fields [K, T, n, c]."""
        return torch.tensor(self.factor) * (_spread(fields) + torch.tensor(self.floor))

    @classmethod
    def calibrate(
        cls, rom: "Surrogate", data: "MeshDataset", fraction: float = 1.0, team: Team = ALONE
    ) -> Self | None:
        """The band of an ensemble, from cases it was not trained on. None if they are too few."""
        groups = data.groups
        chosen = np.unique(groups)[:_MOST_GEOMETRIES]
        if len(chosen) < LEAST_GEOMETRIES:
            warnings.warn(
                f"There are too few geometries to calibrate an error band: {len(chosen)} in the "
                f"val split, and a {LEVEL:.0%} band needs {LEAST_GEOMETRIES}. The model predicts "
                "without a band. Mark more geometries as val in cases.csv.",
                stacklevel=3,
            )
            return None
        samples = _samples(rom, data.select(np.isin(groups, chosen)), fraction, team)
        fitted = [_fit([s[..., c] for s in samples]) for c in range(len(rom.offset))]
        factor, floor = zip(*fitted, strict=True)
        return cls(level=LEVEL, geometries=len(chosen), factor=factor, floor=floor)


def member_fields(rom: "Surrogate", basis: Tensor, coefficients: Tensor) -> Tensor:
    """[K, T, n, c] each member's field, less the offset."""
    count = len(rom.members)
    shares = zip(
        (count * coefficients).chunk(count, dim=-1), basis.chunk(count, dim=-1), strict=True
    )
    fields = torch.stack([a.transpose(0, 1) @ v.permute(1, 2, 0) for a, v in shares])
    return fields.permute(0, 2, 3, 1)


def _spread(fields: Tensor) -> Tensor:
    return (fields - fields.mean(dim=0)).square_().mean(dim=0).sqrt_()


class Coverage:
    """Counts the values that lie inside a model's band. Constant components are left out."""

    def __init__(self, rom: "Surrogate", band: Band) -> None:
        self._rom, self._band = rom, band
        self._counts = torch.zeros(2, len(band.factor), dtype=torch.float64)

    def add(self, basis: Tensor, coefficients: Tensor, error: Tensor) -> None:
        """Count errors [n, T, c]."""
        width = self._band.half_width(self._rom, basis, coefficients)
        self._counts[0] += (error.abs() <= width.transpose(0, 1)).sum(dim=(0, 1))
        self._counts[1] += error.shape[0] * error.shape[1]

    def reported_in(self, errors: metrics.Errors) -> metrics.Errors:
        """The errors with their `coverage`."""

        def covered(row: metrics.Errors, counts: Tensor, **changes: Any) -> metrics.Errors:
            return replace(row, coverage=float(counts[0].sum() / counts[1].sum()), **changes)

        counts = self._counts * (self._rom.members[0].scale > 0)
        parts = counts.split(list(self._rom.record.schema.fields.values()), dim=1)
        rows = zip(errors.fields.items(), parts, strict=True)
        return covered(errors, counts, fields={name: covered(row, c) for (name, row), c in rows})


def conformal_factor(scores: list[np.ndarray], level: float) -> float:
    """The threshold that a share `level` of a new geometry's scores is expected to stay under.

    Scores within a geometry are alike, so each geometry counts once: the threshold is a quantile
    of the mean of their distributions. That quantile is raised until, with each geometry left out
    in turn, the threshold of the others covers `level` of it on average.
    """
    grid = np.quantile(np.concatenate(scores), np.linspace(0, 1, _THRESHOLDS))
    below = np.array([np.sort(own).searchsorted(grid, side="right") / len(own) for own in scores])
    total, trials = below.sum(axis=0), np.linspace(level, 1 - 1e-9, 200)
    left_out = [own[((total - own) / (len(scores) - 1)).searchsorted(trials)] for own in below]
    enough = min(int(np.mean(left_out, axis=0).searchsorted(level)), len(trials) - 1)
    return float(grid[(total / len(scores)).searchsorted(trials[enough])])


def _samples(
    rom: "Surrogate", data: "MeshDataset", fraction: float, team: Team
) -> list[np.ndarray]:
    """For each geometry [2, values, c]: the absolute error and spread at random sites and times."""
    cases, groups = data.cases, data.groups
    sizes = np.bincount(groups, [fraction * len(case.pos) * len(case.times) for case in cases])

    def sample(number: int) -> np.ndarray:
        rng, kept = np.random.default_rng([rom.record.seed, number]), []
        share = _VALUES_PER_GEOMETRY / sizes[groups[number]]
        (parts,) = case_parts(rom, data.select([number]), fraction)
        for basis, coefficients, truth, _ in parts:
            error = (rom.lift(basis, coefficients) - truth.transpose(0, 1)).abs()
            spread = _spread(member_fields(rom, basis, coefficients))
            both = torch.stack([error, spread]).flatten(1, 2).numpy()
            count = min(both.shape[1], int(share * both.shape[1]) + 1)
            kept.append(both[:, rng.choice(both.shape[1], count, replace=False)])
        return np.concatenate(kept, axis=1, dtype=np.float64)

    found = team.gather(cases, sample)
    members = (np.flatnonzero(groups == group) for group in np.unique(groups))
    return [np.concatenate([found[number] for number in own], axis=1) for own in members]


def _fit(samples: list[np.ndarray]) -> tuple[float, float]:
    """One component's factor, and the floor that gives the best interval score."""
    error, deviation = np.concatenate(samples, axis=1)
    if not error.any():
        return 1.0, 0.0

    def score(pair: tuple[float, float]) -> float:
        width = pair[0] * (deviation + pair[1])
        return float(np.mean(width + (error - width).clip(min=0) / (1 - LEVEL)))

    floors = [share * float(error.mean()) for share in _FLOORS]
    factors = [conformal_factor([e / (s + floor) for e, s in samples], LEVEL) for floor in floors]
    return min(zip(factors, floors, strict=True), key=score)
