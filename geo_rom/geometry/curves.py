"""Recovering a smooth boundary curve from the polygon that a mesh makes of it.

The polygon lies O(h²) off the curve, always on the same side. An accurate model notices that, and
would predict differently on a finer mesh of the same shape.
"""

import math

import numpy as np
import torch
from torch import Tensor

PIECES = 4
_CORNER = math.radians(40)


def smoothed(nodes: Tensor, segments: np.ndarray) -> tuple[Tensor, np.ndarray]:
    """Replace each of the [m, 2] segments by `PIECES` along an arc through its two ends.

    The arc's curvature is the harmonic mean of those at the ends, so a straight side stays
    straight up to its corners. Returns the nodes with the new ones after them, and the segments.
    """
    ends = torch.from_numpy(segments)
    chord = nodes[ends[:, 1]] - nodes[ends[:, 0]]
    length = _norm(chord)
    outward = torch.stack([chord, -chord], dim=1) / length[:, None]

    def at_ends(values: Tensor) -> Tensor:
        """For each end of each segment, the sum over all ends that meet there."""
        sums = values.new_zeros(len(nodes), values.shape[2])
        return sums.index_add(0, ends.flatten(), values.flatten(0, 1))[ends]

    turn, span = at_ends(outward), at_ends(length[:, None].expand(-1, 2, -1))
    paired = at_ends(torch.ones_like(span)) == 2
    curvature = 2 * turn / span * (paired & (_norm(turn) < 2 * math.sin(_CORNER / 2)))
    size = _norm(curvature)
    mean = (curvature * size.flip(1)).sum(dim=1) / size.sum(dim=1)

    share = torch.arange(1, PIECES).to(nodes)[:, None] / PIECES
    bulge = (mean * length**2)[:, None] * share * (1 - share) / 2
    inner = nodes[ends[:, :1]] + share * chord[:, None] - bulge
    numbers = len(nodes) + np.arange(inner.shape[0] * (PIECES - 1)).reshape(-1, PIECES - 1)
    chain = np.hstack([segments[:, :1], numbers, segments[:, 1:]])
    pieces = np.stack([chain[:, :-1], chain[:, 1:]], axis=-1).reshape(-1, 2)
    return torch.cat([nodes, inner.flatten(0, 1)]), pieces


def _norm(vectors: Tensor) -> Tensor:
    return vectors.square().sum(dim=-1, keepdim=True).clamp(min=1e-30).sqrt()
