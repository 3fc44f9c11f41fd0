"""Batches of many cases and a few fresh points of each."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from geo_rom.models.batch import Batch
from geo_rom.training.pool import Pool, strata
from geo_rom.training.recipe import Recipe
from geo_rom.training.resident import Resident, room_on

_DRAWS_A_VALUE = 3
"""How often a resident value is drawn, on average, before others take its place."""
_ENCODED = 4
"""The time steps of each case that the latent term sees."""


class Sampler:
    """Step k's batch is a function of the seed and k alone, so a resumed run repeats nothing.

    `draw` chooses on the host. `batch` then gathers on the device of `magnitudes`, which has a row
    for each snapshot of the pool. If `points` is not 0, it gathers from the same memory each time.
    """

    def __init__(self, pool: Pool, recipe: Recipe, magnitudes: Tensor, seed: Sequence[int]) -> None:
        self.pool, self.magnitudes, self.seed = pool, magnitudes, seed
        self.lengths = np.array([len(case.times) for case in pool.cases])
        longest = int(self.lengths.max())
        self.times = math.ceil(longest / math.ceil(longest / recipe.times_per_case))
        self.cases = min(recipe.cases_per_step, max(1, recipe.snapshots_per_step // self.times))
        self.points = recipe.points_per_case * recipe.cases_per_step // self.cases
        device = magnitudes.device
        encoded = min(self.times, _ENCODED)
        shapes = (self.cases,), (self.cases, self.points), (self.cases,), (encoded,)
        self._picks = [torch.zeros(shape, dtype=torch.int64, device=device) for shape in shapes]
        self._resident = None
        if self.points:
            self._resident = Resident(pool, self.times, device, room_on(device))
            self.magnitudes = magnitudes[self._resident.snapshots]
        self._round = -1

    def draw(self, step: int) -> None:
        """Choose the cases, sites and times of a step."""
        rng, count = np.random.default_rng([*self.seed, step]), len(self.pool)
        numbers = np.resize(rng.choice(count, min(count, self.cases), replace=False), self.cases)
        if (resident := self._resident) is None:
            self._whole = self._draw_whole(numbers, rng)
            return
        values = int(resident.sizes @ resident.runs)
        rounds = step * self.cases * self.points // (_DRAWS_A_VALUE * values)
        if rounds != self._round:
            resident.fill([*self.seed, rounds, 1])
            self._round = rounds
        shares = strata(rng, self.cases, self.points) * resident.sizes[numbers, None]
        rows = resident.starts[numbers, None] + shares.astype(int)
        runs = resident.first_runs[numbers] + rng.integers(resident.runs[numbers])
        encoded = rng.permutation(self.times)[:_ENCODED]
        for held, picks in zip(self._picks, (numbers, rows, runs, encoded), strict=True):
            held.copy_(torch.from_numpy(picks), non_blocking=True)

    def _draw_whole(self, numbers: np.ndarray, rng: np.random.Generator) -> Batch:
        lengths = self.lengths[numbers, None]
        steps = (strata(rng, self.cases, self.times) * lengths).astype(int)
        rows = [self.pool.rows(number) for number in numbers.tolist()]
        snapshots = self.lengths.cumsum()[numbers, None] - lengths + steps
        return replace(
            self.pool.batch(numbers.tolist(), rows, steps),
            magnitude=self.magnitudes[snapshots],
            encoded=torch.from_numpy(rng.permutation(self.times)[:_ENCODED]),
        ).to(self.magnitudes.device)

    def batch(self) -> Batch:
        """What `draw` chose."""
        if self._resident is None:
            return self._whole
        numbers, rows, runs, encoded = self._picks
        batch = self._resident.batch(numbers, rows, runs)
        return replace(batch, magnitude=self.magnitudes.index_select(0, runs), encoded=encoded)
