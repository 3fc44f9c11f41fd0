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

    Rows number the sites held, and snapshots the time steps, case after case.
    """

    def __init__(self, pool: Pool, device: torch.device, room: int) -> None:
        self.pool, cases = pool, pool.cases
        first, lengths = cases[0], np.array([len(case.times) for case in cases])
        a_site = sum(getattr(first, key)[0].nbytes for key in _SITE_ARRAYS) + 2 * 8
        a_site += lengths * first.y[0, 0].nbytes
        sizes = np.array([pool.size(number) for number in range(len(pool))])
        self.sizes = sizes if sizes @ a_site <= room else sizes.clip(max=room // a_site.sum() or 1)
        self.starts = self.sizes.cumsum() - self.sizes
        self._sampled, self._unfilled = self.sizes < sizes, np.ones(len(pool), dtype=bool)

        def table(parts: list[np.ndarray]) -> Tensor:
            return torch.from_numpy(np.concatenate(parts)).to(device)

        def empty(rows: int, like: np.ndarray) -> Tensor:
            return torch.tensor(like, device=device).new_empty(rows, *like.shape)

        self._t = table([case.times for case in cases])
        self._mu, self._xi = (table([getattr(c, key)[None] for c in cases]) for key in ("mu", "xi"))
        rows = int(self.sizes.sum())
        self._sites = {key: empty(rows, getattr(first, key)[0]) for key in _SITE_ARRAYS}
        self._node = torch.empty(rows, dtype=torch.int64, device=device)
        values = (self.sizes * lengths).tolist()
        self._y = empty(sum(values), first.y[0, 0])
        self._histories = self._y.split(values)
        # A row's value in a snapshot lies in `_y` at the row's origin plus the snapshot's number.
        spans = np.repeat(lengths, self.sizes)
        ends = spans.cumsum() - np.repeat(lengths.cumsum(), self.sizes)
        self._origin = table([ends])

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
            self._histories[number].copy_(torch.from_numpy(case.y[rows]).flatten(0, 1))
        self._unfilled[:] = False

    def batch(self, numbers: Tensor, rows: Tensor, snapshots: Tensor) -> Batch:
        """For the cases `numbers` [B], their `rows` [B, P] in their `snapshots` [B, T]."""
        pos, x, weight, node = (
            held.index_select(0, rows.flatten()) for held in (*self._sites.values(), self._node)
        )
        places = self._origin[rows][:, :, None] + snapshots[:, None]
        y = self._y.index_select(0, places.flatten()).unflatten(0, (len(pos), -1))
        sites = Sites(pos, x, self._xi[numbers], len(numbers), node)
        return Batch(sites, self._t[snapshots], self._mu[numbers], y, weight)
