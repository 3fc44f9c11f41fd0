"""The vector from a point to the nearest point of a set of facets."""

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

_FACETS_PER_VERTEX = 8
_FEW_VERTICES, _THINNING = 2048, 8
_TIE_BREAK = 1e-11 * np.array([1, 0.618, 0.303])
"""Points midway between two facets choose by this nudge, and not by how nodes are numbered."""


class NearestFacet:
    """Finds the nearest vertex, and projects on the facet at that vertex that faces the point.

    The result is exact for points on the facets' vertices and otherwise right to within the
    facets' size. It is differentiable in the points and the nodes.
    """

    def __init__(self, nodes: Tensor, facets: np.ndarray) -> None:
        """`nodes` is [nodes, d]; `facets` is [m, k] with k = 1, 2 or 3."""
        self._corners = nodes[torch.from_numpy(facets)]
        coordinates = nodes.detach().numpy()
        vertices, first, counts = np.unique(
            np.sort(facets, axis=None), return_index=True, return_counts=True
        )
        slots = np.arange(min(counts.max(), _FACETS_PER_VERTEX)) % counts[:, None]
        by_vertex = np.argsort(facets, axis=None, kind="stable")
        self._incident = by_vertex[first[:, None] + slots] // facets.shape[1]
        self._tree = KDTree(coordinates[vertices], leafsize=32, balanced_tree=False)
        inward = coordinates[facets].mean(axis=1)[self._incident] - self._tree.data[:, None]
        self._inward = inward / np.linalg.norm(inward, axis=-1, keepdims=True).clip(1e-300)
        self._coarse: KDTree | None = None
        if facets.shape[1] == 3 and len(vertices) > _FEW_VERTICES:
            self._kept = self._tree.indices[::_THINNING]
            self._coarse = KDTree(self._tree.data[self._kept], balanced_tree=False)
            self._reach = np.median(self._coarse.query(self._coarse.data, k=[4])[0])
            corners = coordinates[facets[self._incident[self._kept, 0]]]
            tangents = np.linalg.qr((corners[:, 1:] - corners[:, :1]).mT).Q
            self._to_plane = tangents @ tangents.mT

    def __call__(self, points: Tensor) -> Tensor:
        """[n, d] points to [n, d] vectors."""
        query = points.detach().numpy() + _TIE_BREAK[: points.shape[1]]
        vertex = self._vertex(query)
        alignment = np.einsum("nfd,nd->nf", self._inward[vertex], query - self._tree.data[vertex])
        facet = torch.from_numpy(self._incident[vertex, alignment.argmax(axis=1)])
        corners = (self._corners[facet] - points[:, None]).permute(1, 2, 0).contiguous()
        project = (torch.clone, _on_segment, _on_triangle)[len(corners) - 1]
        return project(*corners).T

    def _vertex(self, query: np.ndarray) -> np.ndarray:
        """A tree is slow to search from far away, so far points first drop onto the surface."""
        workers = torch.get_num_threads() if len(query) > 4096 else 1
        if self._coarse is None:
            return self._tree.query(query, workers=workers)[1]
        gap, vertex = self._tree.query(query, distance_upper_bound=self._reach, workers=workers)
        far = query[np.isinf(gap)]
        distance, rough = self._coarse.query(far, workers=workers)
        start = self._coarse.data[rough]
        foot = start + np.einsum("nij,nj->ni", self._to_plane[rough], far - start)
        fine = self._tree.query(foot, workers=workers)[1]
        better = np.linalg.norm(self._tree.data[fine] - far, axis=1) <= distance
        vertex[np.isinf(gap)] = np.where(better, fine, self._kept[rough])
        return vertex


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(dim=0)


def _on_segment(a: Tensor, b: Tensor) -> Tensor:
    """The point of each segment that is nearest the origin. Corners are [d, n]."""
    edge = b - a
    return a + edge * (-_dot(a, edge) / _dot(edge, edge).clamp(min=1e-30)).clamp(0, 1)


def _on_triangle(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    """The point of each triangle that is nearest the origin. Corners are [d, n]."""
    u, v = b - a, c - a
    uu, uv, vv, au, av = _dot(u, u), _dot(u, v), _dot(v, v), _dot(a, u), _dot(a, v)
    determinant = (uu * vv - uv * uv).clamp(min=1e-36)
    s, t = (av * uv - au * vv) / determinant, (au * uv - av * uu) / determinant
    best = torch.where((s >= 0) & (t >= 0) & (s + t <= 1), a + s * u + t * v, a)
    for edge in ((a, b), (b, c), (c, a)):
        candidate = _on_segment(*edge)
        best = torch.where(_dot(candidate, candidate) < _dot(best, best), candidate, best)
    return best
