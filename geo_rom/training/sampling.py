"""Batches of many cases and a few fresh points of each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from geo_rom.models.batch import Batch
from geo_rom.training.pool import Pool, strata
from geo_rom.training.recipe import Recipe
from geo_rom.training.resident import Resident, room_on

_DRAWS_A_ROW = 2
"""How often a resident site is drawn, on average, before others take its place."""


class Sampler:
    """Step k's batch is a function of the seed and k alone, so a resumed run repeats nothing.

    `draw` chooses on the host. `batch` then gathers on the device of `magnitudes`, which has a row
    for each snapshot of the pool. If `points` is not 0, it gathers from the same memory each time.
    """

    def __init__(self, pool: Pool, recipe: Recipe, magnitudes: Tensor, seed: Sequence[int]) -> None:
        self.pool, self.magnitudes, self.seed = pool, magnitudes, seed
        self.lengths = np.array([len(case.times) for case in pool.cases])
        self.times = min(recipe.times_per_case, int(self.lengths.max()))
        self.cases = min(recipe.cases_per_step, max(1, recipe.snapshots_per_step // self.times))
        self.points = recipe.points_per_case * recipe.cases_per_step // self.cases
        device = magnitudes.device
        shapes = (self.cases,), (self.cases, self.points), (self.cases, self.times)
        self._picks = [torch.zeros(shape, dtype=torch.int64, device=device) for shape in shapes]
        self._resident = Resident(pool, device, room_on(device)) if self.points else None
        self._round = -1

    def draw(self, step: int) -> None:
        """Choose the cases, sites and times of a step."""
        rng, count = np.random.default_rng([*self.seed, step]), len(self.pool)
        numbers = np.resize(rng.choice(count, min(count, self.cases), replace=False), self.cases)
        lengths = self.lengths[numbers, None]
        steps = (rng.permuted(strata(rng, self.cases, self.times), axis=1) * lengths).astype(int)
        rows = np.zeros((self.cases, 0), dtype=int)
        if (resident := self._resident) is None:
            whole = [self.pool.rows(number) for number in numbers.tolist()]
            self._whole = self.pool.batch(numbers.tolist(), whole, steps).to(self.magnitudes.device)
        else:
            rounds = step * self.cases * self.points // (_DRAWS_A_ROW * int(resident.sizes.sum()))
            if rounds != self._round:
                resident.fill([*self.seed, rounds, 1])
                self._round = rounds
            shares = strata(rng, self.cases, self.points)
            rows = resident.starts[numbers, None] + (shares * resident.sizes[numbers, None]).astype(
                int
            )
        snapshots = self.lengths.cumsum()[numbers, None] - lengths + steps
        for held, picks in zip(self._picks, (numbers, rows, snapshots), strict=True):
            held.copy_(torch.from_numpy(picks), non_blocking=True)

    def batch(self) -> Batch:
        """What `draw` chose."""
        batch = self._resident.batch(*self._picks) if self._resident else self._whole
        return replace(batch, magnitude=self.magnitudes[self._picks[2]])
