"""Which simplex holds a point, and where in it."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

_STEPS, _RESTARTS, _CHUNK = 100, 16, 1 << 15


class Located(NamedTuple):
    """Where m points lie in a mesh."""

    simplex: np.ndarray
    """[m] the simplex that holds each point, or one that is nearest."""
    barycentric: np.ndarray
    """[m, k + 1], with a negative entry for a point outside."""
    gap: np.ndarray
    """[m] the distance to that simplex, as a share of its longest edge."""


class Locator:
    """Walks from the nearest simplex towards the point, so stretched cells do not mislead it.

    A walk that ends at the boundary starts again nearby, which finds the far side of a thin body.
    """

    def __init__(self, nodes: np.ndarray, simplices: np.ndarray) -> None:
        """`nodes` is [nodes, d], and `simplices` [s, k + 1] with 1 ≤ k ≤ d."""
        corners = nodes[simplices]
        self._origin, self._edges = corners[:, 0], corners[:, 1:] - corners[:, :1]
        sides = corners - np.roll(corners, 1, axis=1)
        self._size = np.sqrt(np.einsum("skd,skd->sk", sides, sides).max(axis=1)).clip(1e-150)
        gram = self._edges @ self._edges.transpose(0, 2, 1)
        gram += 1e-15 * self._size[:, None, None] ** 2 * np.eye(gram.shape[1])
        self._dual = np.linalg.solve(gram, self._edges)
        self._tree = KDTree(corners.mean(axis=1), balanced_tree=False)
        self.neighbours = _neighbours(simplices)
        """[s, k + 1] the simplex opposite each corner, or −1."""
        rim = (self.neighbours < 0).any(axis=1) | (simplices.shape[1] <= nodes.shape[1])
        self._rim = np.flatnonzero(rim) if rim.any() else np.arange(len(rim))
        self._rim_tree = KDTree(self._tree.data[self._rim], balanced_tree=False)

    def __call__(self, points: np.ndarray) -> Located:
        """Locate points [m, d]."""
        parts = map(self._locate, np.array_split(points, 1 + len(points) // _CHUNK))
        return Located(*map(np.concatenate, zip(*parts, strict=True)))

    def bends(self) -> np.ndarray:
        """[s, k + 1] the cosine of the angle to each neighbour: −1 if flat, and 1 if folded."""
        inward = np.concatenate([-self._dual.sum(axis=1, keepdims=True), self._dual], axis=1)
        inward /= np.linalg.norm(inward, axis=2, keepdims=True).clip(1e-300)
        own = np.arange(len(inward))[:, None, None]
        back = (self.neighbours[self.neighbours] == own).argmax(axis=2)
        cosines = (inward * inward[self.neighbours, back]).sum(axis=2)
        return np.where(self.neighbours < 0, -1, cosines)

    def _locate(self, points: np.ndarray) -> Located:
        found = self._walk(points, self._tree.query(points)[1])
        lost = np.flatnonzero((found.barycentric.min(axis=1) < -1e-9) | (found.gap > 0.02))
        count = 1 + min(_RESTARTS, len(self._rim))
        nearby = self._rim[self._rim_tree.query(points[lost], k=list(range(1, count)))[1]]
        starts = np.column_stack([found.simplex[lost], nearby])
        again = self._walk(points[lost].repeat(count, axis=0), starts.ravel())
        distance = (again.gap * self._size[again.simplex]).reshape(-1, count)
        best = distance.argmin(axis=1) + count * np.arange(len(lost))
        for first, second in zip(found, again, strict=True):
            first[lost] = second[best]
        return found

    def _walk(self, points: np.ndarray, simplex: np.ndarray) -> Located:
        barycentric = np.empty((len(points), self.neighbours.shape[1]))
        previous, active = np.full(len(points), -1), np.arange(len(points))
        for step in range(_STEPS + 1):
            here = simplex[active]
            rest = np.einsum("mkd,md->mk", self._dual[here], points[active] - self._origin[here])
            barycentric[active] = shares = np.column_stack([1 - rest.sum(axis=1), rest])
            leaving = np.flatnonzero(shares.min(axis=1) < -1e-9)
            active, here, shares = active[leaving], here[leaving], shares[leaving]
            options = self.neighbours[here]
            shares[(options < 0) | (options == previous[active, None])] = 0
            moves = shares.min(axis=1) < -1e-9
            if step == _STEPS or not moves.any():
                break
            active = active[moves]
            previous[active] = here[moves]
            simplex[active] = options[moves, shares[moves].argmin(axis=1)]
        return Located(simplex, barycentric, self._gap(points, simplex, barycentric))

    def _gap(self, points: np.ndarray, simplex: np.ndarray, barycentric: np.ndarray) -> np.ndarray:
        """Exact inside a simplex and beside its edges, and an upper bound beside its faces."""
        arms, edges = points - self._origin[simplex], self._edges[simplex]
        shares = barycentric.clip(0)
        inside = np.einsum("mk,mkd->md", shares[:, 1:] / shares.sum(axis=1, keepdims=True), edges)
        gap = np.linalg.norm(arms - inside, axis=1)
        outside = barycentric.min(axis=1) < -1e-9
        corners = np.pad(edges[outside], [(0, 0), (1, 0), (0, 0)]) - arms[outside, None]
        first, second = np.triu_indices(corners.shape[1], 1)
        start, side = corners[:, first], corners[:, second] - corners[:, first]
        along = -(start * side).sum(axis=2) / np.square(side).sum(axis=2).clip(1e-300)
        to_edges = np.linalg.norm(start + along.clip(0, 1)[..., None] * side, axis=2)
        gap[outside] = np.minimum(gap[outside], to_edges.min(axis=1))
        return gap / self._size[simplex]


def _neighbours(simplices: np.ndarray) -> np.ndarray:
    corners = simplices.shape[1]
    others = [np.delete(np.arange(corners), corner) for corner in range(corners)]
    faces = np.sort(simplices[:, others], axis=2).reshape(-1, corners - 1)
    order = np.lexsort(faces.T)
    twin = np.flatnonzero((faces[order[1:]] == faces[order[:-1]]).all(axis=1))
    neighbours = np.full(len(faces), -1)
    neighbours[order[twin]] = order[twin + 1] // corners
    neighbours[order[twin + 1]] = order[twin] // corners
    return neighbours.reshape(simplices.shape)
