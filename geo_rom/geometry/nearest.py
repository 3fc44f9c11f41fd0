"""The vector from a point to the nearest point of a set of facets."""

from collections.abc import Callable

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
        self._search: Callable[[np.ndarray], np.ndarray] = lambda own: _query(self._tree, own)[1]
        if len(vertices) > _FEW_VERTICES and facets.shape[1] == 3:
            self._search = _SurfaceSearch(self._tree, coordinates[facets[self._incident[:, 0]]])
        elif len(vertices) > _FEW_VERTICES:
            self._search = _CurveSearch(self._tree.data)

    def __call__(self, points: Tensor) -> Tensor:
        """[n, d] points to [n, d] vectors."""
        query = points.detach().numpy() + _TIE_BREAK[: points.shape[1]]
        vertex = self._search(query)
        alignment = np.einsum("nfd,nd->nf", self._inward[vertex], query - self._tree.data[vertex])
        facet = torch.from_numpy(self._incident[vertex, alignment.argmax(axis=1)])
        corners = (self._corners[facet] - points[:, None]).permute(1, 2, 0).contiguous()
        project = (torch.clone, _on_segment, _on_triangle)[len(corners) - 1]
        return project(*corners).T


class _SurfaceSearch:
    """A tree is slow to search from far away, so far points first drop onto the surface."""

    def __init__(self, tree: KDTree, triangles: np.ndarray) -> None:
        """`triangles` is [vertices, 3, 3]: one at each of the tree's points."""
        self._tree, self._kept = tree, tree.indices[::_THINNING]
        self._coarse = KDTree(tree.data[self._kept], balanced_tree=False)
        self._reach = np.median(self._coarse.query(self._coarse.data, k=[4])[0])
        corners = triangles[self._kept]
        tangents = np.linalg.qr((corners[:, 1:] - corners[:, :1]).mT).Q
        self._to_plane = tangents @ tangents.mT

    def __call__(self, query: np.ndarray) -> np.ndarray:
        gap, vertex = _query(self._tree, query, self._reach)
        far = query[np.isinf(gap)]
        distance, rough = _query(self._coarse, far)
        start = self._coarse.data[rough]
        foot = start + np.einsum("nij,nj->ni", self._to_plane[rough], far - start)
        fine = _query(self._tree, foot)[1]
        better = np.linalg.norm(self._tree.data[fine] - far, axis=1) <= distance
        vertex[np.isinf(gap)] = np.where(better, fine, self._kept[rough])
        return vertex


class _CurveSearch:
    """Exact, with a tree for each piece of the curve. A piece whose box is too far is skipped."""

    def __init__(self, vertices: np.ndarray) -> None:
        side = 16 * np.ptp(vertices, axis=0).max() / len(vertices) ** 0.5 or 1
        piece = np.unique(vertices // side, axis=0, return_inverse=True)[1].ravel()
        self._numbers = np.split(np.argsort(piece), np.bincount(piece).cumsum()[:-1])
        self._trees = [KDTree(vertices[own], 32, balanced_tree=False) for own in self._numbers]

    def __call__(self, query: np.ndarray) -> np.ndarray:
        columns = query.T.copy()
        outside = (columns - columns.clip(t.mins[:, None], t.maxes[:, None]) for t in self._trees)
        gaps = np.sqrt([np.einsum("dn,dn->n", own, own) for own in outside])
        best, vertex = gaps.min(axis=0), np.zeros(len(query), np.int64)
        for nearest_box in (True, False):
            wanted, best = gaps <= best, np.full_like(best, np.inf) if nearest_box else best
            for tree, numbers, mask in zip(self._trees, self._numbers, wanted, strict=True):
                distance, found = _query(tree, query[rows := np.flatnonzero(mask)])
                better = distance < best[rows]
                best[rows[better]], vertex[rows[better]] = distance[better], numbers[found[better]]
            gaps[wanted] = np.inf
        return vertex


def _query(
    tree: KDTree, points: np.ndarray, reach: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    workers = torch.get_num_threads() if len(points) > 4096 else 1
    return tree.query(points, distance_upper_bound=reach, workers=workers)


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
