"""Boundary features: what a point can see of the shape around it.

The columns are the moments of the whole boundary at five scales, then for each patch the vector to
its nearest point, the distance, and two decays of that distance. All are free of units, and depend
on the point and the shape alone: never on the other points asked for.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from geo_rom.geometry import curves
from geo_rom.geometry.domain import Domain
from geo_rom.geometry.moments import BoundaryMoments, exponents
from geo_rom.geometry.nearest import NearestFacet

VERSION = 1
"""Caches and models depend on the exact features: a change needs a new model format version."""

SCALES = (0.025, 0.05, 0.1, 0.2, 0.4)
"""Widths of the moments, as shares of the domain's size."""
DECAYS = (0.02, 0.15)
"""Lengths over which the distance to a patch decays, as shares of that patch's size."""
_POINTS_AT_ONCE = 2**15


class BoundaryFeatures:
    """The features of one shape, as a function of position."""

    def __init__(self, domain: Domain, patches: Sequence[str], nodes: Tensor | None = None) -> None:
        """Give `nodes` in place of the domain's own to differentiate, in double precision."""
        self._dtype = torch.float32 if nodes is None else torch.float64

        def at(numbers: np.ndarray) -> Tensor:
            return torch.from_numpy(domain.nodes[numbers]) if nodes is None else nodes[numbers]

        used = np.zeros(len(domain.nodes), dtype=bool)
        used[domain.simplices] = True
        inside = at(np.flatnonzero(used))
        self._origin = inside.amin(dim=0)
        extent = inside.amax(dim=0) - self._origin
        self._size = _size(extent)

        rim, facets = np.unique(domain.facets, return_inverse=True)
        facets, patch = facets.reshape(domain.facets.shape), domain.facet_patch
        nodes = (at(rim) - self._origin) / self._size
        if domain.dimension == 2:
            (nodes, facets), patch = curves.smoothed(nodes, facets), patch.repeat(curves.PIECES)
        corners = nodes[torch.from_numpy(facets)]
        self._moments = [
            BoundaryMoments(corners.to(self._dtype), extent / self._size, scale) for scale in SCALES
        ]
        self._patches = []
        for name in patches:
            own = patch == domain.patches.index(name)
            vertices = corners[torch.from_numpy(own)].flatten(0, 1)
            size = (vertices.amax(dim=0) - vertices.amin(dim=0)).norm()
            size = size.clamp(max=1) if size > 0 else torch.ones_like(size)
            self._patches.append((NearestFacet(nodes, facets[own]), size))

    def __call__(self, pos: Tensor) -> Tensor:
        """[n, d] float64 positions to [n, f] features."""
        parts = ((pos - self._origin) / self._size).split(_POINTS_AT_ONCE)
        return torch.cat([self._features(part) for part in parts])

    def _features(self, points: Tensor) -> Tensor:
        columns = [moments(points.to(self._dtype)) for moments in self._moments]
        for nearest, size in self._patches:
            vector = nearest(points)
            # The floor keeps the gradient at zero for nodes that stay on the boundary.
            distance = (vector**2).sum(dim=1, keepdim=True).clamp(min=1e-24).sqrt()
            decays = torch.exp(-distance / (size * vector.new_tensor(DECAYS)))
            columns += [column.to(self._dtype) for column in (vector, distance, decays)]
        return torch.cat(columns, dim=1)


def _size(extent: Tensor) -> Tensor:
    """The side of a cube as large as the bounding box, which bounds the moments' grids."""
    return extent.clamp(min=extent.max() / 50).log().mean().exp()


def boundary_features(pos: np.ndarray, domain: Domain, patches: Sequence[str]) -> np.ndarray:
    """[n, f] float32 features at the positions `pos` in a domain that has facets."""
    return BoundaryFeatures(domain, patches)(torch.tensor(pos, dtype=torch.float64)).numpy()


def feature_columns(dimension: int, have: Sequence[str], want: Sequence[str]) -> np.ndarray:
    """Where the features for the patches `want` lie among those for the patches `have`."""
    moments = len(SCALES) * len(exponents(dimension))
    width = dimension + 1 + len(DECAYS)
    blocks = [moments + width * have.index(name) + np.arange(width) for name in want]
    return np.concatenate([np.arange(moments), *blocks])


def emphasis(dimension: int, columns: int) -> np.ndarray:
    """[columns] how loudly a network should hear each feature, once it is standardised.

    The narrowest ones, and the nearest vector with its jumps, change between the nodes of a coarse
    mesh. Kept quiet, they are used only where needed, which helps on meshes finer than those seen.
    """
    moments = np.repeat([0.25] + [1.0] * (len(SCALES) - 1), len(exponents(dimension)))
    patch = [0.25] * dimension + [1.0, 0.1, 1.0]
    return np.concatenate([moments, np.resize(patch, columns - len(moments))])
