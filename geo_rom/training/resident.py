"""A pool's arrays as flat tensors on the device, so that a batch is a few gathers."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from geo_rom.models.batch import Batch, Sites
from geo_rom.training.pool import Pool, strata

_HOST_BYTES = 2**28
_SITE_ARRAYS = ("pos", "x", "weight")


def room_on(device: torch.device) -> int:
    """How many bytes of training data a device may hold."""
    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory // 4
    return _HOST_BYTES


class Resident:
    """Every case and time step, at as many of each case's sites as fit in `room` bytes.

    A case's time steps are dealt to `runs` of `times` steps, each spread evenly over its history.
    A site's values in one run lie together, which makes the gather ten times as quick. Sites and
    runs are numbered case after case.
    """

    def __init__(self, pool: Pool, times: int, device: torch.device, room: int) -> None:
        self.pool, cases = pool, pool.cases
        self._steps = [_deal(len(case.times), times) for case in cases]
        first, self.runs = cases[0], np.array([len(steps) for steps in self._steps])
        self.first_runs = self.runs.cumsum() - self.runs
        a_site = sum(getattr(first, key)[0].nbytes for key in _SITE_ARRAYS) + 2 * 8
        a_site += self.runs * times * first.y[0, 0].nbytes
        sizes = np.array([pool.size(number) for number in range(len(pool))])
        self.sizes = sizes if sizes @ a_site <= room else sizes.clip(max=room // a_site.sum() or 1)
        self.starts = self.sizes.cumsum() - self.sizes
        self._sampled, self._unfilled = self.sizes < sizes, np.ones(len(pool), dtype=bool)

        def table(parts: list[np.ndarray]) -> Tensor:
            return torch.from_numpy(np.concatenate(parts)).to(device)

        def empty(rows: int, like: np.ndarray) -> Tensor:
            return torch.tensor(like, device=device).new_empty(rows, *like.shape)

        before = np.cumsum([0, *(len(case.times) for case in cases[:-1])])
        self.snapshots = table([steps + at for steps, at in zip(self._steps, before, strict=True)])
        """[runs, times] the snapshots' numbers in the pool."""
        self._t = table([case.times for case in cases])[self.snapshots]
        self._mu, self._xi = (table([getattr(c, key)[None] for c in cases]) for key in ("mu", "xi"))
        rows = int(self.sizes.sum())
        self._sites = {key: empty(rows, getattr(first, key)[0]) for key in _SITE_ARRAYS}
        self._node = torch.empty(rows, dtype=torch.int64, device=device)
        values = (self.sizes * self.runs).tolist()
        self._y = empty(sum(values), first.y[0, self._steps[0][0]])
        self._histories = self._y.split(values)
        # A site's values in a run lie in `_y` at the site's origin plus the run's number.
        spans = np.repeat(self.runs, self.sizes)
        self._origin = table([spans.cumsum() - np.repeat(self.runs.cumsum(), self.sizes)])

    def fill(self, seed: Sequence[int]) -> None:
        """Load a fresh sample of the cases that do not fit whole, and the first time all others."""
        rng = np.random.default_rng(seed)
        for number in np.flatnonzero(self._sampled | self._unfilled).tolist():
            case, start, size = self.pool.cases[number], self.starts[number], self.sizes[number]
            rows = self.pool.rows(
                number, strata(rng, 1, size)[0] if self._sampled[number] else None
            )
            parts = [(held, getattr(case, key)[rows]) for key, held in self._sites.items()]
            for held, part in (*parts, (self._node, rows)):
                held[start : start + size] = torch.from_numpy(part)
            history = case.y[rows].take(self._steps[number], axis=1)
            self._histories[number].copy_(torch.from_numpy(history).flatten(0, 1))
        self._unfilled[:] = False

    def batch(self, numbers: Tensor, rows: Tensor, runs: Tensor) -> Batch:
        """For the cases `numbers` [B], their sites `rows` [B, P] in their `runs` [B]."""
        flat = rows.flatten()
        pos, x, weight, node, origin = (
            held.index_select(0, flat) for held in (*self._sites.values(), self._node, self._origin)
        )
        y = self._y.index_select(0, (origin.view_as(rows) + runs[:, None]).flatten())
        sites = Sites(pos, x, self._xi.index_select(0, numbers), len(numbers), node)
        t, mu = self._t.index_select(0, runs), self._mu.index_select(0, numbers)
        return Batch(sites, t, mu, y, weight)


def _deal(steps: int, times: int) -> np.ndarray:
    """[runs, times] step numbers. Some come twice where they do not fill the last run."""
    slots = -(-steps // times) * times
    return (np.arange(slots) * steps // slots).reshape(times, -1).T
