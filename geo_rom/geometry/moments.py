"""Gaussian moments of the boundary, by the particle-mesh method.

Summing over every facet for every point is quadratic. Here the boundary is spread on a regular
grid with quadratic B-splines, convolved along one axis at a time, and read back with the same
splines, so that time is linear in points plus facets.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

_CELLS_PER_SCALE = {1: 8, 2: 5, 3: 2}
_MARGIN = 2
_SAMPLES_AT_ONCE = 2**16


@cache
def exponents(dimension: int) -> list[tuple[int, ...]]:
    """The multi-indices α with |α| ≤ 2, in the order of the moments' columns."""
    return [alpha for alpha in product(range(3), repeat=dimension) if sum(alpha) <= 2]


class BoundaryMoments:
    """M_α(x) = s¹⁻ᵏ ∫ exp(−|r|²/s²) (r/s)^α dS, where r points from x to the boundary."""

    def __init__(self, corners: Tensor, extent: Tensor, scale: float) -> None:
        """`corners` is [m, k, d], inside the box from the origin to `extent`."""
        cells = _CELLS_PER_SCALE[corners.shape[2]]
        self._step = scale / cells
        self._shape = [math.ceil(side / self._step) + 2 * _MARGIN + 1 for side in extent.tolist()]
        density = corners.new_zeros(math.prod(self._shape))
        for points, measure in _quadrature(corners / scale, spacing=1 / cells):
            index, weight = self._stencil(points * scale)
            density.index_add_(0, index.flatten(), (weight * measure[:, None]).flatten())

        grids: dict[tuple[int, ...], Tensor] = {(): density.view(self._shape)}
        for size in self._shape:
            kernels = _kernels(size, cells).to(corners.dtype)
            grids = {
                (*alpha, power): torch.tensordot(grid, kernels[power], dims=([0], [0]))
                for alpha, grid in grids.items()
                for power in range(3 - sum(alpha))
            }
        self._grid = torch.stack([grid.flatten() for grid in grids.values()], dim=1)

    def __call__(self, points: Tensor) -> Tensor:
        """[n, d] points to [n, len(exponents(d))] moments."""
        index, weight = self._stencil(points)
        return functional.embedding_bag(index, self._grid, per_sample_weights=weight, mode="sum")

    def _stencil(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """The 3ᵈ grid nodes around each point, and their B-spline weights."""
        centre = torch.zeros(len(points), dtype=torch.int32)
        offsets = torch.zeros(1, dtype=torch.int32)
        weight = points.new_ones(1, len(points))
        for coordinate, size in zip(points.T, self._shape, strict=True):
            u = (coordinate / self._step + _MARGIN).clamp(1, size - 2)
            node = u.detach().round()
            u = u - node
            spline = torch.stack([(u - 0.5) ** 2 / 2, 0.75 - u**2, (u + 0.5) ** 2 / 2])
            weight = (weight[:, None] * spline).flatten(0, 1)
            centre = centre * size + node.int()
            offsets = (offsets[:, None] * size + torch.arange(-1, 2).int()).flatten()
        return centre[:, None] + offsets, weight.T.contiguous()


def _kernels(size: int, cells: int) -> Tensor:
    """[3, source, target] matrices of uᵖ exp(−u²), less the blur that the two splines add."""
    u = (torch.arange(size)[:, None] - torch.arange(size)).double() / cells
    narrow = 1 - 1 / cells**2
    gaussian = torch.exp(-(u**2) / narrow) / math.sqrt(narrow) * (u.abs() < 6)
    second = (u / narrow) ** 2 + (1 - 1 / narrow) / 2
    return torch.stack([gaussian, gaussian * u / narrow, gaussian * second])


def _quadrature(corners: Tensor, spacing: float) -> Iterator[tuple[Tensor, Tensor]]:
    """Points no further apart than `spacing` on the facets, with the measure that each carries."""
    edges = corners[:, 1:] - corners[:, :1]
    gram = edges @ edges.mT
    if edges.shape[1] == 2:
        squared = (gram[:, 0, 0] * gram[:, 1, 1] - gram[:, 0, 1] ** 2) / 4
    else:
        squared = gram.flatten(1).prod(dim=1)
    measure = squared.clamp(min=1e-30).sqrt()
    longest = (corners - corners.roll(1, dims=1)).detach().norm(dim=2).amax(dim=1)
    cuts = (longest / spacing).ceil().clamp(min=1).long()
    for count in cuts.unique().tolist():
        rule = _midpoints(corners.shape[1], count).to(corners.dtype)
        for part in (cuts == count).nonzero()[:, 0].split(max(1, _SAMPLES_AT_ONCE // len(rule))):
            share = (measure[part] / len(rule)).repeat_interleave(len(rule))
            yield (rule @ corners[part]).flatten(0, 1), share


@cache
def _midpoints(corners: int, cuts: int) -> Tensor:
    """Barycentric centres of the equal pieces of a simplex whose edges are cut in `cuts`."""
    if corners == 1:
        return torch.ones(1, 1)
    if corners == 2:
        free = torch.arange(cuts)[:, None].double() + 1 / 2
    else:
        lattice = torch.cartesian_prod(torch.arange(cuts), torch.arange(cuts)).double()
        free = torch.cat([lattice + 1 / 3, lattice + 2 / 3])
        free = free[free.sum(dim=1) < cuts]
    return torch.cat([free, cuts - free.sum(dim=1, keepdim=True)], dim=1) / cuts
