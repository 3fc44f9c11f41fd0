"""The cases that a run may learn from, in their files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from geo_rom.datasets.fraction import subset
from geo_rom.datasets.trajectory import Trajectory
from geo_rom.models.batch import Batch, Sites
from geo_rom.team import ALONE, Team

_SURVEY = 2048
"""Sites of each case from which statistics are taken."""


@dataclass(frozen=True)
class Pool:
    """Cases, with the sites of each that may be seen."""

    cases: Sequence[Trajectory]
    allowed: Sequence[np.ndarray | None]
    """Sorted site numbers for each case, or None for all."""
    team: Team = ALONE

    @classmethod
    def of(
        cls, cases: Sequence[Trajectory], fraction: float = 1.0, seed: int = 0, team: Team = ALONE
    ) -> "Pool":
        """Keep a fixed, random share of each case's sites."""
        return cls(list(cases), [subset(case, fraction, seed) for case in cases], team)

    def select(self, numbers: Sequence[int]) -> "Pool":
        """Some of the cases."""
        return Pool([self.cases[n] for n in numbers], [self.allowed[n] for n in numbers], self.team)

    def own(self) -> "Pool":
        """The cases that this process may read, as a pool that needs no other process."""
        return replace(self.select(self.team.own(self.cases)), team=ALONE)

    def gather(self, name: str, summary: Callable[[np.ndarray], np.ndarray]) -> list[np.ndarray]:
        """For every case of the team, a summary of one of its arrays at a sample of its sites."""

        def read(number: int) -> np.ndarray:
            array = getattr(self.cases[number], name)
            return summary(array.take(self.survey(number, _SURVEY), axis=0))

        return self.team.gather(self.cases, read)

    def __len__(self) -> int:
        return len(self.cases)

    def size(self, number: int) -> int:
        """How many sites of one case may be seen."""
        allowed = self.allowed[number]
        return len(self.cases[number].pos if allowed is None else allowed)

    def rows(self, number: int, shares: np.ndarray | None = None) -> np.ndarray:
        """The sites that lie at `shares` of the way through those allowed; by default all."""
        size, allowed = self.size(number), self.allowed[number]
        rows = np.arange(size) if shares is None else (shares * size).astype(np.intp)
        return rows if allowed is None else allowed[rows]

    def survey(self, number: int, most: int) -> np.ndarray:
        """All allowed sites of one case, or a fixed sample of `most`."""
        if self.size(number) <= most:
            return self.rows(number)
        return self.rows(number, strata(np.random.default_rng(number), 1, most)[0])

    def batch(self, numbers: Sequence[int], rows: Sequence[np.ndarray], steps: np.ndarray) -> Batch:
        """The given sites of each case, at the [B, T] given time steps."""
        cases = [self.cases[number] for number in numbers]
        sizes = [len(part) for part in rows]

        def gather(name: str) -> torch.Tensor:
            parts = [getattr(c, name).take(r, axis=0) for c, r in zip(cases, rows, strict=True)]
            return torch.from_numpy(np.concatenate(parts))

        def stack(parts: list[np.ndarray]) -> torch.Tensor:
            return torch.from_numpy(np.array(parts))

        picks = zip(cases, rows, steps, strict=True)
        y = torch.from_numpy(np.concatenate([c.y[r[:, None], s] for c, r, s in picks]))
        graphs = len(cases) if len(set(sizes)) == 1 else torch.tensor([0, *sizes]).cumsum(dim=0)
        node = torch.from_numpy(np.concatenate(rows))
        return Batch(
            Sites(gather("pos"), gather("x"), stack([case.xi for case in cases]), graphs, node),
            t=stack([case.times[own] for case, own in zip(cases, steps, strict=True)]),
            mu=stack([case.mu for case in cases]),
            y=y,
            node_weight=gather("weight"),
        )


def strata(rng: np.random.Generator, rows: int, count: int) -> np.ndarray:
    """[rows, count] numbers in [0, 1), one from each of `count` equal intervals."""
    return (np.arange(count) + rng.random((rows, count), dtype=np.float32)) / count
