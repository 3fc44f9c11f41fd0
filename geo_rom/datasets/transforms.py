"""Transforms of snapshots."""

import numpy as np
import torch
from torch.utils.data import get_worker_info
from torch_geometric.data import Data
from torch_geometric.transforms import BaseTransform

from geo_rom.errors import InputError


class Subsample(BaseTransform):
    """Keep `points` sites of a snapshot, or a `fraction` of them, drawn afresh at each call.

    Site i is kept with probability min(1, wᵢ / τ) and then weighs max(wᵢ, τ), where τ makes the
    probabilities sum to the count. So every quadrature is unbiased however the mesh is graded,
    the total weight is unchanged, and no site comes twice.
    """

    def __init__(
        self, points: int | None = None, *, fraction: float | None = None, seed: int = 0
    ) -> None:
        if (points is None) == (fraction is None):
            raise InputError("Give Subsample either a number of points or a fraction.")
        if points is not None and not (points >= 1 and points == int(points)):
            raise InputError(f"points must be a whole number, at least 1, not {points}.")
        if fraction is not None and not 0 < fraction <= 1:
            raise InputError(f"fraction must be above 0 and at most 1, not {fraction}.")
        self.points, self.fraction, self.seed = points, fraction, seed
        self._generators: dict[int, np.random.Generator] = {}

    def forward(self, data: Data) -> Data:
        sites = len(data.node_weight)
        count = int(self.points or max(1, round((self.fraction or 1) * sites)))
        if count >= sites:
            return data
        kept, weight = draw_sites(data.node_weight.double().cpu().numpy(), count, self._generator())
        subset = data.subgraph(torch.from_numpy(kept).to(data.node_weight.device))
        subset.node_weight = torch.from_numpy(weight).to(data.node_weight)
        return subset

    def _generator(self) -> np.random.Generator:
        """A DataLoader copies this object into each worker every epoch, so each needs a stream."""
        worker = get_worker_info()
        stream = 0 if worker is None else worker.seed + 1
        if stream not in self._generators:
            self._generators[stream] = np.random.default_rng([self.seed % 2**64, stream])
        return self._generators[stream]

    def __repr__(self) -> str:
        size = f"fraction={self.fraction}" if self.points is None else self.points
        return f"Subsample({size}, seed={self.seed})"


def draw_sites(
    weight: np.ndarray, count: int, generator: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Sorted indices [count] and new weights [count] of sites, drawn as `Subsample` describes."""
    order = np.argsort(-weight)
    thresholds = np.cumsum(weight[order][::-1])[::-1][:count] / np.arange(count, 0, -1)
    certain = int(np.argmax(weight[order[:count]] <= thresholds))
    rest = generator.permutation(order[certain:])
    ticks = (generator.random() + np.arange(count - certain)) * thresholds[certain]
    drawn = np.searchsorted(np.cumsum(weight[rest])[:-1], ticks, side="right")
    kept = np.sort(np.concatenate([order[:certain], rest[drawn]]))
    return kept, np.maximum(weight[kept], thresholds[certain])
